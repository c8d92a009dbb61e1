/* Runs a command under a GPU profiler from PATH, and reads the launches that it recorded. */
#ifndef LB_PROGRAMS_LAUNCHES_PROFILE_H
#define LB_PROGRAMS_LAUNCHES_PROFILE_H

#include "programs/cli/report.h"
#include "programs/launches/tally.h"

#define PROFILER_NAMES "nsys, ncu or rocprofv3"

/* A profiler that was found. It needs no freeing. */
struct recorder {
    const char *name, *path;
    const struct recipe *recipe;
};

/* Finds the profiler `name`; or with NULL, one that suits the GPU code in `program`. Also fails if
 * `program`, a command's first word, cannot be run. */
bool recorder_choose(struct recorder *recorder, const char *name, const char *program,
                     struct reporter *reporter);

/* As spawn_find, but it reports why there is none. */
char *profile_find_program(const char *program, struct reporter *reporter);

enum command_output {
    OUTPUT_SHOWN,
    OUTPUT_TO_STDERR, /* since standard output is for a program to read */
    OUTPUT_HIDDEN     /* and the command gets no input, so that every run is alike */
};

enum profile_outcome {
    PROFILE_WHOLE,
    PROFILE_COMMAND_FAILED, /* the tally has what was recorded until then, if anything */
    PROFILE_NO_LAUNCHES,
    PROFILE_TROUBLE /* with the profiler or its trace. Only this has been reported */
};

struct profile {
    int status;         /* the command's; as in a shell, 128 plus the signal that ended it */
    struct tally tally; /* of all its processes */
    char *gpu;          /* such as "NVIDIA H100 PCIe"; NULL if the trace names none, or several */
    struct lb_gpu arch; /* likewise, with an empty name */
    char *problem; /* for the two outcomes in the middle: the cause and any cure, as a clause */
};

/* `command` ends with NULL. Free the profile whatever the outcome, and call scratch_remove before
 * the program ends. */
enum profile_outcome profile_take(struct profile *profile, const struct recorder *recorder,
                                  const char *const *command, enum command_output output,
                                  struct reporter *reporter);
void profile_free(struct profile *profile);

#endif
