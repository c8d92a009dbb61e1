#include "programs/cli/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "programs/cli/signals.h"

enum { LONGEST_PATH = 4096, MOST_WRITE_PARTS = 256, FIRST_SCRATCH_DESCRIPTOR = 10 };

/* Each is opened the wrong way round, so that using it still fails. */
bool reserve_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) >= 0)
            continue;
        if (open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) != fd)
            return false;
    }
    return true;
}

void close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

/* One system call, which leaves out the first `skipped` bytes and may write less than it could. */
static ssize_t write_some(int fd, const struct lb_span *spans, size_t count, size_t skipped)
{
    struct iovec parts[MOST_WRITE_PARTS];
    size_t allowed = (size_t)1 << 30; /* some systems refuse more than 2 GiB in one call */
    size_t used = 0;

    for (; used < count && used < COUNT_OF(parts) && allowed > 0; used++) {
        const size_t length = (size_t)smaller(spans[used].length - skipped, allowed);
        parts[used] = (struct iovec){(char *)spans[used].data + skipped, length};
        allowed -= length;
        skipped = 0;
    }
    return writev(fd, parts, (int)used);
}

int write_fully(int fd, const struct lb_span *spans, size_t count)
{
    size_t done = 0; /* of spans[0] */

    while (count > 0) {
        const ssize_t written = write_some(fd, spans, count, done);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return errno;
        done += (size_t)written;
        while (count > 0 && done >= spans->length) {
            done -= spans->length;
            spans++;
            count--;
        }
    }
    return 0;
}

static int write_to_descriptor(void *fd, const struct lb_span *spans, size_t count, int changed)
{
    (void)changed;
    return write_fully(*(int *)fd, spans, count);
}

struct lb_output scratch_output(int *fd)
{
    return (struct lb_output){.size = sizeof(struct lb_output),
                              .name = "<temporary file>",
                              .write = write_to_descriptor,
                              .user = fd};
}

/* Makes a file from a template for mkstemp, and takes its name away. -1 with errno on failure. */
static int open_nameless(char *template)
{
    const int made = mkstemp(template);

    if (made < 0)
        return -1;
    /* Above the descriptors that a child is given, so that setting those up cannot close it. */
    const int fd = fcntl(made, F_DUPFD_CLOEXEC, FIRST_SCRATCH_DESCRIPTOR);
    const int error = errno;
    unlink(template);
    close(made);
    errno = error;
    return fd;
}

const char *temporary_directory(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && chosen[0] ? chosen : "/tmp";
}

int scratch_file(struct reporter *reporter)
{
    const char *directory = temporary_directory();
    char *template = string_printf("%s/launchbounds-XXXXXX", directory);
    sigset_t saved;

    signals_hold(&saved);
    const int fd = open_nameless(template);
    if (fd < 0)
        report_io(reporter, directory, "create a temporary file");
    signals_release(&saved);
    free(template);
    return fd;
}

bool read_fully(int fd, struct buf *out)
{
    enum { CHUNK_BYTES = 64 << 10 };

    for (off_t offset = 0;;) {
        lbi_buf_reserve(out, CHUNK_BYTES);
        const ssize_t count = pread(fd, out->data + out->length, CHUNK_BYTES, offset);
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            return count == 0;
        out->length += (size_t)count;
        offset += count;
    }
}

bool read_regular_file(const char *path, struct buf *out)
{
    struct stat status;

    errno = EINVAL;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const bool ok = fd >= 0 && read_fully(fd, out);
    close_if_open(fd);
    return ok;
}

/* Returns 0 or an errno value. */
static int make_directory(const char *path, mode_t mode)
{
    struct stat status;

    if (mkdir(path, mode) == 0)
        return 0;
    const int error = errno == EEXIST ? ENOTDIR : errno;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) ? 0 : error;
}

