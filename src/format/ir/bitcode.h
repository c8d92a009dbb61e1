/* LLVM bitcode, as a row of the table of formats. The caller's llvm-dis and llvm-as turn it into
 * text and back, and the rest of this folder works on the text. */
#ifndef LB_FORMAT_IR_BITCODE_H
#define LB_FORMAT_IR_BITCODE_H

#include "base/splice.h"
#include "format/ir/bitstream.h"
#include "run/run.h"

struct bitcode_target {
    bool is_damaged;
    bool is_for_host;      /* every module's triple says so */
    enum lb_vendor vendor; /* LB_ANY_VENDOR where only the text can tell */
};

/* These two run no tool. */
struct bitcode_target lbi_bitcode_target(struct slice bytes);
bool lbi_bitcode_recognise(struct slice bytes);
bool lbi_bitcode_rewrite(struct run *run, struct module module, struct slice bytes,
                         struct splice *splice);

/* One module's way through the tools. */
struct converter {
    const struct lb_options *options;
    struct lb_location file;
    struct bitcode_module module;
    unsigned flags;     /* of the jobs */
    struct buf failure; /* a clause; empty after a failure that has been reported */
};

/* Replaces `text` with that of converter->module. */
bool lbi_bitcode_disassemble(struct converter *converter, struct buf *text);
/* Reports converter->failure as the end of the call. `verb` continues "cannot ". */
bool lbi_bitcode_fail(struct converter *converter, const char *verb);

#endif
