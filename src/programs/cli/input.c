#include "programs/cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/limit.h"
#include "base/stream.h"
#include "base/text.h"
#include "programs/cli/files.h"
#include "programs/cli/memory.h"
#include "programs/cli/signals.h"

#define CHANGED_MESSAGE "the file changed while it was being read; run again"

static bool describe(struct input *input)
{
    if (input->fd < 0 || fstat(input->fd, &input->status) != 0)
        return report_errno(input->reporter, input->name, "open");
    input->is_whole_file = S_ISREG(input->status.st_mode) && lseek(input->fd, 0, SEEK_CUR) == 0;
    return true;
}

/* Waits for the lock. A record lock also works over NFS, but needs a file that may be written.
 * Where no lock can be had, the slower of two runs fails when it finds the file replaced. */
static int open_and_lock(const char *path)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);

    if (fd >= 0) {
        fcntl(fd, F_SETLKW, &(struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET});
        return fd;
    }
    fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        flock(fd, LOCK_EX);
    return fd;
}

static bool was_replaced(const char *path, int fd)
{
    struct stat named;
    struct stat opened;
    return fstat(fd, &opened) == 0 && stat(path, &named) == 0 && !same_file(&opened, &named);
}

/* A run that held the lock may have replaced the file, and the lock is then on the old one. */
static int open_exclusive(const char *path)
{
    struct stat named;

    while (stat(path, &named) == 0 && S_ISREG(named.st_mode)) {
        const int fd = open_and_lock(path);
        if (fd < 0 || !was_replaced(path, fd))
            return fd;
        close(fd);
    }
    /* The caller will refuse a pipe, so do not wait for its writer. */
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool input_open(struct input *input, struct reporter *reporter, const char *path, bool exclusive)
{
    *input = (struct input){.name = path, .reporter = reporter};
    if (strcmp(path, "-") == 0) {
        input->name = "<stdin>";
        input->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
    } else if (exclusive) {
        input->fd = open_exclusive(path);
    } else {
        input->fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    return describe(input);
}

/* Takes over `fd` in place of its own, and reads it from its start. */
static bool adopt(struct input *input, int fd)
{
    input_close(input);
    *input = (struct input){.name = input->name, .reporter = input->reporter, .fd = fd};
    lseek(fd, 0, SEEK_SET);
    return describe(input);
}

void input_close(struct input *input)
{
    if (input->mapping) {
        signals_watch_mapping(NULL, 0, NULL, NULL);
        munmap(input->mapping, (size_t)input->status.st_size);
    }
    close_if_open(input->fd);
    input->mapping = NULL;
    input->fd = -1;
}

/* A rename or removal is no change: the open file keeps its content. */
static bool has_changed(const struct input *input)
{
    struct stat now;

    if (!S_ISREG(input->status.st_mode) || fstat(input->fd, &now) != 0)
        return false;
    return now.st_size != input->status.st_size || !same_time(now.st_mtim, input->status.st_mtim);
}

enum lb_status input_confirm(const struct input *input, enum lb_status status)
{
    if (status == LB_ERR_IO || !has_changed(input))
        return status;
    report(input->reporter, LB_ERROR, "io", input->name, CHANGED_MESSAGE);
    return LB_ERR_IO;
}

void input_blame_change(const struct input *input)
{
    if (has_changed(input))
        report_set_io_cause(input->reporter, "io", input->name, CHANGED_MESSAGE);
}

static ptrdiff_t read_input(void *user, void *buffer, size_t capacity)
{
    struct input *input = user;
    ssize_t count = 0;

    do
        count = read(input->fd, buffer, capacity);
    while (count < 0 && errno == EINTR);
    if (count < 0)
        return -errno;
    /* The end of a file that has shrunk must not be taken for text that is cut short. */
    if (count == 0 && has_changed(input)) {
        input_blame_change(input);
        return -EIO;
    }
    input->bytes_read += (uint64_t)count;
    if (input->is_kept && !S_ISREG(input->status.st_mode) && input->bytes_read > LIMIT_MEMBER) {
        report_set_io_cause(input->reporter, "limit", input->name,
                            "no end after %" PRIu64 " GiB, which is the limit for a pipe or device",
                            LIMIT_MEMBER >> 30);
        return -EFBIG;
    }
    return count;
}

/* Runs in a signal handler, but the signal comes from our own read of the mapping, never from
 * within malloc or a write to a stream. The library's call cannot be resumed. */
static void end_on_fault(void *user)
{
    const struct input *input = user;
    struct reporter *reporter = input->reporter;

    /* Messages that are being held back would never be shown. */
    reporter->held = NULL;
    input_blame_change(input);
    errno = EIO;
    report_io(reporter, input->name, "read");
    _exit(report_finish(reporter, EXIT_TROUBLE));
}

static int map_input(void *user, const void **data, size_t *length)
{
    struct input *input = user;

    /* Without a mapping, the library goes on to read all of it into memory. */
    input->is_kept = true;
    if (!input->is_whole_file || input->status.st_size <= 0 ||
        (uintmax_t)input->status.st_size > SIZE_MAX)
        return -1;
    *length = (size_t)input->status.st_size;
    if (!input->mapping) {
        void *mapping = mmap(NULL, *length, PROT_READ, MAP_PRIVATE, input->fd, 0);
        if (mapping == MAP_FAILED)
            return -1;
        input->mapping = mapping;
        signals_watch_mapping(mapping, *length, end_on_fault, input);
    }
    *data = input->mapping;
    return 0;
}

struct lb_input input_for_library(struct input *input)
{
    if (input->is_whole_file)
        lseek(input->fd, 0, SEEK_SET);
    return (struct lb_input){.size = sizeof(struct lb_input),
                             .name = input->name,
                             .read = read_input,
                             .map = map_input,
                             .user = input};
}

enum lb_status
input_use_whole(struct input *input, size_t limit,
                enum lb_status (*use)(void *user, const char *name, struct slice bytes), void *user)
{
    const struct lb_input from = input_for_library(input);
    struct lb_ctx *read_errors = base_context_new(report_diag, input->reporter);
    enum lb_status status = LB_ERR_IO;
    struct stream stream;

    if (lbi_stream_open(&stream, read_errors, &from) && lbi_stream_load(&stream, limit))
        status = use(user, input->name, stream.window);
    lbi_stream_close(&stream);
    free(read_errors);
    return input_confirm(input, status);
}

/* Judged by its start, where text has no NUL. */
static bool is_text_or_bitcode(int fd)
{
    char buffer[4096];
    const ssize_t count = pread(fd, buffer, sizeof buffer, 0);
    const struct slice start = slice_make(buffer, count > 0 ? (size_t)count : 0);

    return is_llvm_bitcode(start) || slice_find(start, 0, '\0') == start.length;
}

static bool copy_to(struct input *input, int fd)
{
    /* Up to here anything is copied, since the library says better what a wrong input is. */
    const uint64_t trusted_bytes = 16 << 20;
    char buffer[64 << 10];

    input->is_kept = true;
    for (;;) {
        const ptrdiff_t count = read_input(input, buffer, sizeof buffer);
        if (count == 0)
            return true;
        if (count < 0) {
            errno = (int)-count;
            return report_errno(input->reporter, input->name, "read");
        }
        errno = write_fully(fd, &(struct lb_span){buffer, (size_t)count}, 1);
        if (errno != 0)
            return report_errno(input->reporter, input->name, "copy to a temporary file");
        if (input->bytes_read > trusted_bytes && !is_text_or_bitcode(fd)) {
            report(input->reporter, LB_ERROR, "wrong-format", input->name,
                   "this is not text: it holds NUL bytes");
            return false;
        }
    }
}

bool input_make_seekable(struct input *input)
{
    if (input->is_whole_file)
        return true;
    const int fd = scratch_file(input->reporter);
    if (fd < 0)
        return false;
    if (!copy_to(input, fd)) {
        close(fd);
        return false;
    }
    return adopt(input, fd);
}
