/* A tuner from start to end. */
#ifndef LB_PROGRAMS_TUNE_RUN_H
#define LB_PROGRAMS_TUNE_RUN_H

#include "programs/tune/tuner.h"

/* Returns the status to exit with. */
int run_tuner(const struct back_end *back_end, int argc, char **argv);

#endif
