#include "programs/cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "programs/cli/files.h"

static bool describe(struct input *input, struct reporter *reporter)
{
    if (input->fd < 0 || fstat(input->fd, &input->status) != 0)
        return report_errno(reporter, input->name, "open");
    input->is_whole_file = S_ISREG(input->status.st_mode) && lseek(input->fd, 0, SEEK_CUR) == 0;
    return true;
}

/* A run that held the lock may have replaced the file, and the lock is then on the old one.
 * Where no lock can be had the file is still replaced whole, but one of two edits may be lost. */
static int open_locked(const char *path)
{
    struct stat named;
    struct stat opened;

    while (stat(path, &named) == 0 && S_ISREG(named.st_mode)) {
        struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
        const int fd = open(path, O_RDWR | O_CLOEXEC);
        if (fd < 0)
            break;
        if (fcntl(fd, F_SETLKW, &lock) != 0 || fstat(fd, &opened) != 0 || stat(path, &named) != 0 ||
            same_file(&opened, &named))
            return fd;
        close(fd);
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool input_open(struct input *input, struct reporter *reporter, const char *path, bool exclusive)
{
    *input = (struct input){.name = path};
    if (strcmp(path, "-") == 0) {
        input->name = "<stdin>";
        input->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
    } else {
        input->fd = exclusive ? open_locked(path) : open(path, O_RDONLY | O_CLOEXEC);
    }
    return describe(input, reporter);
}

bool input_adopt(struct input *input, struct reporter *reporter, const char *name, int fd)
{
    input_close(input);
    *input = (struct input){.name = name, .fd = fd};
    lseek(fd, 0, SEEK_SET);
    return describe(input, reporter);
}

void input_close(struct input *input)
{
    if (input->mapping)
        munmap(input->mapping, (size_t)input->status.st_size);
    if (input->fd >= 0)
        close(input->fd);
    input->mapping = NULL;
    input->fd = -1;
}

static ptrdiff_t read_input(void *user, void *buffer, size_t capacity)
{
    const struct input *input = user;
    ssize_t count = 0;

    do
        count = read(input->fd, buffer, capacity);
    while (count < 0 && errno == EINTR);
    return count < 0 ? -errno : count;
}

static int map_input(void *user, const void **data, size_t *length)
{
    struct input *input = user;

    if (!input->is_whole_file || input->status.st_size <= 0 ||
        (uintmax_t)input->status.st_size > SIZE_MAX)
        return -1;
    *length = (size_t)input->status.st_size;
    void *mapping =
        input->mapping ? input->mapping : mmap(NULL, *length, PROT_READ, MAP_PRIVATE, input->fd, 0);
    if (mapping == MAP_FAILED)
        return -1;
    *data = input->mapping = mapping;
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

static bool copy_to(struct input *input, struct reporter *reporter, int fd)
{
    char buffer[64 << 10];

    for (;;) {
        const ptrdiff_t count = read_input(input, buffer, sizeof buffer);
        if (count == 0)
            return true;
        if (count < 0)
            return report_errno(reporter, input->name, "read");
        errno = write_fully(fd, &(struct lb_span){buffer, (size_t)count}, 1);
        if (errno != 0)
            return report_errno(reporter, input->name, "copy to a temporary file");
    }
}

bool input_make_seekable(struct input *input, struct reporter *reporter)
{
    if (input->is_whole_file)
        return true;
    const int fd = scratch_file(reporter);
    if (fd < 0)
        return false;
    if (!copy_to(input, reporter, fd)) {
        close(fd);
        return false;
    }
    return input_adopt(input, reporter, input->name, fd);
}
