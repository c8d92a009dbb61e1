/* The selected kernels as a table, as JSON Lines and as a rules file. */
#ifndef LB_PROGRAMS_LAUNCHES_RESULTS_H
#define LB_PROGRAMS_LAUNCHES_RESULTS_H

#include "programs/cli/report.h"
#include "programs/launches/kernels.h"

enum { SIDES_TEXT_BYTES = 40 };

/* "16x8", without the sides of 1 at the end. Returns `text`. */
const char *sides_format(const uint32_t sides[3], char text[SIDES_TEXT_BYTES]);

/* A table, or JSON Lines if that is what the reporter prints. */
bool results_print(const struct kernels *kernels, struct reporter *reporter);
bool results_write_rules(const struct kernels *kernels, struct reporter *reporter, const char *path,
                         bool with_bounds);

#endif
