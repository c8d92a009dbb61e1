/* Reads, writes and removes directory entries: a toolkit's, and those of a build step. Nothing is
 * written through a link, since that could lead into the real toolkit. */
#ifndef LB_PROGRAMS_WRAP_ENTRIES_H
#define LB_PROGRAMS_WRAP_ENTRIES_H

#include <dirent.h>
#include <sys/types.h>

#include "programs/cli/files.h"
#include "programs/wrap/gathered.h"

/* The next entry other than "." and "..", or NULL. */
const char *entry_next(DIR *listing);
/* False if it cannot be listed. */
bool directory_is_empty(const char *path);
bool entry_is_file_with(const char *path, struct slice contents);
/* So that an old or unbounded file cannot pass for the result of a step that failed. `path` may be
 * NULL. */
void remove_failed_output(const char *path);

/* The rest leave the cause of a failure in errno. */

/* Reads a regular file. Free `contents` even after a failure. */
bool entry_read(const char *path, struct gathered *contents);
/* Replaces a file or link in one step. A file that has these contents already keeps its time, so
 * that nothing is rebuilt for it. */
bool entry_write(const char *path, struct slice contents, mode_t mode);

#endif
