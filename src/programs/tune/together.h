/* Marks rows that hold when they are all applied, and that make no other kernel worse. */
#ifndef LB_PROGRAMS_TUNE_TOGETHER_H
#define LB_PROGRAMS_TUNE_TOGETHER_H

#include "programs/tune/tuner.h"

/* Sets the `best` of each kernel. */
bool together_mark_rows(struct tuner *tuner);

#endif
