/* The parts of the reader of PyTorch's JSON. */
#ifndef LB_PROGRAMS_LAUNCHES_KINETO_H
#define LB_PROGRAMS_LAUNCHES_KINETO_H

#include <yajl/yajl_parse.h>

#include "programs/launches/trace.h"

/* Runs yajl over a trace: within limits, and with a line and column for each fault. */
struct json_stream {
    struct trace *trace;
    yajl_handle parser;
    struct slice chunk;
    size_t placed; /* the byte of the chunk that the trace's place stands for */
    /* Each callback sets this. yajl keeps an unfinished token in memory, however long it grows. */
    bool saw_token;
};

/* A callback that fails returns 0, and must have reported. */
bool json_stream_parse(struct json_stream *stream, const yajl_callbacks *callbacks, void *user);
/* For a callback: sets the place of the trace to the end of the current token. */
void json_stream_locate(struct json_stream *stream);

/* Joins kernels with the calls that launched them, where a trace has a kernel's shape only on the
 * call. Either may come first, so both are kept until the end, in 24 bytes for each launch. */
struct correlation {
    struct trace *trace;
    struct tally shapes; /* each name and shape once, so that the records need only an index */
    struct buf calls, kernels;
};

struct correlation correlation_new(struct trace *trace);
void correlation_free(struct correlation *correlation);
void correlation_add_call(struct correlation *correlation, uint32_t id, const struct shape *shape);
void correlation_add_kernel(struct correlation *correlation, uint32_t id,
                            const struct traced_launch *launch);
/* Adds the kernels to the trace, each with what its call knows and it does not. */
void correlation_finish(struct correlation *correlation);

#endif
