/* Finds and runs other programs. No shell is involved. */
#ifndef LB_PROGRAMS_CLI_SPAWN_H
#define LB_PROGRAMS_CLI_SPAWN_H

#include <sys/stat.h>

#include "programs/cli/report.h"

enum { CHILD_DESCRIPTORS = 4 };

/* The first executable `name` on PATH that is not the file `unwanted` (which may be NULL),
 * as a new string; or NULL with errno set. A name with a slash is not searched for. */
char *spawn_find(const char *name, const struct stat *unwanted);
/* The same, in `directories`, which has the form of PATH. */
char *spawn_find_in(const char *directories, const char *name, const struct stat *unwanted);
/* The child's descriptor i is fds[i], or ours where that is -1. Returns -1 after reporting a
 * failure. */
pid_t spawn_start(struct reporter *reporter, const char *const *argv,
                  const int fds[CHILD_DESCRIPTORS]);
/* Waits for `child`, or for any with -1, and returns which it was; -1 if there is none. */
pid_t spawn_wait(pid_t child, int *status);
/* Reports how a child failed, with the errors in `log`, the file that took its output. */
void spawn_report_failure(struct reporter *reporter, enum lb_severity severity, const char *file,
                          const char *program, int status, int log);

#endif
