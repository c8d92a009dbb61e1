/* The fuzz targets. The unit tests replay what they found. */
#ifndef LB_TESTS_FUZZ_TARGETS_H
#define LB_TESTS_FUZZ_TARGETS_H

#include "base/slice.h"

/* Returns the property that `input` breaks, or NULL. Aborts on an unknown target. */
const char *fuzz_one(const char *target, struct slice input);

#endif
