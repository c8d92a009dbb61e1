/* The command line that both tuners take. */
#ifndef LB_PROGRAMS_TUNE_OPTIONS_H
#define LB_PROGRAMS_TUNE_OPTIONS_H

#include "programs/tune/tuner.h"

/* Fills tuner->arguments, and the settings that follow from them. */
enum arguments_outcome options_read(struct tuner *tuner, int argc, char **argv);
/* Gives `rules` the patterns of --kernel. */
bool options_select_kernels(const struct tuner *tuner, struct lb_rules *rules);
/* One --threads size is taken for the launch of the kernels that -k names with no wildcard. Sets
 * *exact to new rules that select those, or leaves it NULL if there are none. */
bool options_select_exact(const struct tuner *tuner, struct lb_ctx *ctx, struct lb_rules **exact);

#endif
