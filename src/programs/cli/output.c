#ifdef HAVE_COPY_FILE_RANGE
#define _GNU_SOURCE
#endif
#include "programs/cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/signals.h"

/* The kernel caches a file in large pieces only if writes start and end on their boundaries.
 * That is worth more than the copy of each write's remainder. */
enum { WRITE_UNIT = 64 << 10, MOST_SPANS = 255 };

bool output_is_stdout(const char *path)
{
    struct stat named;
    struct stat ours;
    return strcmp(path, "-") == 0 || (path_names_descriptor(path) && stat(path, &named) == 0 &&
                                      fstat(STDOUT_FILENO, &ours) == 0 && same_file(&named, &ours));
}

static mode_t mode_for_new_file(const struct output *output)
{
    const mode_t mask = umask(0);

    umask(mask);
    return (0666 |
            (output->source && output->source->is_whole_file ? output->source->status.st_mode & 0111
                                                             : 0)) &
           ~mask;
}

static int open_temporary(struct output *output, const struct stat *old)
{
    sigset_t saved;

    output->waiting = malloc(WRITE_UNIT);
    output->target = output->waiting ? path_follow_links(output->path) : NULL;
    char *path = output->target ? path_beside(output->target, ".launchbounds-XXXXXX") : NULL;
    if (!path)
        return errno;
    signals_hold(&saved);
    output->fd = mkstemp(path);
    const int error = errno;
    if (output->fd >= 0)
        signals_remove_on_exit(output->temporary = path);
    signals_release(&saved);
    if (output->fd < 0) {
        free(path);
        return error;
    }
    output->is_open = true;
    /* Only root can give a file away, but anyone may keep a group that they are in. */
    mode_t mode = old ? old->st_mode & 07777 : mode_for_new_file(output);
    if (old && fchown(output->fd, old->st_uid, old->st_gid) != 0)
        mode &= fchown(output->fd, (uid_t)-1, old->st_gid) == 0 ? 03777 : 01777;
    return fchmod(output->fd, mode) == 0 ? 0 : errno;
}

static int open_destination(struct output *output)
{
    struct stat old;
    const bool exists = stat(output->path, &old) == 0;

    if (output_is_stdout(output->path))
        output->fd = dup(STDOUT_FILENO);
    else if (path_names_descriptor(output->path) || (exists && !S_ISREG(old.st_mode)))
        output->fd = open(output->path, O_WRONLY | O_APPEND | O_NOCTTY);
    else
        return open_temporary(output, exists ? &old : NULL);
    output->is_open = output->fd >= 0;
    if (!output->is_open)
        return errno;
    signals_survive_closed_pipe();
    return 0;
}

static int write_waiting(struct output *output)
{
    const struct lb_span span = {output->waiting, output->waiting_length};

    output->waiting_length = 0;
    return span.length > 0 ? write_fully(output->fd, &span, 1) : 0;
}

static void keep_waiting(struct output *output, const char *data, size_t length)
{
    memcpy(output->waiting + output->waiting_length, data, length);
    output->waiting_length += length;
}

/* Writes as many whole units as the waiting bytes and the spans fill; the rest waits. */
static int write_in_units(struct output *output, const struct lb_span *spans, size_t count)
{
    struct lb_span batch[MOST_SPANS + 1] = {{output->waiting, output->waiting_length}};
    size_t total = output->waiting_length;
    size_t next = 0;
    int error = 0;

    if (!output->temporary)
        return write_fully(output->fd, spans, count);
    for (size_t i = 0; i < count; i++)
        total += spans[i].length;
    if (total >= WRITE_UNIT) {
        size_t wanted = total - total % WRITE_UNIT - output->waiting_length;
        for (; next + 1 < count && spans[next].length < wanted; next++) {
            batch[next + 1] = spans[next];
            wanted -= spans[next].length;
        }
        const struct lb_span split = spans[next++];
        batch[next] = (struct lb_span){split.data, wanted};
        error = write_fully(output->fd, batch, next + 1);
        output->waiting_length = 0;
        keep_waiting(output, (const char *)split.data + wanted, split.length - wanted);
    }
    for (; next < count; next++)
        keep_waiting(output, spans[next].data, spans[next].length);
    return error;
}

/* Lets the kernel copy whole units. Returns how much it did; any failure is met again by the
 * caller. */
