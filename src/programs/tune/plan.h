/* Which block sizes a kernel is tuned for, and which rows each of them has. */
#ifndef LB_PROGRAMS_TUNE_PLAN_H
#define LB_PROGRAMS_TUNE_PLAN_H

#include "programs/tune/tuner.h"

/* Only after the kernel has been measured as it stands. */
bool plan_kernel(struct tuner *tuner, struct tuned_kernel *kernel);
/* Starts the search again, where its thread bound has been refused. */
bool plan_without_new_bound(const struct tuner *tuner, const struct tuned_kernel *kernel,
                            struct search *search);

#endif
