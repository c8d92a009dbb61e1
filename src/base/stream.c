#include "base/stream.h"

#include <errno.h>

#include "base/sized.h"

/* A chunk is large enough to make system calls rare, and small enough to stay in the cache. Until a
 * read fills one they are shorter: a small input then needs no block that malloc has to map, and
 * the first chunk of a binary only serves to tell its format before it is mapped. */
#ifndef FOR_FUZZING
enum { CHUNK_BYTES = 256 << 10, FIRST_CHUNK_BYTES = 32 << 10 };
#else
/* ASan maps and unmaps each large block, which takes longer than all else on a small input. */
enum { CHUNK_BYTES = 4 << 10, FIRST_CHUNK_BYTES = 4 << 10 };
#endif
enum { LANDING_ALIGNMENT = 64 };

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
    if (!stream->input.read && !stream->input.data && stream->input.length > 0)
        return diag_fail(ctx, DIAG_USAGE, at_nowhere(), "the lb_input has a length, but no data");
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

/* Moves the window to the front of the store, with room behind it for `wanted` bytes and a chunk.
 * The kernel copies fastest to an aligned address, so the window ends at one. */
static uint8_t *move_window_to_front(struct stream *stream, size_t wanted, size_t chunk)
{
    struct buf *store = &stream->store;
    const size_t kept = stream->window.length;
    const size_t old_start =
        store->data && kept > 0 ? (size_t)(stream->window.data - store->data) : 0;
    const size_t needed = wanted + chunk + LANDING_ALIGNMENT;

    store->length = old_start + kept;
    if (!lbi_buf_reserve(store, needed > store->length ? needed - store->length : 0))
        return NULL;
    const size_t start = (size_t)(-((uintptr_t)store->data + kept) % LANDING_ALIGNMENT);
    if (start != old_start)
        memmove(store->data + start, store->data + old_start, kept);
    stream->window = slice_make(store->data + start, kept);
    return store->data + start;
}

bool lbi_stream_slide(struct stream *stream, size_t consumed, size_t wanted)
{
    stream->window = slice_from(stream->window, consumed);
    if (stream->ended || stream->window.length >= wanted)
        return true;

    const ptrdiff_t chunk = stream->is_long ? CHUNK_BYTES : FIRST_CHUNK_BYTES;
    uint8_t *window = move_window_to_front(stream, wanted, (size_t)chunk);
    if (!window)
        return false;
    while (!stream->ended && stream->window.length < wanted) {
        const ptrdiff_t count =
            stream->input.read(stream->input.user, window + stream->window.length, (size_t)chunk);
        if (count < 0 || count > chunk)
            return lbi_diag_io(stream->ctx, stream->file.file, "read",
                               count < 0 ? (int)-count : EINVAL);
        stream->window.length += (size_t)count;
        stream->ended = count == 0;
        if (count == chunk)
            stream->is_long = true;
    }
    return true;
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
        if (!lbi_stream_slide(stream, 0, stream->window.length + stream->window.length / 4 + 1))
            return false;
    return true;
}
