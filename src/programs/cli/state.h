/* The user's own directory for what the launcher must find again in a later run. */
#ifndef LB_PROGRAMS_CLI_STATE_H
#define LB_PROGRAMS_CLI_STATE_H

#include "programs/cli/report.h"

/* Each returns an absolute path that lasts until the program ends. The first gives NULL if there is
 * no such directory, and the second after reporting a failure. */
const char *state_directory_find(void);
const char *state_directory_make(struct reporter *reporter);

#endif
