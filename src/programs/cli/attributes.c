#include "programs/cli/attributes.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef __linux__
#include <linux/limits.h>
#include <sys/xattr.h>
#endif

#include "programs/cli/memory.h"

/* The functions here return 0 or an errno value. */

#ifdef __linux__

/* Linux keeps a file's ACL as this extended attribute. */
#define ACL_NAME "system.posix_acl_access"

struct attribute_buffers {
    char names[XATTR_LIST_MAX];
    char value[XATTR_SIZE_MAX];
};

static int copy_attribute(const char *old_path, int fd, const char *name,
                          struct attribute_buffers *buffers)
{
    const ssize_t length = getxattr(old_path, name, buffers->value, sizeof buffers->value);

    if (length < 0)
        return errno == ENODATA || errno == ENOTSUP ? 0 : errno;
    return fsetxattr(fd, name, buffers->value, (size_t)length, 0) == 0 ? 0 : errno;
}

/* These vouch for the old content, and would be false of the new. */
static bool belongs_to_content(struct slice name)
{
    return slice_is(name, "security.capability") || slice_is(name, "security.ima") ||
           slice_is(name, "security.evm");
}

static int copy_listed(const char *old_path, int fd, struct attribute_buffers *buffers)
{
    const ssize_t length = listxattr(old_path, buffers->names, sizeof buffers->names);

    if (length < 0)
        return errno;
    for (const char *name = buffers->names; name < buffers->names + length;
         name += strlen(name) + 1) {
        if (strcmp(name, ACL_NAME) == 0 || belongs_to_content(slice_of(name)))
            continue;
        const int error = copy_attribute(old_path, fd, name, buffers);
        /* A security label that is not ours to set is left as the system gave it. */
        const bool is_reserved = error == EPERM || error == EACCES || error == ENOTSUP;
        if (error != 0 && !is_reserved)
            return error;
    }
    /* Last, since it may take away the right to set the others. */
    return copy_attribute(old_path, fd, ACL_NAME, buffers);
}

static int copy_extended_attributes(const char *old_path, int fd)
{
    /* The directory's default ACL may have given the new file one that the old file lacks. */
    fremovexattr(fd, ACL_NAME);
    if (listxattr(old_path, NULL, 0) <= 0)
        return 0;
    struct attribute_buffers *buffers = must(malloc(sizeof *buffers));
    const int error = copy_listed(old_path, fd, buffers);
    free(buffers);
    return error;
}

#else

static int copy_extended_attributes(const char *old_path, int fd)
{
    (void)old_path, (void)fd;
    return 0;
}

#endif

int attributes_copy(const char *old_path, const struct stat *old, int fd)
{
    mode_t mode = old->st_mode & 07777;

    /* Only root can give a file away, but anyone may keep a group that they are in. */
    if (fchown(fd, old->st_uid, old->st_gid) != 0) {
        mode &= ~(mode_t)S_ISUID;
        if (fchown(fd, (uid_t)-1, old->st_gid) != 0)
            mode &= ~(mode_t)S_ISGID;
    }
    const int error = copy_extended_attributes(old_path, fd);
    if (error != 0)
        return error;
    return fchmod(fd, mode) == 0 ? 0 : errno;
}
