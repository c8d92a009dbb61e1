/* Adds up launches by name and shape, so that a trace of any length takes little memory. */
#ifndef LB_PROGRAMS_LAUNCHES_TALLY_H
#define LB_PROGRAMS_LAUNCHES_TALLY_H

#include "base/arena.h"
#include "base/table.h"
#include "programs/cli/memory.h"

#define UNKNOWN_BYTES UINT32_MAX

/* How a kernel was launched. It has no padding, so its bytes can be hashed and compared. */
struct shape {
    uint32_t threads;        /* 0 if the profiler gave no size */
    uint32_t block[3];       /* zeros unless all three sides are known */
    uint32_t cluster_blocks; /* 0 for no cluster */
    uint32_t cluster[3];     /* zeros unless all three sides are known */
    uint32_t dynamic_shared; /* in bytes, or UNKNOWN_BYTES */
    uint32_t shared;         /* static and dynamic, where only their sum is known; else 0 */
};

struct totals {
    uint64_t count;
    uint64_t ns; /* of those launches that have a time */
    bool has_time;
};

/* One or more launches of one kernel in one shape. */
struct traced_launch {
    size_t name; /* an index into the tally's names */
    struct shape shape;
    struct totals totals;
};

struct traced_name {
    const char *text;       /* as the trace has it */
    size_t last_table;      /* the last table of its trace that launched it, from 1; or 0 */
    bool may_be_short;      /* a profiler may have dropped parts of it, or put a prefix before it */
    bool may_lack_launches; /* a trace of it left out launches, of kernels that it does not name */
};

struct tally {
    struct buf names;    /* of struct traced_name */
    struct buf launches; /* of struct traced_launch */
    struct table name_index, launch_index;
    struct arena keys;
    size_t name_bytes;
};

static inline struct traced_launch launch_of_unknown_shape(void)
{
    return (struct traced_launch){.shape.dynamic_shared = UNKNOWN_BYTES, .totals.count = 1};
}

static inline struct traced_name *tally_name(const struct tally *tally, size_t index)
{
    return &BUF_ITEMS(tally->names, struct traced_name)[index];
}

static inline struct traced_launch *tally_launch(const struct tally *tally, size_t index)
{
    return &BUF_ITEMS(tally->launches, struct traced_launch)[index];
}

enum { SIDES_TEXT_BYTES = 40, TIME_TEXT_BYTES = 32 };

/* "61.00 us". Returns `text`. */
const char *time_format(uint64_t ns, char text[TIME_TEXT_BYTES]);
/* "16x8", without the sides of 1 at the end. Returns `text`. */
const char *sides_format(const uint32_t sides[3], char text[SIDES_TEXT_BYTES]);

/* From small blocks to large. Among equal sizes, one that states no shared memory is the last. */
int shapes_compare(const struct shape *a, const struct shape *b);

/* Sums stop at INT64_MAX, which JSON and rules files can still hold. */
void totals_add(struct totals *sum, struct totals more);

struct tally tally_new(void);
void tally_free(struct tally *tally);
/* These two add what is not there yet, and return its index. */
size_t tally_find_name(struct tally *tally, struct slice text);
size_t tally_find_launch(struct tally *tally, size_t name, const struct shape *shape);
void tally_merge(struct tally *tally, const struct tally *more);

#endif
