/* One trace that is being read: its bytes, and what every format does with a launch. */
#ifndef LB_PROGRAMS_LAUNCHES_TRACE_H
#define LB_PROGRAMS_LAUNCHES_TRACE_H

#include "programs/cli/input.h"
#include "programs/launches/tally.h"

enum { TRACE_CHUNK_BYTES = 128 << 10 };

/* What to tell a profiler's user. Each follows a semicolon in a message, and may be NULL. */
struct profiler {
    const char *for_launches; /* how to record launches at all */
    const char *for_sizes;    /* how to get the sizes that are missing */
    const char *for_symbols;  /* how to get whole names; NULL if they are never shortened */
};

struct trace {
    struct lb_ctx *ctx;
    struct tally *tally;
    size_t number; /* from 1 */
    struct input input;
    bool is_standard_input;
    struct unpacker *unpacker;
    struct slice chunk; /* what was last read; empty at the end */

    /* The format keeps these up to date. */
    struct lb_location place;
    const struct profiler *profiler;
    bool may_simplify_names;      /* the profiler of the current table does so by default */
    const char *missing_launches; /* why some were not recorded, and the cure; or NULL */
    uint64_t nameless;            /* launches of kernels that the profiler itself did not know */

    struct buf table_names;               /* of size_t: those that the current table launches */
    const char *name_gap, *name_gap_cure; /* of the first table with short names, or NULL */
    struct totals all, unsized, untimed;  /* of its launches */
    uint8_t buffer[TRACE_CHUNK_BYTES];
};

/* Reports a fault at the current place, and is false. */
#define trace_fail(trace, id, ...) diag_fail((trace)->ctx, (id), (trace)->place, __VA_ARGS__)

/* Opens the file, unpacks it if it is gzip, and reads the first chunk. Close it either way. */
bool trace_open(struct trace *trace, struct reporter *reporter, const char *path);
void trace_close(struct trace *trace);
bool trace_read_chunk(struct trace *trace);
bool trace_is_compressed(const struct trace *trace);

/* Each of these checks a value from the trace, and puts it into the launch.
 * A size with a 0 in it is how profilers say that they have none. */
bool trace_set_name(struct trace *trace, struct traced_launch *launch, struct slice name);
bool trace_set_block(struct trace *trace, struct traced_launch *launch, const uint64_t sides[3]);
bool trace_set_threads(struct trace *trace, struct traced_launch *launch, uint64_t threads);
bool trace_set_cluster(struct trace *trace, struct traced_launch *launch, const uint64_t sides[3]);
bool trace_set_cluster_blocks(struct trace *trace, struct traced_launch *launch, uint64_t blocks);
bool trace_set_dynamic_shared(struct trace *trace, struct traced_launch *launch, uint64_t bytes);
/* Static and dynamic together. That tells the dynamic part only where it is 0. */
bool trace_set_total_shared(struct trace *trace, struct traced_launch *launch, uint64_t bytes);
void launch_set_time(struct traced_launch *launch, uint64_t ns);

bool trace_add(struct trace *trace, const struct traced_launch *launch);

#endif
