#include "programs/cli/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "programs/cli/signals.h"

enum { LONGEST_PATH = 4096 };

/* Each is opened the wrong way round, so that using it still fails. */
bool reserve_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) != fd)
            return false;
    return true;
}

int write_fully(int fd, const struct lb_span *spans, size_t count)
{
    /* Some systems refuse more than 2 GiB in one call. */
    const size_t most_bytes = (size_t)1 << 30;
    size_t done = 0; /* of spans[0] */

    while (count > 0) {
        struct iovec parts[256];
        size_t used = 0;
        for (size_t room = most_bytes; used < count && used < COUNT_OF(parts) && room > 0;
             room -= parts[used++].iov_len) {
            const size_t skipped = used == 0 ? done : 0;
            const size_t length = spans[used].length - skipped;
            parts[used] =
                (struct iovec){(char *)spans[used].data + skipped, length < room ? length : room};
        }
        const ssize_t written = writev(fd, parts, (int)used);
        if (written < 0 && errno != EINTR)
            return errno;
        for (done += written > 0 ? (size_t)written : 0; count > 0 && done >= spans->length; count--)
            done -= spans++->length;
    }
    return 0;
}

int scratch_file(struct reporter *reporter)
{
    const char *chosen = getenv("TMPDIR");
    const char *directory = chosen && chosen[0] ? chosen : "/tmp";
    char *path = string_printf("%s/launchbounds-XXXXXX", directory);
    sigset_t saved;

    signals_hold(&saved);
    const int made = path ? mkstemp(path) : -1;
    /* Above the descriptors that a child is given, so that setting those up cannot close it. */
    const int fd = made >= 0 ? fcntl(made, F_DUPFD_CLOEXEC, 10) : -1;
    if (fd < 0)
        report_errno(reporter, directory, "create a temporary file");
    if (made >= 0) {
        unlink(path);
        close(made);
    }
    signals_release(&saved);
    free(path);
    return fd;
}

FILE *reread(int fd)
{
    const int copy = dup(fd);
    FILE *stream = copy >= 0 && lseek(copy, 0, SEEK_SET) == 0 ? fdopen(copy, "r") : NULL;

    if (!stream && copy >= 0)
        close(copy);
    return stream;
}

bool path_names_descriptor(const char *path)
{
    return strncmp(path, "/dev/std", 8) == 0 || strncmp(path, "/dev/fd/", 8) == 0 ||
           strncmp(path, "/proc/self/fd/", 14) == 0;
}

char *path_beside(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    return string_printf("%.*s%s", slash && name[0] != '/' ? (int)(slash - path + 1) : 0, path,
                         name);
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
    char *current = strdup(path);
    struct stat status;

    for (size_t links = 0; current && lstat(current, &status) == 0 && S_ISLNK(status.st_mode);
         links++) {
        char *next = links < MOST_LINKS ? path_read_link(current) : NULL;
        const int error = links < MOST_LINKS ? errno : ELOOP;
        free(current);
        current = next;
        errno = error;
    }
    return current;
}
