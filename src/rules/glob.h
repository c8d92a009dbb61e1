/* Globs: '*' is any text, '?' is one character, and a backslash takes the next byte as it is.
 * fnmatch would not do, because "k<float[4]>" must match itself. */
#ifndef LB_RULES_GLOB_H
#define LB_RULES_GLOB_H

#include "base/buf.h"

/* The glob has no blanks, and those of the text do not count. */
bool lbi_glob_matches(struct slice glob, struct slice text);
/* The first wildcard at or after `start`, or the length if there is none. */
size_t lbi_glob_find_wildcard(struct slice glob, size_t start);
void lbi_glob_remove_backslashes(struct buf *glob);
/* Whether a name or a glob stands for `arch`, with or without its suffix. */
bool lbi_glob_takes_arch(struct slice glob, struct slice arch);

#endif
