/* Measures the rows that are worth a run, and has one of each kernel marked. */
#ifndef LB_PROGRAMS_TUNE_SEARCH_H
#define LB_PROGRAMS_TUNE_SEARCH_H

#include "programs/tune/tuner.h"

/* Sets the `best` of each kernel. */
bool search_run(struct tuner *tuner);

#endif
