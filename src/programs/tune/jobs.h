/* Runs the compiler, in parallel. */
#ifndef LB_PROGRAMS_TUNE_JOBS_H
#define LB_PROGRAMS_TUNE_JOBS_H

#include "programs/tune/tuner.h"

/* Leaves each row of each job measured or refused. It may add jobs; the caller frees them all. */
bool jobs_run(struct tuner *tuner, struct buf *jobs);

#endif
