/* The files that a directory on the command line stands for. */
#ifndef LB_PROGRAMS_CLI_DIRECTORY_H
#define LB_PROGRAMS_CLI_DIRECTORY_H

#include "base/arena.h"
#include "programs/cli/report.h"
#include "programs/cli/words.h"

/* In a toolkit from `wrap`; see wrap/stand_in.h. */
#define SETTINGS_DIRECTORY "launchbounds"

struct directory {
    const char **paths; /* of the regular files, sorted by their bytes, and one for each file */
    size_t count;
    size_t others; /* pipes, sockets, devices and toolkits */
    struct arena strings;
};

/* Also for a link to one. "-" is none. */
bool is_directory(const char *path);
/* Adds the names in it, other than "." and "..". Leaves the cause of a failure in errno. */
bool directory_list(const char *path, struct words *names);

/* Returns false if some part could not be reached, which is reported. The rest is still listed. */
bool directory_read(struct directory *directory, const char *root, struct reporter *reporter);
void directory_free(struct directory *directory);

/* The flags for lb_process on one of the paths. A file that it passes over has no modules. */
unsigned directory_flags(const char *path);

struct directory_visit {
    struct reporter *reporter;
    bool selects_kernels;
    enum exit_status (*read)(void *user, const char *path, unsigned flags,
                             struct lb_result *result);
    void *user;
    size_t passed_over; /* the result: files in which no GPU code shows */
};

/* Has each file below `root` read. It is an error if none of them has a kernel. */
enum exit_status directory_visit(struct directory_visit *visit, const char *root);

#endif
