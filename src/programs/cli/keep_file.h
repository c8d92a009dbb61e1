/* The files of `wrap --keep`: one for each compile, with the modules that it gave its code
 * generator. Users store them, so launchbounds-wrap(1) describes the format, and it has a version.
 * What is read from one is as untrusted as any input. */
#ifndef LB_PROGRAMS_CLI_KEEP_FILE_H
#define LB_PROGRAMS_CLI_KEEP_FILE_H

#include "base/arena.h"
#include "programs/cli/report.h"
#include "programs/cli/words.h"

#define KEEP_SUFFIX ".lbkeep"
/* A whole file is the first of these, its modules, and the second. */
#define KEEP_FIRST_LINE "launchbounds-keep 1\n"
#define KEEP_LAST_LINE "end\n"

/* A field that is not known is empty. */
struct kept_module {
    const char *source;   /* absolute */
    const char *checksum; /* of the source */
    const char *gpu;      /* that the code generator was run for */
    const char *compiler; /* the absolute path of ptxas or clang */
    const char *options;  /* of ptxas or of clang -cc1, with blanks between them */
    const char *headers;  /* a line for each: its checksum, a blank and its absolute path */
    struct slice text;    /* PTX or LLVM IR */
};

static inline bool is_keep_file(const char *path)
{
    return slice_ends(slice_of(path), KEEP_SUFFIX);
}

/* Appends a struct kept_module to `modules` for each one in `bytes`. Their texts are parts of
 * `bytes`, and their other fields are in `strings`. */
bool keep_file_read(const char *name, struct slice bytes, struct buf *modules,
                    struct arena *strings, struct reporter *reporter);
void keep_file_append(struct buf *out, const struct kept_module *module);

/* These two give 16 digits, which last until the program ends. The second gives none unless
 * `source` is a regular file. */
const char *keep_file_hash(struct slice bytes);
const char *keep_file_checksum(const char *source);
bool kept_source_is_gone(const struct kept_module *module);
/* The path of the source, or of a header, that is no longer what was compiled; otherwise NULL. */
const char *kept_changed_file(const struct kept_module *module);

/* A file must not choose which program is run. So the launcher notes each compiler in the user's
 * own state directory, and only one that is noted there is taken from a file. */
bool keep_file_trust_compiler(const char *compiler, struct reporter *reporter);
bool keep_file_trusts_compiler(const char *compiler);

#endif
