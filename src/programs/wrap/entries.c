#include "programs/wrap/entries.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/new_string.h"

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

bool gathered_open(struct gathered *gathered)
{
    *gathered = (struct gathered){0};
    gathered->stream = open_memstream(&gathered->data, &gathered->length);
    return gathered->stream != NULL;
}

bool gathered_bytes(struct gathered *gathered, struct slice *bytes)
{
    if (fflush(gathered->stream) != 0 || ferror(gathered->stream) || !gathered->data) {
        errno = ENOMEM;
        return false;
    }
    *bytes = slice_make(gathered->data, gathered->length);
    return true;
}

void gathered_free(struct gathered *gathered)
{
    if (gathered->stream)
        (void)fclose(gathered->stream);
    free(gathered->data);
    *gathered = (struct gathered){0};
}

static bool copy_stream(FILE *from, FILE *to)
{
    char block[16384];

    while (!feof(from) && !ferror(from)) {
        const size_t length = fread(block, 1, sizeof block, from);
        if (fwrite(block, 1, length, to) != length)
            return false;
    }
    return !ferror(from);
}

bool gathered_from_file(struct gathered *gathered, int fd)
{
    struct slice bytes;

    if (!gathered_open(gathered))
        return false;
    FILE *from = reread(fd);
    if (!from)
        return false;
    const bool is_copied = copy_stream(from, gathered->stream);
    (void)fclose(from);
    if (!is_copied)
        return false;
    return gathered_bytes(gathered, &bytes);
}

bool entry_read(int directory, const char *name, FILE *to)
{
    struct stat status;

    if (fstatat(directory, name, &status, 0) != 0)
        return false;
    /* What is read from a pipe is gone for the program that it was meant for. */
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return false;
    }
    const int fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
    FILE *from = fd >= 0 ? fdopen(fd, "r") : NULL;
    if (!from) {
        close_if_open(fd);
        return false;
    }
    const bool ok = copy_stream(from, to);
    (void)fclose(from);
    return ok;
}

static bool is_file_with(int directory, const char *name, struct slice contents)
{
    struct gathered old;
    struct slice bytes;

    if (entry_is_link(directory, name) || !gathered_open(&old))
        return false;
    const bool is_read = entry_read(directory, name, old.stream) && gathered_bytes(&old, &bytes);
    const bool is_same = is_read && slice_equal(bytes, contents);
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
