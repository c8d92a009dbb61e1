/* launchbounds diff: what a change did to every kernel. */
#ifndef LB_PROGRAMS_DIFF_DIFF_H
#define LB_PROGRAMS_DIFF_DIFF_H

#include "programs/cli/entry.h"

int diff_main(const struct entry *entry, int argc, char **argv);

#endif
