/* The program's private directory in TMPDIR, for files that other programs must open by name. It
 * is made on first use, and goes however the program ends. */
#ifndef LB_PROGRAMS_CLI_SCRATCH_H
#define LB_PROGRAMS_CLI_SCRATCH_H

#include "programs/cli/report.h"

/* These two return NULL after reporting a failure. A path is valid until scratch_remove. */
const char *scratch_directory(struct reporter *reporter);
/* An unused path there. It ends in the last name of `model`, since that shows in messages. */
const char *scratch_name(struct reporter *reporter, const char *model);
/* Removes the directory, if there is one, and returns once it is gone. */
void scratch_remove(void);

#endif
