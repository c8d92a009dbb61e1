/* The jobs of `launchbounds time` and `launchbounds tune --time`. timing.h lists their steps. */
#ifndef LB_PROGRAMS_TIME_TIME_H
#define LB_PROGRAMS_TIME_TIME_H

#include "programs/cli/entry.h"

int time_main(const struct entry *entry, int argc, char **argv);
/* As tune_main, but it also takes --time. */
int tune_and_time_main(const struct entry *entry, int argc, char **argv);

#endif
