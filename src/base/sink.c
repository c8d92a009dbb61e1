#include "base/sink.h"

#include "base/sized.h"

bool lbi_sink_open(struct sink *sink, struct lb_ctx *ctx, const struct lb_output *output)
{
    sink->ctx = ctx;
    sink->changed = false;
    sink->span_count = sink->text_length = 0;
    const bool valid = sized_read(&sink->output, sizeof sink->output, output) && sink->output.write;
    return valid || !output ||
           diag_fail(ctx, DIAG_USAGE, at_nowhere(),
                     "the lb_output has no callback, or its size is wrong");
}

void lbi_sink_flush(struct sink *sink)
{
    if (sink->span_count > 0 && sink->ctx->status == LB_OK) {
        const int error =
            sink->output.write(sink->output.user, sink->spans, sink->span_count, sink->changed);
        if (error != 0)
            lbi_diag_io(sink->ctx, sink->output.name ? sink->output.name : "<output>", "write",
                        error);
    }
    sink->span_count = sink->text_length = 0;
}

void lbi_sink_zero_copy(struct sink *sink, struct slice bytes)
{
    if (bytes.length == 0 || !sink->output.write)
        return;
    sink->spans[sink->span_count++] = (struct lb_span){bytes.data, bytes.length};
    if (sink->span_count == COUNT_OF(sink->spans))
        lbi_sink_flush(sink);
}

void lbi_sink_copy(struct sink *sink, struct slice bytes)
{
    if (bytes.length == 0)
        return;
    if (bytes.length > sizeof sink->text - sink->text_length) {
        lbi_sink_zero_copy(sink, bytes);
        lbi_sink_flush(sink);
        return;
    }
    uint8_t *copy = memcpy(sink->text + sink->text_length, bytes.data, bytes.length);
    sink->text_length += bytes.length;
    lbi_sink_zero_copy(sink, slice_make(copy, bytes.length));
}

void lbi_sink_write_after_error(struct sink *sink, const char *text)
{
    const struct lb_span span = {text, strlen(text)};
    if (sink->output.write)
        (void)sink->output.write(sink->output.user, &span, 1, 1);
}
