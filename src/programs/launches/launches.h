/* The job of `launchbounds launches` and of kernel-launches. */
#ifndef LB_PROGRAMS_LAUNCHES_LAUNCHES_H
#define LB_PROGRAMS_LAUNCHES_LAUNCHES_H

#include "programs/cli/entry.h"

int launches_main(const struct entry *entry, int argc, char **argv);

#endif
