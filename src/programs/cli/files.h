/* Small operations on files and paths. */
#ifndef LB_PROGRAMS_CLI_FILES_H
#define LB_PROGRAMS_CLI_FILES_H

#include <sys/stat.h>

#include "programs/cli/memory.h"
#include "programs/cli/report.h"

enum { MOST_LINKS = 40 };

/* Every program starts with this. If one of descriptors 0 to 2 were closed, the user's file would
 * get its number, and messages would be written into that file. */
bool reserve_standard_descriptors(void);
/* Does nothing for -1. */
void close_if_open(int fd);
/* Returns 0 or an errno value. */
int write_fully(int fd, const struct lb_span *spans, size_t count);
/* For the library to write straight to *fd. */
struct lb_output scratch_output(int *fd);
/* TMPDIR, or else /tmp. */
const char *temporary_directory(void);
/* A file in TMPDIR that has no name, so nothing can leave it behind. -1 on failure, which is
 * reported. */
int scratch_file(struct reporter *reporter);
/* These two append to `out`, and leave the cause of a failure in errno. */
/* All of `fd`, from its start. */
bool read_fully(int fd, struct buf *out);
/* Only a regular file: what is read from a pipe is gone for the program that it was meant for. */
bool read_regular_file(const char *path, struct buf *out);

/* As mkdir -p. Leaves the cause of a failure in errno. */
bool make_directories(const char *path, mode_t mode);
/* Whether it starts as an ELF file or an archive does. */
bool file_is_object(int fd);

/* Such as /dev/fd/3: it is already open, even if a regular file stands behind it. */
bool path_names_descriptor(const char *path);
/* Whether `path` is a regular file by its own name, and so can be read twice, or removed. */
bool path_is_regular_file(const char *path);
bool path_is_link(const char *path);
/* Whether both paths lead to one file that exists. */
bool paths_reach_same_file(const char *a, const char *b);
/* Whether writing the file `output` would change or replace the file `input`, which is "-" for
 * standard input. `output` need not exist yet. A device or pipe holds nothing that could be lost.
 */
bool output_path_hits(const char *output, const char *input);
/* What follows the last slash. */
const char *path_last_name(const char *path);

/* These return a new string. */
char *path_join(const char *directory, const char *name);
/* `name` in the directory that holds `path`. */
char *path_beside(const char *path, const char *name);

/* So do these, or else NULL with errno set. */
/* As realpath. */
char *path_resolve(const char *path);
/* Leaves the links in it as they are. */
char *path_absolute(const char *path);
/* What the symbolic link `path` names, as a path that works from here. */
char *path_read_link(const char *path);
/* The end of any chain of links; it need not exist. */
char *path_follow_links(const char *path);

static inline bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline bool same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* As stat, where "-" is standard input. */
bool stat_input(const char *path, struct stat *status);

#endif
