/* Finds and runs other programs. No shell is involved. */
#ifndef LB_PROGRAMS_CLI_SPAWN_H
#define LB_PROGRAMS_CLI_SPAWN_H

#include <sys/stat.h>

#include "programs/cli/report.h"

enum { CHILD_DESCRIPTORS = 4, FAILURE_TEXT_BYTES = 2048 };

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
/* Says how a child failed, as in "failed with status 1: ...", with the errors in `log`, the file
 * that took its output. */
void spawn_describe_failure(int status, int log, char out[FAILURE_TEXT_BYTES]);
/* Reports that, as a finding about `file`. */
void spawn_report_failure(struct reporter *reporter, enum lb_severity severity, const char *file,
                          const char *program, int status, int log);
/* Runs a program to its end, with `input` as its standard input, or ours for -1. Returns a scratch
 * file that holds its output; or -1 after reporting its failure, as a finding about `file`. */
int spawn_capture(struct reporter *reporter, const char *file, const char *const *argv, int input);

#endif
