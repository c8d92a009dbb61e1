/* Finds the modules in a file of LLVM bitcode, and reads of each the little that must be known
 * before a tool is run on it. */
#ifndef LB_FORMAT_IR_BITSTREAM_H
#define LB_FORMAT_IR_BITSTREAM_H

#include "base/slice.h"

#define BITCODE_MAGIC "BC\xC0\xDE"

enum { BITCODE_NAME_BYTES = 96, BITCODE_WRAPPER_SIZE_FIELD = 12 };

struct bitcode_module {
    struct slice blocks;  /* its identification block, if any, and its module block */
    struct slice strings; /* the block that has its symbols' names; empty before LLVM 5 */
    /* As "LLVM22.1.8", ROCm's "LLVM19.0.0git" or "LLVM22.1.2-rust-1.95.0-stable". Each of these two
     * may be empty, or cut short. */
    char producer[BITCODE_NAME_BYTES], triple[BITCODE_NAME_BYTES];
    unsigned version; /* LLVM's major version, or 0 if the producer shows none */
    unsigned summary; /* the id of its summary's block, or 0 */
    bool has_hash;
};

struct bitcode_file {
    struct slice body; /* without the wrapper */
    bool is_wrapped;
    bool is_damaged;
    bool has_unknown_block;
    size_t modules; /* that have been read */
    size_t end;     /* in `body`, of the last block that has been read */
    struct slice strings;
};

struct bitcode_file lbi_bitcode_open(struct slice bytes);
/* False after the last module, and where the file turns out to be damaged. */
bool lbi_bitcode_next(struct bitcode_file *file, struct bitcode_module *module);

#endif
