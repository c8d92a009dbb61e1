/* A file is written under a temporary name beside it, and renamed into place once it is complete,
 * so no reader ever sees a part of it. Nothing is opened before the first write. An edit in place
 * waits longer still, for the first changed byte, and then copies what came before from the input.
 *
 * Runs of ours take turns on a file through the input's lock. Other programs know nothing of that
 * lock, so the last step before the rename is to see that the file is still the one that was read.
 */
#include "programs/cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/attributes.h"
#include "programs/cli/files.h"
#include "programs/cli/signals.h"

bool output_is_descriptor(const char *path)
{
    return strcmp(path, "-") == 0 || path_names_descriptor(path);
}

bool output_is_stdout(const char *path)
{
    struct stat named;
    struct stat ours;

    if (strcmp(path, "-") == 0)
        return true;
    if (!path_names_descriptor(path))
        return false;
    return stat(path, &named) == 0 && fstat(STDOUT_FILENO, &ours) == 0 && same_file(&named, &ours);
}

/* The static functions that return an int give 0 or an errno value. */

/* As any new file, but executable if its source is. */
static int set_new_mode(const struct output *output)
{
    const struct input *source = output->source;
    const mode_t mask = umask(0);
    mode_t mode = output->is_executable ? 0777 : 0666;

    umask(mask);
    if (source && source->is_whole_file)
        mode |= source->status.st_mode & 0111;
    return fchmod(output->writer.fd, mode & ~mask) == 0 ? 0 : errno;
}

static const char *name_of(const struct output *output)
{
    return strcmp(output->path, "-") == 0 ? "<stdout>" : output->path;
}

/* For a failure to make or rename the temporary file, which the directory decides. */
static void blame_directory(const struct output *output, int error)
{
    const int length = (int)(path_last_name(output->target) - output->target);

    if (error != EACCES && error != EPERM && error != ENOENT)
        return;
    report_set_io_cause(output->reporter, "io", name_of(output),
                        "cannot write in the directory '%.*s%s': %s", length, output->target,
                        length == 0 ? "./" : "", strerror(error));
}

static int open_temporary(struct output *output)
{
    sigset_t saved;
    int error = 0;

    output->target = path_follow_links(output->path);
    if (!output->target)
        return errno;
    char *path = path_beside(output->target, ".launchbounds-XXXXXX");
    signals_hold(&saved);
    output->writer.fd = mkstemp(path);
    if (output->writer.fd >= 0) {
        output->is_open = true;
        output->temporary = path;
        signals_remove_on_exit(path);
    } else {
        error = errno;
        blame_directory(output, error);
        free(path);
    }
    signals_release(&saved);
    return error;
}

/* For a source of less than a unit, gathering would only cost a copy. */
static void start_units(struct output *output)
{
    const struct stat *source = output->source ? &output->source->status : NULL;

    if (!source || !S_ISREG(source->st_mode) || source->st_size >= WRITE_UNIT)
        unit_writer_start(&output->writer);
}

/* `old` is NULL if there is no such file yet. */
static int open_replacement(struct output *output, const struct stat *old)
{
    const int error = open_temporary(output);

    if (error != 0)
        return error;
    start_units(output);
    if (!old)
        return set_new_mode(output);
    return attributes_copy(output->target, old, output->writer.fd);
}

/* A pipe, a device or an open descriptor cannot be replaced, and is written to. */
static int open_stream(struct output *output)
{
    struct stat status;

    if (output_is_stdout(output->path))
        output->writer.fd = dup(STDOUT_FILENO);
    else
        output->writer.fd = open(output->path, O_WRONLY | O_APPEND | O_NOCTTY);
    if (output->writer.fd < 0)
        return errno;
    output->is_open = true;
    signals_survive_closed_pipe();
    /* A pipe's reader gets each piece as soon as it is ready. */
    if (fstat(output->writer.fd, &status) == 0 && S_ISREG(status.st_mode))
        start_units(output);
    return 0;
}

static int open_destination(struct output *output)
{
    struct stat old;

    if (output->replaces_source)
        return open_replacement(output, &output->source->status);
    if (output_is_descriptor(output->path))
        return open_stream(output);
    if (stat(output->path, &old) != 0)
        return open_replacement(output, NULL);
    if (S_ISREG(old.st_mode))
        return open_replacement(output, &old);
    return open_stream(output);
}

static int ensure_open(struct output *output)
{
    if (output->is_open || output->open_error != 0)
        return output->open_error;
    output->open_error = open_destination(output);
    if (output->open_error == 0 && output->unchanged > 0)
        output->open_error =
            unit_writer_copy(&output->writer, output->source->fd, 0, output->unchanged);
    return output->open_error;
}

