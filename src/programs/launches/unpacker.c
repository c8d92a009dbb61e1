#include "programs/launches/unpacker.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "base/diag.h"

enum { PACKED_BYTES = 32 << 10, ONLY_GZIP = 16 };

struct unpacker {
    struct lb_ctx *ctx;
    struct input *input;
    z_stream stream; /* its input is what is left of `packed`, also for plain text */
    bool is_gzip, is_inside_member, has_ended;
    uint64_t bytes_read, bytes_given;
    uint8_t packed[PACKED_BYTES];
};

static bool read_fully(struct unpacker *unpacker, uint8_t *buffer, size_t capacity, size_t *count)
{
    const struct input *input = unpacker->input;

    for (*count = 0; *count < capacity && !unpacker->has_ended;) {
        const ssize_t more = read(input->fd, buffer + *count, capacity - *count);
        if (more < 0 && errno == EINTR)
            continue;
        if (more < 0)
            return lbi_diag_io(unpacker->ctx, input->name, "read", errno);
        unpacker->has_ended = more == 0;
        *count += (size_t)more;
    }
    unpacker->bytes_read += *count;
    if (input->is_whole_file && input->reporter->is_terminal)
        report_progress(input->reporter, input->name, unpacker->bytes_read,
                        (uint64_t)input->status.st_size);
    return true;
}

static bool refill(struct unpacker *unpacker)
{
    size_t count = 0;

    if (!read_fully(unpacker, unpacker->packed, sizeof unpacker->packed, &count))
        return false;
    unpacker->stream.next_in = unpacker->packed;
    unpacker->stream.avail_in = (uInt)count;
    return true;
}

static bool start(struct unpacker *unpacker)
{
    if (!refill(unpacker))
        return false;
    if (!slice_starts(slice_make(unpacker->packed, unpacker->stream.avail_in), "\x1F\x8B"))
        return true;
    unpacker->is_gzip = inflateInit2(&unpacker->stream, MAX_WBITS + ONLY_GZIP) == Z_OK;
    return unpacker->is_gzip || lbi_diag_no_memory(unpacker->ctx);
}

struct unpacker *unpacker_new(struct lb_ctx *ctx, struct input *input)
{
    struct unpacker *unpacker = lbi_ctx_allocate(ctx, 1, sizeof *unpacker);

    if (!unpacker)
        return NULL;
    unpacker->ctx = ctx;
    unpacker->input = input;
    if (start(unpacker))
        return unpacker;
    unpacker_free(unpacker);
    return NULL;
}

void unpacker_free(struct unpacker *unpacker)
{
    if (unpacker && unpacker->is_gzip)
        inflateEnd(&unpacker->stream);
    free(unpacker);
}

bool unpacker_is_gzip(const struct unpacker *unpacker)
{
    return unpacker->is_gzip;
}

static bool read_plain(struct unpacker *unpacker, uint8_t *buffer, size_t capacity, size_t *count)
{
    z_stream *stream = &unpacker->stream;
    const size_t held = smaller(stream->avail_in, capacity);

    memcpy(buffer, stream->next_in, held);
    stream->next_in += held;
    stream->avail_in -= (uInt)held;
    if (!read_fully(unpacker, buffer + held, capacity - held, count))
        return false;
    *count += held;
    return true;
}

static bool fail_to_unpack(struct unpacker *unpacker, const char *fault)
{
    const struct lb_location file = {.file = unpacker->input->name};

    return diag_fail(unpacker->ctx, DIAG_MALFORMED, file,
                     "the gzip data is %s; %" PRIu64 " bytes were unpacked", fault,
                     unpacker->bytes_given);
}

/* Files that were joined are one member each. */
static bool inflate_some(struct unpacker *unpacker)
{
    z_stream *stream = &unpacker->stream;
    const uInt room = stream->avail_out;
    const bool starts_member = !unpacker->is_inside_member;
    const int code = inflate(stream, Z_NO_FLUSH);

    unpacker->bytes_given += room - stream->avail_out;
    unpacker->is_inside_member = code != Z_STREAM_END;
    if (code == Z_OK || (code == Z_STREAM_END && inflateReset(stream) == Z_OK))
        return true;
    if (code == Z_MEM_ERROR)
        return lbi_diag_no_memory(unpacker->ctx);
    if (code == Z_BUF_ERROR)
        return fail_to_unpack(unpacker, "cut short");
    if (starts_member && stream->total_in <= 2)
        return fail_to_unpack(unpacker, "followed by data that is not gzip");
    return fail_to_unpack(unpacker, "damaged");
}

bool unpacker_read(struct unpacker *unpacker, uint8_t *buffer, size_t capacity, size_t *count)
{
    z_stream *stream = &unpacker->stream;

    if (!unpacker->is_gzip)
        return read_plain(unpacker, buffer, capacity, count);
    stream->next_out = buffer;
    stream->avail_out = (uInt)capacity;
    while (stream->avail_out > 0) {
        if (stream->avail_in == 0 && !refill(unpacker))
            return false;
        if (stream->avail_in == 0 && !unpacker->is_inside_member)
            break;
        if (!inflate_some(unpacker))
            return false;
    }
    *count = capacity - stream->avail_out;
    return true;
}
