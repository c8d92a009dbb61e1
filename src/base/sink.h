/* Gathers output as spans, so that unchanged bytes are not copied on the way out.
 * Once the call has met an error, nothing more is written. */
#ifndef LB_BASE_SINK_H
#define LB_BASE_SINK_H

#include "base/diag.h"
#include "base/slice.h"

struct sink {
    struct lb_ctx *ctx;
    struct lb_output output; /* without a callback, the sink discards */
    bool changed;
    size_t span_count, text_length;
    struct lb_span spans[256];
    uint8_t text[4096];
};

/* `output` may be NULL. */
bool lbi_sink_open(struct sink *sink, struct lb_ctx *ctx, const struct lb_output *output);
/* `bytes` must stay valid until the next flush. */
void lbi_sink_zero_copy(struct sink *sink, struct slice bytes);
/* `bytes` may go away when this returns. */
void lbi_sink_copy(struct sink *sink, struct slice bytes);
void lbi_sink_flush(struct sink *sink);
/* Writes the last words of a failed run. */
void lbi_sink_write_after_error(struct sink *sink, const char *text);

#endif
