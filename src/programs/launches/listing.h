/* Prints the selected kernels, hottest first: as a table, or as JSON Lines if that is what the
 * reporter prints. */
#ifndef LB_PROGRAMS_LAUNCHES_LISTING_H
#define LB_PROGRAMS_LAUNCHES_LISTING_H

#include "programs/cli/report.h"
#include "programs/launches/kernels.h"

bool listing_print_launches(const struct kernels *kernels, struct reporter *reporter);

#endif
