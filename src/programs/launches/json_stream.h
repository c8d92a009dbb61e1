/* Runs yajl over a trace: within limits, and with a line and column for each fault. */
#ifndef LB_PROGRAMS_LAUNCHES_JSON_STREAM_H
#define LB_PROGRAMS_LAUNCHES_JSON_STREAM_H

#include <yajl/yajl_parse.h>

#include "programs/launches/trace.h"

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

#endif
