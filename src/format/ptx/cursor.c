#include "format/ptx/cursor.h"

#include "base/text.h"

/* Enough for the usual kernel header, which is parsed again if it is not all in view. */
enum { CHECKED_AHEAD = 4 << 10 };

/* Extends the text over the next `count` bytes of the window, and some more, up to any NUL. */
static void extend_text(struct cursor *cursor, size_t count)
{
    const struct slice window = cursor->stream->window;
    const struct slice wanted = slice_head(window, cursor->at + count + CHECKED_AHEAD);

    cursor->text = slice_head(window, slice_find(wanted, cursor->text.length, '\0'));
    if (cursor->text.length < wanted.length)
        cursor->complete = true;
    else
        cursor->complete = cursor->stream->ended && wanted.length == window.length;
}

void lbi_cursor_open(struct cursor *cursor, struct stream *stream, struct sink *sink)
{
    *cursor = (struct cursor){
        .ctx = stream->ctx, .stream = stream, .sink = sink, .line = 1, .anchor_column = 1};
    extend_text(cursor, 0);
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

static bool slide_window(struct cursor *cursor, size_t count)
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
    cursor->text = slice_head(cursor->stream->window, kept);
    return ok;
}

bool lbi_cursor_refill(struct cursor *cursor, size_t count)
{
    const struct stream *stream = cursor->stream;

    if (!stream->ended && stream->window.length - cursor->at < count) {
        if (!slide_window(cursor, count))
            return false;
    }
    extend_text(cursor, count);
    return true;
}

enum search_result lbi_cursor_scan(struct cursor *cursor, scan_fn *scan_code, uint64_t *open_braces)
{
    for (;;) {
        if (!cursor_need(cursor, SCAN_LOOKAHEAD + 1))
            return SEARCH_FAILED;
        if (cursor->at == cursor->text.length)
            return SEARCH_TEXT_ENDED;

        struct scan scan = {
            .text = cursor->text, .limit = cursor->text.length, .open_braces = *open_braces};
        if (!cursor->complete) {
            scan.text = cursor->stream->window;
            scan.limit = scan.text.length - SCAN_LOOKAHEAD;
        }
        cursor->at = scan_code(&scan, cursor->at);
        cursor->line += scan.lines;
        *open_braces = scan.open_braces;

        /* The scanner has passed no NUL, so all that it saw is text. */
        const bool found = cursor->at < scan.limit && scan.text.data[cursor->at] != '\0';
        const size_t seen = found ? cursor->at + 1 : cursor->at;
        cursor->text.length = (size_t)larger(cursor->text.length, seen);
        if (found)
            return SEARCH_FOUND;
    }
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
