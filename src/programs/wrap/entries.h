/* Reads and writes the entries of a toolkit's directories. Nothing is written through a link,
 * since that could lead into the real toolkit. */
#ifndef LB_PROGRAMS_WRAP_ENTRIES_H
#define LB_PROGRAMS_WRAP_ENTRIES_H

#include <dirent.h>
#include <sys/types.h>

#include "programs/cli/report.h"

/* The next entry other than "." and "..", or NULL. */
const char *entry_next(DIR *listing);
/* Each `directory` is a descriptor, or AT_FDCWD. */
bool entry_is_link(int directory, const char *name);
void entry_remove_link(int directory, const char *name);

/* The rest leave the cause of a failure in errno. */

/* Appends the contents of a regular file. */
bool entry_read(int directory, const char *name, FILE *to);
/* Replaces a file or link in one step. A file that has these contents already keeps its time, so
 * that nothing is rebuilt for it. */
bool entry_write(int directory, const char *name, struct slice contents, mode_t mode);
/* A new string. Links are not resolved: a rules file that is one may be pointed elsewhere later. */
char *path_absolute(const char *path);

/* Bytes that are gathered through a stream. It must not move between open and free. */
struct gathered {
    FILE *stream;
    char *data;
    size_t length;
};

bool gathered_open(struct gathered *gathered);
/* All that has been written, which a NUL follows. */
bool gathered_bytes(struct gathered *gathered, struct slice *bytes);
/* Harmless after a failure to open, and on zeroes. */
void gathered_free(struct gathered *gathered);
/* Opens it, with all of the file `fd` as its data. */
bool gathered_from_file(struct gathered *gathered, int fd);

#endif
