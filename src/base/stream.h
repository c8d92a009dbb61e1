/* A sliding window over an input, whether that is memory or a read callback. */
#ifndef LB_BASE_STREAM_H
#define LB_BASE_STREAM_H

#include "base/buf.h"

struct stream {
    struct lb_ctx *ctx;
    struct lb_input input;
    struct lb_location file;
    struct slice window;
    bool ended;   /* nothing follows the window */
    bool is_long; /* a read has filled its chunk */
    struct buf store;
};

/* Whether a stream is of some format, as far as its start shows. */
enum guess { GUESS_NO, GUESS_YES, GUESS_ONLY_COMMENTS };

/* Close the stream whether or not this succeeds. */
bool lbi_stream_open(struct stream *stream, struct lb_ctx *ctx, const struct lb_input *input);
void lbi_stream_open_memory(struct stream *stream, struct lb_ctx *ctx, struct lb_location file,
                            struct slice bytes);
void lbi_stream_close(struct stream *stream);
/* Drops the window's first `consumed` bytes, then reads until it holds `wanted` or the input ends.
 */
bool lbi_stream_slide(struct stream *stream, size_t consumed, size_t wanted);
/* Widens the window, which must not have moved, to the whole input or to more than `limit` bytes.
 */
bool lbi_stream_load(struct stream *stream, size_t limit);

#endif
