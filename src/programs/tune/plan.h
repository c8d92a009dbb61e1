/* Which block sizes a kernel is tuned for, and which rows each of them has. */
#ifndef LB_PROGRAMS_TUNE_PLAN_H
#define LB_PROGRAMS_TUNE_PLAN_H

#include "programs/tune/tuner.h"

bool plan_searches(struct tuner *tuner, struct tuned_kernel *kernel);
/* Only after the kernel has been measured as it stands. */
bool plan_rows(struct tuner *tuner, struct tuned_kernel *kernel);

#endif
