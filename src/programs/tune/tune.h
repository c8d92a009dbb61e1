/* The tuner: launchbounds tune, ptx-tune and amdgpu-tune. tuner.h lists its steps. */
#ifndef LB_PROGRAMS_TUNE_TUNE_H
#define LB_PROGRAMS_TUNE_TUNE_H

#include "programs/cli/entry.h"

int tune_main(const struct entry *entry, int argc, char **argv);

#endif
