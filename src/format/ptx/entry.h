/* Takes one ".entry" through the policy: its header, the edits to it, and its body. */
#ifndef LB_FORMAT_PTX_ENTRY_H
#define LB_FORMAT_PTX_ENTRY_H

#include "format/ptx/body.h"
#include "format/ptx/header_edit.h"
#include "run/run.h"

struct entry_rewriter {
    struct run *run;
    struct cursor *cursor;
    const struct module *module;
    scan_fn *scan;
    struct externs externs; /* those declared so far, if calls are to be checked */
    struct header header;
    struct splice splice;
};

/* The cursor stands at ".entry". */
bool lbi_entry_rewrite(struct entry_rewriter *rewriter, bool is_extern);

#endif
