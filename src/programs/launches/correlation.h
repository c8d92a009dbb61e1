/* Joins kernels with the calls that launched them, where a trace has a kernel's shape only on the
 * call. Either may come first, so both are kept until the end, in 24 bytes for each launch. */
#ifndef LB_PROGRAMS_LAUNCHES_CORRELATION_H
#define LB_PROGRAMS_LAUNCHES_CORRELATION_H

#include "programs/launches/trace.h"

struct correlation {
    struct trace *trace;
    struct tally shapes; /* each name and shape once, so that the records need only an index */
    struct buf calls, kernels;
};

struct correlation correlation_new(struct trace *trace);
void correlation_free(struct correlation *correlation);
bool correlation_add_call(struct correlation *correlation, uint32_t id, const struct shape *shape);
bool correlation_add_kernel(struct correlation *correlation, uint32_t id,
                            const struct traced_launch *launch);
/* Adds the kernels to the trace, each with what its call knows and it does not. */
bool correlation_finish(struct correlation *correlation);

#endif
