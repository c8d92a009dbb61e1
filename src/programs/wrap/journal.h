/* Changes directory entries so that all the changes can be taken back. What is replaced or removed
 * is only moved aside, so taking it back needs no space, and keeps its time. */
#ifndef LB_PROGRAMS_WRAP_JOURNAL_H
#define LB_PROGRAMS_WRAP_JOURNAL_H

#include <sys/types.h>

#include "programs/wrap/words.h"

/* Set the first two fields, and zero the rest. */
struct journal {
    const char *top; /* the directory that holds all the entries; it may be the first of them */
    struct reporter *reporter;

    struct strings paths; /* in the order of the changes */
    char *attic;          /* a directory, where what paths[N] held has the name N */
};

/* Each reports its own failure. Whatever is already as it should be is left alone. */

/* Moves away whatever is at `path`, if anything. */
bool journal_remove(struct journal *journal, const char *path);
/* Does not replace anything. */
bool journal_make_directory(struct journal *journal, const char *path);
/* Replaces only a link. With no target, it removes the link. */
bool journal_set_link(struct journal *journal, const char *path, const char *target);
/* Replaces only a file or a link. */
bool journal_write(struct journal *journal, const char *path, struct slice contents, mode_t mode);
/* Keeps the changes or takes them back, and frees the journal. */
void journal_close(struct journal *journal, bool keep);

#endif
