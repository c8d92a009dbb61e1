#include "format/ptx/cursor.h"

#include "base/text.h"

static void take_window(struct cursor *cursor, size_t known_without_nul)
{
    const struct slice window = cursor->stream->window;
    cursor->text = slice_range(window, 0, slice_find(window, known_without_nul, 0));
    cursor->complete = cursor->stream->ended || lbi_cursor_at_nul(cursor);
}

void lbi_cursor_open(struct cursor *cursor, struct stream *stream, struct sink *sink)
{
    *cursor = (struct cursor){
        .ctx = stream->ctx, .stream = stream, .sink = sink, .line = 1, .anchor_column = 1};
    take_window(cursor, 0);
}

struct lb_location lbi_cursor_place(struct cursor *cursor)
{
    size_t start = cursor->at;

    while (start > cursor->anchor && cursor->text.data[start - 1] != '\n')
        start--;
    cursor->anchor_column =
        (start > cursor->anchor ? 1 : cursor->anchor_column) + (cursor->at - start);
    cursor->anchor = cursor->at;
    return at_line(cursor->stream->file, cursor->line, cursor->anchor_column);
}

void lbi_cursor_send(struct cursor *cursor)
{
    lbi_sink_lend(cursor->sink, slice_range(cursor->text, cursor->sent, cursor->at));
    cursor->sent = cursor->at;
}

bool lbi_cursor_refill(struct cursor *cursor, size_t count)
{
    const size_t kept = cursor->text.length - cursor->at;

    lbi_cursor_place(cursor);
    lbi_cursor_send(cursor);
    lbi_sink_flush(cursor->sink);
    if (!ctx_can_go_on(cursor->ctx))
        return false;
    const bool ok = lbi_stream_slide(cursor->stream, cursor->at, count);
    cursor->at = cursor->sent = cursor->anchor = 0;
    take_window(cursor, kept);
    return ok;
}

void lbi_cursor_replace(struct cursor *cursor, size_t length, const char *text)
{
    lbi_cursor_send(cursor);
    cursor->sink->changed = true;
    lbi_sink_copy(cursor->sink, slice_of(text));
    cursor->sent = cursor->at += length;
}

bool lbi_cursor_skip_past(struct cursor *cursor, const char *needle)
{
    const size_t length = strlen(needle);

    while (cursor_need(cursor, length)) {
        const struct slice rest = cursor_rest(cursor);
        const size_t found = lbi_text_search(rest, 0, needle);
        /* Without a match, keep back the bytes that may start one. */
        const size_t passed = found < rest.length
                                  ? found + length
                                  : rest.length - (cursor->complete ? 0 : length - 1);
        cursor->line += needle[0] == '\n' ? found < rest.length
                                          : lbi_text_count_lines(slice_range(rest, 0, passed));
        cursor->at += passed;
        if (found < rest.length || cursor->complete)
            return found < rest.length;
    }
    return false;
}

bool lbi_cursor_at_nul(const struct cursor *cursor)
{
    return cursor->text.length < cursor->stream->window.length;
}

bool lbi_cursor_drop_tail(struct cursor *cursor)
{
    struct stream *stream = cursor->stream;

    lbi_cursor_replace(cursor, 0, "");
    lbi_sink_flush(cursor->sink);
    for (size_t at = cursor->text.length;; at = 0) {
        for (; at < stream->window.length; at++)
            if (stream->window.data[at] != 0 && !is_space(stream->window.data[at]))
                return false;
        if (stream->ended || !lbi_stream_slide(stream, at, 1))
            return stream->ended;
    }
}
