/* Finds which patterns select the names of other kernels, by the library's own matching. */
#ifndef LB_PROGRAMS_LAUNCHES_OVERLAP_H
#define LB_PROGRAMS_LAUNCHES_OVERLAP_H

#include "base/buf.h"

struct overlap {
    size_t pattern, name;
};

/* Appends a struct overlap for each patterns[i] that selects a names[j], where j is not i, in order
 * of i and then j. */
bool overlap_find_all(const char *const *patterns, const char *const *names, size_t count,
                      struct buf *overlaps);
/* NULL on failure, which has been reported. */
struct lb_rules *selection_new(struct lb_ctx *ctx, const char *const *patterns, size_t count);

#endif
