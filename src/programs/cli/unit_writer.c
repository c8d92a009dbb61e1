#ifdef HAVE_COPY_FILE_RANGE
#define _GNU_SOURCE
#endif
#include "programs/cli/unit_writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"

/* With the waiting bytes, a batch fills one system call. */
enum { BATCH_SPANS = 255 };

void unit_writer_start(struct unit_writer *writer)
{
    writer->waiting = must(malloc(WRITE_UNIT));
}

void unit_writer_free(struct unit_writer *writer)
{
    free(writer->waiting);
}

static void keep_waiting(struct unit_writer *writer, const char *data, size_t length)
{
    memcpy(writer->waiting + writer->waiting_length, data, length);
    writer->waiting_length += length;
}

/* Writes as many whole units as the waiting bytes and the spans fill; the rest waits. */
static int write_batch(struct unit_writer *writer, const struct lb_span *spans, size_t count)
{
    size_t total = writer->waiting_length;
    size_t next = 0;

    for (size_t i = 0; i < count; i++)
        total += spans[i].length;
    if (total >= WRITE_UNIT) {
        struct lb_span parts[BATCH_SPANS + 1];
        size_t wanted = total - total % WRITE_UNIT - writer->waiting_length;

        parts[0] = (struct lb_span){writer->waiting, writer->waiting_length};
        for (; next + 1 < count && spans[next].length < wanted; next++) {
            parts[next + 1] = spans[next];
            wanted -= spans[next].length;
        }
        /* The last unit ends inside this span. */
        const struct lb_span split = spans[next];
        next++;
        parts[next] = (struct lb_span){split.data, wanted};
        writer->waiting_length = 0;
        const int error = write_fully(writer->fd, parts, next + 1);
        if (error != 0)
            return error;
        keep_waiting(writer, (const char *)split.data + wanted, split.length - wanted);
    }
    for (; next < count; next++)
        keep_waiting(writer, spans[next].data, spans[next].length);
    return 0;
}

int unit_writer_write(struct unit_writer *writer, const struct lb_span *spans, size_t count)
{
    if (!writer->waiting)
        return write_fully(writer->fd, spans, count);
    for (size_t done = 0; done < count; done += BATCH_SPANS) {
        const int error =
            write_batch(writer, spans + done, (size_t)smaller(count - done, BATCH_SPANS));
        if (error != 0)
            return error;
    }
    return 0;
}

/* Lets the kernel copy whole units, and returns how many bytes it did. A failure needs no report:
 * the caller goes on by hand, and meets it again if it matters. */
static size_t copy_in_kernel(int from, off_t offset, int to, size_t length)
{
    size_t done = 0;

#ifdef HAVE_COPY_FILE_RANGE
    while (length - done >= WRITE_UNIT) {
        const size_t whole_units = (length - done) / WRITE_UNIT * WRITE_UNIT;
        const ssize_t count = copy_file_range(from, &offset, to, NULL, whole_units, 0);
        if (count <= 0)
            break;
        done += (size_t)count;
    }
#else
    (void)from, (void)offset, (void)to, (void)length;
#endif
    return done;
}

int unit_writer_copy(struct unit_writer *writer, int source, off_t offset, size_t length)
{
    char buffer[WRITE_UNIT];

    while (length > 0) {
        size_t done = 0;
        if (writer->waiting_length == 0)
            done = copy_in_kernel(source, offset, writer->fd, length);
        if (done == 0) {
            /* Filling the waiting unit exactly lets the kernel take over from there. */
            const size_t wanted = (size_t)smaller(length, WRITE_UNIT - writer->waiting_length);
            const ssize_t count = pread(source, buffer, wanted, offset);
            if (count <= 0)
                return count < 0 ? errno : EIO;
            done = (size_t)count;
            const int error = unit_writer_write(writer, &(struct lb_span){buffer, done}, 1);
            if (error != 0)
                return error;
        }
        offset += (off_t)done;
        length -= done;
    }
    return 0;
}

int unit_writer_flush(struct unit_writer *writer)
{
    const struct lb_span span = {writer->waiting, writer->waiting_length};

    if (span.length == 0)
        return 0;
    writer->waiting_length = 0;
    return write_fully(writer->fd, &span, 1);
}
