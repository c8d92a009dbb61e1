/* A private directory in TMPDIR, for files that other programs must open by name. */
#ifndef LB_PROGRAMS_WRAP_SCRATCH_H
#define LB_PROGRAMS_WRAP_SCRATCH_H

#include <sys/types.h>

#include "programs/cli/report.h"

/* Starts zeroed. */
struct scratch {
    char *path;
    pid_t cleaner;
    int cleaner_pipe;
    size_t names_given;
};

/* Does nothing if it is open already. */
bool scratch_open(struct scratch *scratch, struct reporter *reporter);
/* A new string: an unused path in the directory, which is opened if need be. It ends in the last
 * name of `model`, since that shows in messages. NULL after reporting a failure. */
char *scratch_name(struct scratch *scratch, const char *model, struct reporter *reporter);
/* Removes the directory and all in it. */
void scratch_close(struct scratch *scratch);

#endif
