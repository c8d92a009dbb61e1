/* The few things that a command line of clang means, and that its list of jobs does not show. */
#ifndef LB_PROGRAMS_WRAP_CLANG_ARGUMENTS_H
#define LB_PROGRAMS_WRAP_CLANG_ARGUMENTS_H

#include <stdbool.h>

struct clang_arguments {
    bool is_lone_job; /* -cc1 or -cc1as: the driver has no part */
    bool is_dry_run;
    bool is_verbose;
    bool refuses_colour;
    const char *driver_option; /* one that works only if the driver runs the jobs, or NULL */
};

/* `argv` starts with the program's name. Response files are looked into. */
struct clang_arguments clang_arguments_read(char *const *argv);
/* The first response file that can be read only once, as "@FILE"; or NULL. */
const char *clang_arguments_find_pipe(char *const *argv);

#endif
