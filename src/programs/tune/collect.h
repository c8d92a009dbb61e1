/* Finds what there is to tune: the input's modules, their kernels and their launches. */
#ifndef LB_PROGRAMS_TUNE_COLLECT_H
#define LB_PROGRAMS_TUNE_COLLECT_H

#include "programs/tune/tuner.h"

/* Fills tuner->modules, tuner->kernels and tuner->by_time. */
enum exit_status collect_kernels(struct tuner *tuner);

#endif
