/* Finds and runs other programs. No shell is involved. */
#ifndef LB_PROGRAMS_CLI_SPAWN_H
#define LB_PROGRAMS_CLI_SPAWN_H

#include <signal.h>
#include <sys/stat.h>

#include "programs/cli/report.h"
#include "programs/cli/words.h"

enum { CHILD_DESCRIPTORS = 4, FIRST_SIGNAL_STATUS = 128 };

/* The first executable `name` on PATH that is not the file `unwanted` (which may be NULL),
 * as a new string; or NULL with errno set. A name with a slash is not searched for. */
char *spawn_find(const char *name, const struct stat *unwanted);
/* The same, in `directories`, which has the form of PATH. */
char *spawn_find_in(const char *directories, const char *name, const struct stat *unwanted);
/* For the children to come. NULL unsets it. */
void spawn_set_variable(const char *name, const char *value);

/* The child's descriptor i is fds[i], or ours where that is -1, or where `fds` is NULL. Returns -1
 * after reporting a failure. */
pid_t spawn_start(struct reporter *reporter, const char *const *argv,
                  const int fds[CHILD_DESCRIPTORS]);
/* The same with this signal mask, for a caller that stops the child by itself. Returns 0 or an
 * errno value. */
int spawn_with_mask(const char *const *argv, const int fds[CHILD_DESCRIPTORS], const sigset_t *mask,
                    pid_t *child);
/* Of a status from waitpid: the exit status, or 128 plus the signal. */
int spawn_shell_status(int status);
/* Waits for `child`, or for any with -1, and returns which it was; -1 if there is none. */
pid_t spawn_wait(pid_t child, int *status);
/* Starts a program and waits. Returns the status to exit with: its own; as in a shell, 128 plus the
 * signal that ended it; or EXIT_TROUBLE, after reporting that it could not be run. */
int spawn_run(struct reporter *reporter, const char *const *argv, const int fds[CHILD_DESCRIPTORS]);
/* Replaces this process with the program `path`. Returns only after reporting a failure. */
int spawn_become(struct reporter *reporter, const char *path, const char *const *argv);

struct captured {
    int status; /* as from waitpid */
    struct buf output, errors;
};

/* Runs a program, and keeps what it prints. `input` is its standard input, or -1 for ours. Fails,
 * with a report, only if it could not be run. Free the result either way. */
bool spawn_capture(struct reporter *reporter, const char *const *argv, int input,
                   struct captured *result);
void captured_free(struct captured *result);

/* A new string, as in "failed with status 1: ...", with the first complaints in `errors`. `status`
 * is as from waitpid. */
char *spawn_describe_failure(int status, struct slice errors);
/* Reports that, as a finding about `file`. */
void spawn_report_failure(struct reporter *reporter, enum lb_severity severity, const char *file,
                          const char *program, int status, struct slice errors);

#endif
