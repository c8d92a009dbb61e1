/* The options that ptxas is given for a module. */
#ifndef LB_PROGRAMS_TUNE_PTXAS_OPTIONS_H
#define LB_PROGRAMS_TUNE_PTXAS_OPTIONS_H

#include "programs/tune/tuner.h"

/* Fills module->options with those that were stored beside it, and then with the user's. */
void ptxas_options_gather(struct tuner *tuner, struct module *module);
/* Whether the option that ptxas calls `long_name` is among them, under either of its names. */
bool ptxas_options_have(const struct module *module, const char *long_name);

#endif
