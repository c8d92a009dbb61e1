/* A position in streaming PTX. Whatever it passes goes to the sink unchanged and uncopied.
 *
 * The cursor sees one window of the input at a time:
 *
 *   0              sent                 at                  text.length         window.length
 *   | in the sink  | passed, not sent   | not yet read      | may hold a NUL    |
 *
 * Moving on is only a change to `at`, and to `line` for each newline. What was passed goes to
 * the sink in one piece, when an edit comes or the window has to slide. So a reader asks first,
 * with cursor_need, for as many bytes as it will look at, and memory stays the same for any input.
 *
 * ptxas reads its input as a C string, so the text ends at the first NUL. The scanner finds that
 * on its way, so the window is searched for one only as far as other readers ask. */
#ifndef LB_FORMAT_PTX_CURSOR_H
#define LB_FORMAT_PTX_CURSOR_H

#include "base/sink.h"
#include "base/stream.h"
#include "format/ptx/scan.h"

struct cursor {
    struct lb_ctx *ctx;
    struct stream *stream;
    struct sink *sink;
    struct slice text; /* the start of the stream's window; it holds no NUL */
    bool complete;     /* no more text follows */
    size_t at;
    size_t sent; /* the text before this has gone to the sink, or was replaced */
    uint64_t line;
    /* Columns are worked out on demand, from the last one that was. */
    size_t anchor;
    uint64_t anchor_column;
};

void lbi_cursor_open(struct cursor *cursor, struct stream *stream, struct sink *sink);
bool lbi_cursor_refill(struct cursor *cursor, size_t count);

/* Makes `count` bytes available from the position, unless the text ends sooner.
 * Offsets and slices into the text do not survive this. */
static inline bool cursor_need(struct cursor *cursor, size_t count)
{
    if (cursor->complete || cursor->text.length - cursor->at >= count)
        return true;
    return lbi_cursor_refill(cursor, count);
}

static inline struct slice cursor_rest(const struct cursor *cursor)
{
    return slice_from(cursor->text, cursor->at);
}

/* The next `count` bytes at most, so that what is seen does not depend on where the window ends. */
static inline struct slice cursor_peek(const struct cursor *cursor, size_t count)
{
    return slice_head(cursor_rest(cursor), count);
}

enum search_result { SEARCH_FOUND, SEARCH_TEXT_ENDED, SEARCH_FAILED };

struct lb_location lbi_cursor_place(struct cursor *cursor);
/* Sends all that lies before the position. */
void lbi_cursor_send(struct cursor *cursor);
/* Moves over `length` bytes that hold no newline, and sends `text` in their place. */
void lbi_cursor_replace(struct cursor *cursor, size_t length, const char *text);
/* Moves past the next `needle`, or to the end of the text. */
enum search_result lbi_cursor_skip_past(struct cursor *cursor, const char *needle);
/* Moves to the scanner's next stop, or to the end of the text. See struct scan for `open_braces`.
 */
enum search_result lbi_cursor_scan(struct cursor *cursor, scan_fn *scan_code,
                                   uint64_t *open_braces);
/* At the end of the text: whether a NUL ended it. */
bool lbi_cursor_at_nul(const struct cursor *cursor);
/* From that NUL: drops the rest of the input, which must be only NULs and spaces. */
bool lbi_cursor_drop_tail(struct cursor *cursor);

#endif
