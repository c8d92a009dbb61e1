/* The stamp: how build tools and compiler caches learn that an object depends on the rules. */
#ifndef LB_PROGRAMS_WRAP_STAMP_H
#define LB_PROGRAMS_WRAP_STAMP_H

#include "programs/wrap/depfile.h"
#include "programs/wrap/gathered.h"
#include "programs/wrap/settings.h"
#include "programs/wrap/words.h"

/* The paths are in the form that a dependency file needs. */
struct stamp {
    char *toolkit;
    char *header;
    struct strings files; /* all that an object depends on */
    char definition[64];  /* a -D option that holds the hash */
};

/* For --make-toolkit: has `write` put each of the toolkit's own headers at its path. */
bool stamp_write_headers(const struct wrap_settings *settings, struct reporter *reporter,
                         bool (*write)(void *user, const char *path, struct slice text),
                         void *user);
/* Of all that decides the output, and that the command line does not show. */
bool stamp_hash(const struct wrap_settings *settings, uint64_t *hash, struct reporter *reporter);
/* For a compile in a toolkit. Free the stamp even after a failure. */
bool stamp_read(struct stamp *stamp, const struct wrap_settings *settings,
                enum depfile_writer writer, struct reporter *reporter);
/* A new string: a -D option that adds the compiler, and the `program` that it runs, to the stamp.
 * It counts for host code too. */
char *stamp_define_compiler(const struct wrap_settings *settings, const char *program);
void stamp_free(struct stamp *stamp);

#endif
