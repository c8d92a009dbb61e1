#include "base/stream.h"

#include <errno.h>

#include "base/sized.h"

/* Large enough to make system calls rare, and small enough to stay in the cache. */
enum { CHUNK_BYTES = 256 << 10 };

void lbi_stream_open_memory(struct stream *stream, struct lb_ctx *ctx, struct lb_location file,
                            struct slice bytes)
{
    *stream = (struct stream){
        .ctx = ctx, .file = file, .window = bytes, .ended = true, .store = buf_new(ctx)};
}

bool lbi_stream_open(struct stream *stream, struct lb_ctx *ctx, const struct lb_input *input)
{
    lbi_stream_open_memory(stream, ctx, at_nowhere(), slice_of(""));
    if (!sized_read(&stream->input, sizeof stream->input, input))
        return diag_fail(ctx, DIAG_USAGE, at_nowhere(),
                         "the lb_input is missing, or its size is wrong");
    stream->file.file = stream->input.name ? stream->input.name : "<input>";
    if (stream->input.read)
        stream->ended = false;
    else if (stream->input.data)
        stream->window = slice_make(stream->input.data, stream->input.length);
    return true;
}

void lbi_stream_close(struct stream *stream)
{
    lbi_buf_free(&stream->store);
}

bool lbi_stream_slide(struct stream *stream, size_t consumed, size_t wanted)
{
    struct buf *store = &stream->store;

    stream->window = slice_from(stream->window, consumed);
    if (stream->ended || stream->window.length >= wanted)
        return true;
    if (stream->window.length > 0)
        memmove(store->data, stream->window.data, stream->window.length);
    store->length = stream->window.length;
    bool ok = lbi_buf_reserve(store, (size_t)larger(wanted, CHUNK_BYTES) - store->length);
    while (ok && !stream->ended && store->length < wanted) {
        const size_t room = store->capacity - store->length - 1;
        const ptrdiff_t count =
            stream->input.read(stream->input.user, store->data + store->length, room);
        if (count < 0 || (size_t)count > room) {
            ok = lbi_diag_io(stream->ctx, stream->file.file, "read",
                             count < 0 ? (int)-count : EINVAL);
        } else {
            store->length += (size_t)count;
            stream->ended = count == 0;
        }
    }
    stream->window = buf_slice(store);
    return ok;
}

bool lbi_stream_load(struct stream *stream, size_t limit)
{
    const void *data = NULL;
    size_t length = 0;

    if (!stream->ended && stream->input.map &&
        stream->input.map(stream->input.user, &data, &length) == 0) {
        stream->window = slice_make(data, length);
        stream->ended = true;
    }
    while (!stream->ended && stream->window.length <= limit)
        if (!lbi_stream_slide(stream, 0, stream->window.length + CHUNK_BYTES))
            return false;
    return true;
}
