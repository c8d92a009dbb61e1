/* Runs yajl over a trace: within limits, and with a line and column for each fault. */
#include <stdlib.h>

#include "base/text.h"
#include "programs/launches/kineto.h"

enum { LONGEST_TOKEN = 8 << 20 };

/* yajl does not check what its allocator returns. */
static void *reallocate_or_exit(void *user, void *old, size_t size)
{
    (void)user;
    return must(realloc(old, size));
}

static void *allocate_or_exit(void *user, size_t size)
{
    return reallocate_or_exit(user, NULL, size);
}

static void release(void *user, void *memory)
{
    (void)user;
    free(memory);
}

/* Lines are so short here that a search for each would take a twentieth of the whole run. The
 * compiler turns a loop of fixed length into a few vector instructions. */
static uint64_t count_lines(struct slice text)
{
    enum { STRIDE = 32 };
    uint64_t lines = 0;
    size_t at = 0;

    for (; text.length - at >= STRIDE; at += STRIDE) {
        uint8_t found = 0;
        for (size_t i = 0; i < STRIDE; i++)
            if (text.data[at + i] == '\n')
                found++;
        lines += found;
    }
    return lines + lbi_text_count_lines(slice_from(text, at));
}

/* Moves the trace's place on to byte `offset` of the chunk, so that no line is counted twice. */
static void advance_place(struct json_stream *stream, size_t offset)
{
    struct lb_location *place = &stream->trace->place;
    const size_t end = smaller(larger(offset, stream->placed), stream->chunk.length);
    const struct slice passed = slice_range(stream->chunk, stream->placed, end);
    const uint64_t lines = count_lines(passed);
    size_t line_start = 0;

    if (lines > 0) {
        line_start = passed.length;
        while (passed.data[line_start - 1] != '\n')
            line_start--;
        place->line += lines;
        place->column = 1;
    }
    place->column += passed.length - line_start;
    stream->placed = end;
}

void json_stream_locate(struct json_stream *stream)
{
    const size_t consumed = yajl_get_bytes_consumed(stream->parser);
    advance_place(stream, consumed > 0 ? consumed - 1 : 0);
}

static bool fail_on_syntax(struct json_stream *stream)
{
    unsigned char *message = yajl_get_error(stream->parser, 0, NULL, 0);
    struct slice cause = lbi_text_trim(slice_of((const char *)message));

    /* It comes as "lexical error: cause.\n". */
    cause = lbi_text_trim(slice_from(cause, slice_find(cause, 0, ':') + 1));
    slice_take_suffix(&cause, ".");
    json_stream_locate(stream);
    trace_reject(stream->trace, "syntax", "invalid JSON: %.*s", SLICE_ARGS(cause));
    yajl_free_error(stream->parser, message);
    return false;
}

static bool parse_chunks(struct json_stream *stream)
{
    struct trace *trace = stream->trace;
    size_t bytes_without_token = 0;

    for (stream->chunk = lbi_text_without_mark(trace->chunk); stream->chunk.length > 0;
         stream->chunk = trace->chunk) {
        stream->saw_token = false;
        const yajl_status status =
            yajl_parse(stream->parser, stream->chunk.data, stream->chunk.length);
        if (status == yajl_status_client_canceled)
            return false;
        if (status != yajl_status_ok)
            return fail_on_syntax(stream);

        advance_place(stream, stream->chunk.length);
        stream->placed = 0;
        bytes_without_token = stream->saw_token ? 0 : bytes_without_token + stream->chunk.length;
        if (bytes_without_token > LONGEST_TOKEN)
            return trace_reject(trace, "limit", "a JSON value is longer than the limit of 8 MiB");
        if (!trace_read_chunk(trace))
            return false;
    }
    /* A trace may have been cut before its events, so this is a fault of any file. */
    if (yajl_complete_parse(stream->parser) != yajl_status_ok)
        return trace_fail(trace, "syntax", "the JSON is cut short");
    return true;
}

bool json_stream_parse(struct json_stream *stream, const yajl_callbacks *callbacks, void *user)
{
    yajl_alloc_funcs allocator = {allocate_or_exit, reallocate_or_exit, release, NULL};

    stream->trace->place = at_line(stream->trace->place, 1, 1);
    stream->parser = yajl_alloc(callbacks, &allocator, user);
    /* A path in a trace may be in any encoding. Names are escaped when they are printed. */
    yajl_config(stream->parser, yajl_dont_validate_strings, 1);
    const bool ok = parse_chunks(stream);
    yajl_free(stream->parser);
    return ok;
}
