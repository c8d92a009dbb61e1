#include "programs/wrap/entries.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/new_string.h"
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

bool entry_is_link(int directory, const char *name)
{
    struct stat status;
    return fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode);
}

void entry_remove_link(int directory, const char *name)
{
    if (entry_is_link(directory, name))
        unlinkat(directory, name, 0);
}

bool path_is_regular_file(const char *path)
{
    struct stat status;

    if (output_is_descriptor(path))
        return false;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

void remove_failed_output(const char *path)
{
    if (path && path_is_regular_file(path) && access(path, W_OK) == 0)
        unlink(path);
}

bool entry_read(int directory, const char *name, struct gathered *contents)
{
    struct stat status;

    *contents = (struct gathered){0};
    if (fstatat(directory, name, &status, 0) != 0)
        return false;
    /* What is read from a pipe is gone for the program that it was meant for. */
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return false;
    }
    const int fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool ok = gathered_from_file(contents, fd);
    close(fd);
    return ok;
}

static bool is_file_with(int directory, const char *name, struct slice contents)
{
    struct gathered old;
    bool is_same = false;

    if (entry_is_link(directory, name))
        return false;
    if (entry_read(directory, name, &old))
        is_same = slice_equal(gathered_slice(&old), contents);
    gathered_free(&old);
    return is_same;
}

/* Returns 0 or an errno value. */
static int write_new_file(int directory, const char *name, struct slice contents, mode_t mode)
{
    const int fd =
        openat(directory, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode);

    if (fd < 0)
        return errno;
    const int error = write_fully(fd, &(struct lb_span){contents.data, contents.length}, 1);
    if (close(fd) != 0 && error == 0)
        return errno;
    return error;
}

bool entry_write(int directory, const char *name, struct slice contents, mode_t mode)
{
    if (is_file_with(directory, name, contents))
        return true;
    char *temporary = string_printf("%s.launchbounds-%ld", name, (long)getpid());
    if (!temporary)
        return false;
    int error = write_new_file(directory, temporary, contents, mode);
    if (error == 0 && renameat(directory, temporary, directory, name) != 0)
        error = errno;
    if (error != 0)
        unlinkat(directory, temporary, 0);
    free(temporary);
    errno = error;
    return error == 0;
}

char *path_absolute(const char *path)
{
    if (path[0] == '/')
        return strdup(path);
    char *here = realpath(".", NULL);
    if (!here)
        return NULL;
    char *result = string_printf("%s/%s", here, path);
    free(here);
    return result;
}
