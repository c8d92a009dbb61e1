/* The fuzz target for the reader of baselines, and for the pairing of their kernels. */
#ifndef LB_TESTS_FUZZ_BASELINE_H
#define LB_TESTS_FUZZ_BASELINE_H

#include "base/slice.h"

/* Returns the property that `input` breaks, or NULL. */
const char *fuzz_baseline(struct slice input);

#endif
