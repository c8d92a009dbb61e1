/* Reads the statistics that `ptxas -v` prints. */
#ifndef LB_PROGRAMS_TUNE_PTXAS_LOG_H
#define LB_PROGRAMS_TUNE_PTXAS_LOG_H

#include "programs/tune/tuner.h"

/* Fills the `reading` of the job's kernels. Barriers that it does not count are LB_NOT_RECORDED. */
bool ptxas_log_read(struct tuner *tuner, const struct job *job, struct slice log);

#endif
