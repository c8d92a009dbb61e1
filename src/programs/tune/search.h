/* Measures the rows that can win, and marks the best. */
#ifndef LB_PROGRAMS_TUNE_SEARCH_H
#define LB_PROGRAMS_TUNE_SEARCH_H

#include "programs/tune/tuner.h"

/* Sets the `best` of each kernel. */
bool search_run(struct tuner *tuner);
/* GOAL_SPILLS or GOAL_OCCUPANCY. */
enum goal search_goal(const struct tuner *tuner, const struct tuned_kernel *kernel);

#endif
