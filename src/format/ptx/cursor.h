/* A position in streaming PTX. Whatever it passes goes to the sink unchanged and uncopied. */
#ifndef LB_FORMAT_PTX_CURSOR_H
#define LB_FORMAT_PTX_CURSOR_H

#include "base/sink.h"
#include "base/stream.h"

struct cursor {
    struct lb_ctx *ctx;
    struct stream *stream;
    struct sink *sink;
    struct slice text; /* the stream's window, up to its first NUL */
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
    return cursor->complete || cursor->text.length - cursor->at >= count ||
           lbi_cursor_refill(cursor, count);
}

static inline struct slice cursor_rest(const struct cursor *cursor)
{
    return slice_from(cursor->text, cursor->at);
}

struct lb_location lbi_cursor_place(struct cursor *cursor);
/* Sends all that lies before the position. */
void lbi_cursor_send(struct cursor *cursor);
/* Moves over `length` bytes that hold no newline, and sends `text` in their place. */
void lbi_cursor_replace(struct cursor *cursor, size_t length, const char *text);
/* Moves past the next `needle`. False if there is none, or reading fails. */
bool lbi_cursor_skip_past(struct cursor *cursor, const char *needle);
/* At the end of the text: whether a NUL ended it. */
bool lbi_cursor_at_nul(const struct cursor *cursor);
/* From that NUL: drops the rest of the input, and returns whether it was only NULs and spaces. */
bool lbi_cursor_drop_tail(struct cursor *cursor);

#endif
