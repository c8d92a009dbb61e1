#ifdef HAVE_COPY_FILE_RANGE
#define _GNU_SOURCE
#endif
#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/files.h"
#include "cli/signals.h"

/* Shorter spans of the input are cheaper to write than to hand to the kernel by offset. */
enum { SHORTEST_FILE_COPY = 128 << 10 };

/* A name for a descriptor that is already open, even if a regular file stands behind it. */
static bool names_descriptor(const char *path)
{
    return strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0 ||
           strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/self/fd/", 14) == 0;
}

bool output_is_stdout(const char *path)
{
    struct stat named;
    struct stat ours;
    return strcmp(path, "-") == 0 || (names_descriptor(path) && stat(path, &named) == 0 &&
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

    output->target = path_follow_links(output->path);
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
    else if (names_descriptor(output->path) || (exists && !S_ISREG(old.st_mode)))
        output->fd = open(output->path, O_WRONLY | O_APPEND | O_NOCTTY);
    else
        return open_temporary(output, exists ? &old : NULL);
    output->is_open = output->fd >= 0;
    if (!output->is_open)
        return errno;
    signals_survive_closed_pipe();
    return 0;
}

static int copy_from_source(const struct output *output, off_t offset, size_t length)
{
    char buffer[1 << 16];

#ifdef HAVE_COPY_FILE_RANGE
    /* Any failure here is met again, and reported, below. */
    for (ssize_t count = 0;
         length > 0 &&
         (count = copy_file_range(output->source->fd, &offset, output->fd, NULL, length, 0)) > 0;)
        length -= (size_t)count;
#endif
    while (length > 0) {
        const ssize_t count = pread(output->source->fd, buffer,
                                    length < sizeof buffer ? length : sizeof buffer, offset);
        if (count <= 0)
            return count < 0 ? errno : EIO;
        const int error = write_fully(output->fd, &(struct lb_span){buffer, (size_t)count}, 1);
        if (error != 0)
            return error;
        offset += count;
        length -= (size_t)count;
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
    if (!output->source || !output->source->mapping || span.length < SHORTEST_FILE_COPY)
        return false;
    const uintptr_t distance = (uintptr_t)span.data - (uintptr_t)output->source->mapping;
    *offset = (off_t)distance;
    return distance < (uintptr_t)output->source->status.st_size;
}

static int write_spans(void *user, const struct lb_span *spans, size_t count, int changed)
{
    struct output *output = user;
    size_t first = 0;

    if (output->only_if_changed && !changed) {
        for (size_t i = 0; i < count; i++)
            output->unchanged += spans[i].length;
        return 0;
    }
    int error = ensure_open(output);
    for (size_t i = 0; i < count && error == 0; i++) {
        off_t offset = 0;
        if (!is_long_part_of_source(output, spans[i], &offset))
            continue;
        error = write_fully(output->fd, spans + first, i - first);
        error = error != 0 ? error : copy_from_source(output, offset, spans[i].length);
        first = i + 1;
    }
    return error != 0 ? error : write_fully(output->fd, spans + first, count - first);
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
}
