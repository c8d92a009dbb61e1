/* Comparing two builds. diff.c gathers the kernels of both, pairing.c finds each one's partner,
 * and changes.c says how two partners differ. */
#ifndef LB_COMPARE_COMPARE_H
#define LB_COMPARE_COMPARE_H

#include "base/buf.h"
#include "model/keys.h"
#include "model/record.h"

struct changes {
    size_t count;
    unsigned verdicts;                              /* of them all */
    struct lb_change list[KEY_COUNT + FIELD_COUNT]; /* at most one for each */
};

/* Whether every bound and every listed figure is the same. Names are not looked at. */
bool lbi_records_are_equal(const struct lb_record *before, const struct lb_record *after);
void lbi_records_compare(const struct lb_record *before, const struct lb_record *after,
                         struct changes *changes);

/* A kernel of either build. */
struct diff_kernel {
    struct lb_record record;
    struct lb_location location;
    struct diff_kernel *partner; /* the same kernel in the other build, or NULL */
    /* Only in the earlier build: */
    bool is_unchanged; /* the later one has its equal, so it needs no partner */
    /* Those with one symbol form a list, in their order. NO_INDEX ends it. */
    size_t next_of_symbol, last_of_symbol;
    size_t next_namesake; /* the same list, but none is ever taken out */
};

/* Both hold struct diff_kernel, and must not grow afterwards. Unchanged kernels take no part. Fails
 * only when out of memory. */
bool lbi_pair_kernels(struct buf *before, struct buf *after);

#endif