static size_t copy_in_kernel(const struct output *output, off_t offset, size_t length)
{
    size_t done = 0;

#ifdef HAVE_COPY_FILE_RANGE
    for (ssize_t count = 1;
         count > 0 && length - done >= WRITE_UNIT && output->waiting_length == 0;) {
        count = copy_file_range(output->source->fd, &offset, output->fd, NULL,
                                (length - done) / WRITE_UNIT * WRITE_UNIT, 0);
        done += count > 0 ? (size_t)count : 0;
    }
#else
    (void)output, (void)offset, (void)length;
#endif
    return done;
}

static int copy_from_source(struct output *output, off_t offset, size_t length)
{
    char buffer[WRITE_UNIT];

    while (length > 0) {
        size_t done = copy_in_kernel(output, offset, length);
        if (done == 0) {
            /* Filling the waiting unit exactly lets the kernel take over from there. */
            const size_t room = sizeof buffer - output->waiting_length;
            const ssize_t count =
                pread(output->source->fd, buffer, length < room ? length : room, offset);
            if (count <= 0)
                return count < 0 ? errno : EIO;
            done = (size_t)count;
            const int error = write_in_units(output, &(struct lb_span){buffer, done}, 1);
            if (error != 0)
                return error;
        }
        offset += (off_t)done;
        length -= done;
    }
    return 0;
}

static int ensure_open(struct output *output)
{
    if (output->is_open || output->open_error != 0)
        return output->open_error;
    output->open_error = open_destination(output);
    if (output->open_error == 0 && output->unchanged > 0)
        output->open_error = copy_from_source(output, 0, output->unchanged);
    return output->open_error;
}

static bool is_long_part_of_source(const struct output *output, struct lb_span span, off_t *offset)
{
    if (!output->source || !output->source->mapping || span.length < (size_t)2 * WRITE_UNIT)
        return false;
    const uintptr_t distance = (uintptr_t)span.data - (uintptr_t)output->source->mapping;
    *offset = (off_t)distance;
    return distance < (uintptr_t)output->source->status.st_size;
}

static int write_spans(void *user, const struct lb_span *spans, size_t count, int changed)
{
    struct output *output = user;

    if (output->only_if_changed && !changed) {
        for (size_t i = 0; i < count; i++)
            output->unchanged += spans[i].length;
        return 0;
    }
    int error = ensure_open(output);
    for (size_t batch = 0; count > 0 && error == 0; spans += batch, count -= batch) {
        off_t offset = 0;
        for (batch = 0; batch < count && batch < MOST_SPANS &&
                        !is_long_part_of_source(output, spans[batch], &offset);)
            batch++;
        error = batch > 0 ? write_in_units(output, spans, batch)
                          : copy_from_source(output, offset, spans[batch++].length);
    }
    return error;
}

static const char *name_of(const struct output *output)
{
    return strcmp(output->path, "-") == 0 ? "<stdout>" : output->path;
}

struct lb_output output_for_library(struct output *output)
{
    return (struct lb_output){.size = sizeof(struct lb_output),
                              .name = name_of(output),
                              .write = write_spans,
                              .user = output};
}

/* Renames the temporary file, or else removes it. Returns 0 or an errno value. */
static int settle_temporary(struct output *output, bool keep)
{
    sigset_t saved;

    if (!output->temporary)
        return 0;
    signals_hold(&saved);
    const int error = keep && rename(output->temporary, output->target) != 0 ? errno : 0;
    if (!keep || error != 0)
        unlink(output->temporary);
    signals_remove_on_exit(NULL);
    signals_release(&saved);
    free(output->temporary);
    output->temporary = NULL;
    return error;
}

bool output_commit(struct output *output, struct reporter *reporter)
{
    int error = ensure_open(output);

    error = error != 0 ? error : write_waiting(output);
    /* Some file systems only tell of a full disk here. */
    if (output->is_open && close(output->fd) != 0 && error == 0)
        error = errno;
    output->is_open = false;
    errno = error != 0 ? error : settle_temporary(output, true);
    return errno == 0 || report_errno(reporter, name_of(output), "write");
}

void output_close(struct output *output)
{
    if (output->is_open)
        close(output->fd);
    settle_temporary(output, false);
    free(output->target);
    free(output->waiting);
}
