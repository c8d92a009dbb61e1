/* Gives a new file the owner, mode, ACL and extended attributes of the one that it replaces. */
#ifndef LB_PROGRAMS_CLI_ATTRIBUTES_H
#define LB_PROGRAMS_CLI_ATTRIBUTES_H

#include <sys/stat.h>

/* `fd` is the new file, fresh from mkstemp. Returns 0 or an errno value. */
int attributes_copy(const char *old_path, const struct stat *old, int fd);

#endif
