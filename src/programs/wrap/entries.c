#include "programs/wrap/entries.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/memory.h"
#include "programs/cli/output.h"

static bool is_dot(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
}

const char *entry_next(DIR *listing)
{
    const struct dirent *entry = readdir(listing);

    while (entry && is_dot(entry))
        entry = readdir(listing);
    return entry ? entry->d_name : NULL;
}

bool directory_is_empty(const char *path)
{
    DIR *listing = opendir(path);

    if (!listing)
        return false;
    const bool is_empty = entry_next(listing) == NULL;
    closedir(listing);
    return is_empty;
}

void remove_failed_output(const char *path)
{
    if (path && path_is_regular_file(path) && access(path, W_OK) == 0)
        unlink(path);
}

bool entry_read(const char *path, struct gathered *contents)
{
    struct stat status;

    *contents = (struct gathered){0};
    if (stat(path, &status) != 0)
        return false;
    /* What is read from a pipe is gone for the program that it was meant for. */
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return false;
    }
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool ok = gathered_from_file(contents, fd);
    close(fd);
    return ok;
}

bool entry_is_file_with(const char *path, struct slice contents)
{
    struct gathered old;
    bool is_same = false;

    if (path_is_link(path))
        return false;
    if (entry_read(path, &old))
        is_same = slice_equal(gathered_slice(&old), contents);
    gathered_free(&old);
    return is_same;
}

/* Returns 0 or an errno value. */
static int write_new_file(const char *path, struct slice contents, mode_t mode)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode);

    if (fd < 0)
        return errno;
    const int error = write_fully(fd, &(struct lb_span){contents.data, contents.length}, 1);
    if (close(fd) != 0 && error == 0)
        return errno;
    return error;
}

bool entry_write(const char *path, struct slice contents, mode_t mode)
{
    if (entry_is_file_with(path, contents))
        return true;
    char *temporary = string_printf("%s.launchbounds-%ld", path, (long)getpid());
    if (!temporary)
        return false;
    int error = write_new_file(temporary, contents, mode);
    if (error == 0 && rename(temporary, path) != 0)
        error = errno;
    if (error != 0)
        unlink(temporary);
    free(temporary);
    errno = error;
    return error == 0;
}
