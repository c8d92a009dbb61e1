/* Reads a baseline: a listing with its resources, saved as JSON. */
#ifndef LB_PROGRAMS_EDIT_BASELINE_H
#define LB_PROGRAMS_EDIT_BASELINE_H

#include "base/slice.h"
#include "launchbounds.h"

/* A library of 88,000 kernels needs 64 MiB. */
#define LIMIT_BASELINE ((size_t)1 << 30)

struct baseline_sink {
    /* The record is lent. Its location is its line in the baseline. */
    void (*on_kernel)(void *user, const struct lb_record *record);
    lb_diag_fn *on_error;
    void *user;
};

/* Stops at the first error; a baseline with no kernel is one. */
bool baseline_read(const char *file, struct slice text, const struct baseline_sink *sink);

#endif
