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
    if (start > cursor->anchor)
        cursor->anchor_column = 1;
    cursor->anchor_column += cursor->at - start;
    cursor->anchor = cursor->at;
    return at_line(cursor->stream->file, cursor->line, cursor->anchor_column);
}

void lbi_cursor_send(struct cursor *cursor)
{
    lbi_sink_zero_copy(cursor->sink, slice_range(cursor->text, cursor->sent, cursor->at));
    cursor->sent = cursor->at;
}

bool lbi_cursor_refill(struct cursor *cursor, size_t count)
{
    const size_t kept = cursor->text.length - cursor->at;

    /* The start of the line is about to leave the window, so the anchor moves up first. */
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
    cursor->at += length;
    cursor->sent = cursor->at;
}

static void pass(struct cursor *cursor, size_t count)
{
    cursor->line += lbi_text_count_lines(cursor_peek(cursor, count));
    cursor->at += count;
}

enum search_result lbi_cursor_skip_past(struct cursor *cursor, const char *needle)
{
    const size_t length = strlen(needle);

    while (cursor_need(cursor, length)) {
        const struct slice rest = cursor_rest(cursor);
        const size_t found = lbi_text_search(rest, 0, needle);
        if (found < rest.length && strcmp(needle, "\n") == 0) {
            /* Line comments are common, and need no count. */
            cursor->line++;
            cursor->at += found + 1;
            return SEARCH_FOUND;
        }
        if (found < rest.length) {
            pass(cursor, found + length);
            return SEARCH_FOUND;
        }
        if (cursor->complete) {
            pass(cursor, rest.length);
            return SEARCH_TEXT_ENDED;
        }
        /* The last bytes may start a match. */
        pass(cursor, rest.length - (length - 1));
    }
    return SEARCH_FAILED;
}

bool lbi_cursor_at_nul(const struct cursor *cursor)
{
    return cursor->text.length < cursor->stream->window.length;
}

bool lbi_cursor_drop_tail(struct cursor *cursor)
{
    struct stream *stream = cursor->stream;
    const struct lb_location nul = lbi_cursor_place(cursor);

    lbi_cursor_replace(cursor, 0, "");
    lbi_sink_flush(cursor->sink);
    for (size_t at = cursor->text.length;; at = 0) {
        for (; at < stream->window.length; at++)
            if (stream->window.data[at] != 0 && !is_space(stream->window.data[at]))
                return diag_fail(
                    cursor->ctx, DIAG_SYNTAX, nul,
                    "text follows a NUL byte, which ptxas takes for the end of the input");
        if (stream->ended)
            return true;
        if (!lbi_stream_slide(stream, at, 1))
            return false;
    }
}