bool make_directories(const char *path, mode_t mode)
{
    char *part = string_printf("%s/", path);
    int error = path[0] ? 0 : ENOENT;

    for (char *at = strchr(part + 1, '/'); error == 0 && at; at = strchr(at + 1, '/')) {
        *at = '\0';
        error = make_directory(part, mode);
        *at = '/';
    }
    free(part);
    errno = error;
    return error == 0;
}

bool file_is_object(int fd)
{
    char bytes[8] = "";

    if (pread(fd, bytes, sizeof bytes, 0) != (ssize_t)sizeof bytes)
        return false;
    const struct slice start = slice_make(bytes, sizeof bytes);
    return slice_starts(start, "\177ELF") || slice_is(start, "!<arch>\n");
}

bool path_names_descriptor(const char *path)
{
    const struct slice text = slice_of(path);
    return slice_starts(text, "/dev/std") || slice_starts(text, "/dev/fd/") ||
           slice_starts(text, "/proc/self/fd/");
}

bool path_is_regular_file(const char *path)
{
    struct stat status;

    return strcmp(path, "-") != 0 && !path_names_descriptor(path) && stat(path, &status) == 0 &&
           S_ISREG(status.st_mode);
}

bool path_is_link(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

bool paths_reach_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && same_file(&first, &second);
}

const char *path_last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_join(const char *directory, const char *name)
{
    return string_printf("%s/%s", strcmp(directory, "/") == 0 ? "" : directory, name);
}

char *path_beside(const char *path, const char *name)
{
    if (name[0] == '/')
        return string_copy(name);
    return string_printf("%.*s%s", (int)(path_last_name(path) - path), path, name);
}

char *path_resolve(const char *path)
{
    char *resolved = realpath(path, NULL);

    if (!resolved && errno == ENOMEM)
        out_of_memory();
    return resolved;
}

char *path_absolute(const char *path)
{
    if (path[0] == '/')
        return string_copy(path);
    char *here = path_resolve(".");
    char *whole = here ? path_join(here, path) : NULL;
    free(here);
    return whole;
}

char *path_read_link(const char *path)
{
    char target[LONGEST_PATH + 1];
    const ssize_t length = readlink(path, target, LONGEST_PATH);

    if (length == LONGEST_PATH)
        errno = ENAMETOOLONG;
    if (length < 0 || length == LONGEST_PATH)
        return NULL;
    target[length] = '\0';
    return path_beside(path, target);
}

char *path_follow_links(const char *path)
{
    char *current = string_copy(path);

    for (size_t links = 0; current && path_is_link(current); links++) {
        char *next = NULL;
        int error = ELOOP;
        if (links < MOST_LINKS) {
            next = path_read_link(current);
            error = errno;
        }
        free(current);
        current = next;
        errno = error;
    }
    return current;
}

bool stat_input(const char *path, struct stat *status)
{
    if (strcmp(path, "-") == 0)
        return fstat(STDIN_FILENO, status) == 0;
    return stat(path, status) == 0;
}

static bool are_in_same_directory(const char *a, const char *b)
{
    char *first = path_beside(a, ".");
    char *second = path_beside(b, ".");
    const bool same = paths_reach_same_file(first, second);

    free(first);
    free(second);
    return same;
}

/* Unlike a comparison of files, this holds while another run renames a new file over the name. */
static bool lead_to_same_name(const char *a, const char *b)
{
    char *first = path_follow_links(a);
    char *second = path_follow_links(b);
    const bool same = first && second &&
                      strcmp(path_last_name(first), path_last_name(second)) == 0 &&
                      are_in_same_directory(first, second);

    free(first);
    free(second);
    return same;
}

bool output_path_hits(const char *output, const char *input)
{
    struct stat written;
    struct stat read;

    if (stat(output, &written) == 0) {
        if (!S_ISREG(written.st_mode))
            return false;
        if (stat_input(input, &read) && same_file(&written, &read))
            return true;
    }
    return strcmp(input, "-") != 0 && lead_to_same_name(output, input);
}
