/* The results as a table and as JSON Lines. */
#ifndef LB_PROGRAMS_TUNE_RESULTS_H
#define LB_PROGRAMS_TUNE_RESULTS_H

#include "programs/tune/tuner.h"

void results_print(const struct tuner *tuner);
/* Reports each kernel that is left unable to launch, or over a budget of the rules. */
enum exit_status results_check(const struct tuner *tuner);
/* A sentence that says what is guessed, and how to do better. */
const char *results_explain_guess(enum guess guess);

#endif
