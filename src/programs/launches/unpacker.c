/* Reads an input's bytes, and unpacks them if they are gzip. zlib's own gzread would pass over
 * whatever follows the gzip data, such as a second trace that was appended as plain text. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "programs/launches/trace.h"

enum { PACKED_BYTES = 32 << 10, ONLY_GZIP = 16 };

struct unpacker {
    struct trace *trace;
    z_stream stream; /* its input is what is left of `packed`, also for plain text */
    bool is_inside_member, has_ended;
    uint64_t bytes_read, bytes_given;
    uint8_t packed[PACKED_BYTES];
};

/* A fault of the file as a whole, wherever its text has got to. */
static struct trace *whole_file(const struct unpacker *unpacker)
{
    unpacker->trace->place = (struct lb_location){.file = unpacker->trace->input.name};
    return unpacker->trace;
}

static bool read_bytes(struct unpacker *unpacker, uint8_t *buffer, size_t capacity, size_t *count)
{
    const struct input *input = &unpacker->trace->input;

    for (*count = 0; *count < capacity && !unpacker->has_ended;) {
        const ssize_t more = read(input->fd, buffer + *count, capacity - *count);
        if (more < 0 && errno == EINTR)
            continue;
        if (more < 0)
            return trace_fail(whole_file(unpacker), "io", "cannot read: %s", strerror(errno));
        unpacker->has_ended = more == 0;
        *count += (size_t)more;
    }
    unpacker->bytes_read += *count;
    if (input->is_whole_file)
        report_progress(input->reporter, input->name, unpacker->bytes_read,
                        (uint64_t)input->status.st_size);
    return true;
}

static bool refill(struct unpacker *unpacker)
{
    size_t count = 0;

    if (!read_bytes(unpacker, unpacker->packed, sizeof unpacker->packed, &count))
        return false;
    unpacker->stream.next_in = unpacker->packed;
    unpacker->stream.avail_in = (uInt)count;
    return true;
}

bool trace_start_reading(struct trace *trace)
{
    struct unpacker *unpacker = allocate(1, sizeof *unpacker);

    unpacker->trace = trace;
    trace->unpacker = unpacker;
    if (!refill(unpacker))
        return false;
    trace->is_gzip =
        slice_starts(slice_make(unpacker->packed, unpacker->stream.avail_in), "\x1F\x8B");
    if (trace->is_gzip && inflateInit2(&unpacker->stream, MAX_WBITS + ONLY_GZIP) != Z_OK)
        out_of_memory();
    return trace_read_chunk(trace);
}

void trace_end_reading(struct trace *trace)
{
    if (trace->is_gzip)
        inflateEnd(&trace->unpacker->stream);
    free(trace->unpacker);
}

static bool read_plain(struct unpacker *unpacker, uint8_t *buffer, size_t capacity, size_t *count)
{
    z_stream *stream = &unpacker->stream;
    const size_t held = smaller(stream->avail_in, capacity);

    memcpy(buffer, stream->next_in, held);
    stream->next_in += held;
    stream->avail_in -= (uInt)held;
    if (!read_bytes(unpacker, buffer + held, capacity - held, count))
        return false;
    *count += held;
    return true;
}

static bool fail_to_unpack(struct unpacker *unpacker, const char *fault)
{
    return trace_fail(whole_file(unpacker), "malformed",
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
        out_of_memory();
    if (code == Z_BUF_ERROR)
        return fail_to_unpack(unpacker, "cut short");
    if (starts_member && stream->total_in <= 2)
        return fail_to_unpack(unpacker, "followed by data that is not gzip");
    return fail_to_unpack(unpacker, "damaged");
}

static bool read_gzip(struct unpacker *unpacker, uint8_t *buffer, size_t capacity, size_t *count)
{
    z_stream *stream = &unpacker->stream;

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

bool trace_read_chunk(struct trace *trace)
{
    trace->chunk = slice_make(trace->buffer, 0);
    return (trace->is_gzip ? read_gzip : read_plain)(trace->unpacker, trace->buffer,
                                                     sizeof trace->buffer, &trace->chunk.length);
}