/* Where `span` lies in the mapped source, if it is long enough to be worth copying from file to
 * file, which spares us the page faults. Otherwise -1. */
static off_t offset_to_copy_from(const struct input *source, struct lb_span span)
{
    if (!source || !source->mapping || span.length < (size_t)2 * WRITE_UNIT)
        return -1;
    const uintptr_t distance = (uintptr_t)span.data - (uintptr_t)source->mapping;
    return distance < (uintptr_t)source->status.st_size ? (off_t)distance : -1;
}

static int write_or_copy(struct output *output, const struct lb_span *spans, size_t count)
{
    size_t first_unwritten = 0;

    for (size_t i = 0; i < count; i++) {
        const off_t offset = offset_to_copy_from(output->source, spans[i]);
        if (offset < 0)
            continue;
        int error =
            unit_writer_write(&output->writer, spans + first_unwritten, i - first_unwritten);
        if (error == 0)
            error = unit_writer_copy(&output->writer, output->source->fd, offset, spans[i].length);
        if (error != 0)
            return error;
        first_unwritten = i + 1;
    }
    return unit_writer_write(&output->writer, spans + first_unwritten, count - first_unwritten);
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
    if (error == 0)
        error = write_or_copy(output, spans, count);
    /* Bytes that come from the source fail to be written if it has shrunk. */
    if (error != 0 && output->source)
        input_blame_change(output->source);
    return error;
}

struct lb_output output_for_library(struct output *output)
{
    return (struct lb_output){.size = sizeof(struct lb_output),
                              .name = name_of(output),
                              .write = write_spans,
                              .user = output};
}

static int finish_writing(struct output *output)
{
    int error = ensure_open(output);

    if (error == 0)
        error = unit_writer_flush(&output->writer);
    if (error != 0)
        return error;
    output->is_open = false;
    /* Some file systems only tell of a full disk here. */
    return close(output->writer.fd) == 0 ? 0 : errno;
}

/* Call it with signals held. */
static void forget_temporary(struct output *output)
{
    signals_remove_on_exit(NULL);
    free(output->temporary);
    output->temporary = NULL;
}

/* The change time also moves with the mode and the attributes, and cannot be set back. */
static bool is_as_it_was(const struct stat *now, const struct stat *then)
{
    return same_file(now, then) && now->st_size == then->st_size &&
           same_time(now->st_mtim, then->st_mtim) && same_time(now->st_ctim, then->st_ctim);
}

static int check_target_is_source(const struct output *output)
{
    const char *event = "changed or replaced";
    struct stat now;

    if (lstat(output->target, &now) != 0) {
        if (errno != ENOENT)
            return errno;
        event = "removed";
    } else if (is_as_it_was(&now, &output->source->status)) {
        return 0;
    }
    report_set_io_cause(output->reporter, "io", output->path,
                        "the file was %s during the edit, so the edit is not written", event);
    return ESTALE;
}

static int rename_temporary(struct output *output)
{
    sigset_t saved;
    int error = output->replaces_source ? check_target_is_source(output) : 0;

    if (error != 0)
        return error;
    signals_hold(&saved);
    if (rename(output->temporary, output->target) == 0) {
        forget_temporary(output);
    } else {
        error = errno;
        blame_directory(output, error);
    }
    signals_release(&saved);
    return error;
}

bool output_commit(struct output *output)
{
    int error = finish_writing(output);

    if (error == 0 && output->temporary)
        error = rename_temporary(output);
    if (error == 0)
        return true;
    errno = error;
    return report_errno(output->reporter, name_of(output), "write");
}

void output_close(struct output *output)
{
    /* A failed run has streamed a last line that marks the failure, and that must not be lost. */
    if (output->is_open && !output->temporary)
        unit_writer_flush(&output->writer);
    if (output->is_open)
        close(output->writer.fd);
    if (output->temporary) {
        sigset_t saved;
        signals_hold(&saved);
        unlink(output->temporary);
        forget_temporary(output);
        signals_release(&saved);
    }
    free(output->target);
    unit_writer_free(&output->writer);
}

bool output_save(struct output *output, struct slice text)
{
    const struct lb_span span = {text.data, text.length};
    const int error = write_spans(output, &span, 1, 1);
    bool ok = false;

    if (error == 0) {
        ok = output_commit(output);
    } else {
        errno = error;
        report_io(output->reporter, name_of(output), "write");
    }
    output_close(output);
    return ok;
}
