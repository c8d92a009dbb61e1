/* Runs a user's command, which may start any processes, and leaves none of them behind. */
#ifndef LB_PROGRAMS_CLI_KEEPER_H
#define LB_PROGRAMS_CLI_KEEPER_H

#include "programs/cli/report.h"

struct command_run {
    int input, output; /* the command's standard input and output, or -1 for ours */
    bool shows_errors; /* its standard error is copied to ours */

    int status;        /* as in a shell: its own, or 128 plus the signal that ended it */
    struct buf errors; /* its standard error; of a long one, the start and the end */
};

/* Returns once the command and all that it started have ended. If this program ends first, they
 * are stopped. Fails, with a report, only if no process could be made. Free `errors` either way. */
bool keeper_run(struct command_run *run, const char *const *argv, struct reporter *reporter);

#endif
