/* How each profiler is run, and how it says that it has failed. */
#ifndef LB_PROGRAMS_LAUNCHES_RECIPES_H
#define LB_PROGRAMS_LAUNCHES_RECIPES_H

#include <stdbool.h>

#include "launchbounds.h"

/* In the words of a command line, this stands for the directory of the run. */
#define RUN_DIRECTORY "@"
#define RUN_LOG "log"

struct recipe {
    const char *name;
    enum lb_vendor vendor;
    const char *const *record; /* its arguments, before "--" and the command */
    const char *report;        /* the file that this makes; NULL if it makes the traces at once */
    bool always_reports;       /* even without a launch */
    const char *const *export; /* the arguments that make a trace of the report */
    const char *trace_ending;

    const char *temporary_variable;        /* says where its own temporary files go; may be NULL */
    const char *variable_option;           /* gives the command our TMPDIR back; may be NULL */
    const char *const *unwanted_variables; /* would lose launches or change names; may be NULL */
    const char *const *error_starts;       /* of its own lines, in RUN_LOG or on standard error */
    const char *warning_start;             /* the same; may be NULL */
    const char *const *harmless; /* what follows such a start if there is no fault of its own */
    const char *launch_failure;  /* what follows it if a kernel is at fault; may be NULL */
    const char *device;          /* what the command must be able to open; may be NULL */
};

enum { RECIPE_COUNT = 3 };

/* Of one vendor's, the better comes first. */
extern const struct recipe recipes[RECIPE_COUNT];

#endif
