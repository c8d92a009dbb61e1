/* ptxas-wrap: stands in for ptxas inside a build. */
#ifndef LB_PROGRAMS_WRAP_WRAP_H
#define LB_PROGRAMS_WRAP_WRAP_H

#include "programs/cli/report.h"

enum { MOST_RULES_FILES = 64 };

/* Paths, each a string of its own. */
struct wrap_settings {
    char *ptxas; /* may be NULL */
    char *log;   /* may be NULL */
    char *rules[MOST_RULES_FILES];
    size_t rules_count;
};

/* settings.c. A toolkit keeps its settings as symbolic links in this directory, so no path needs
 * quoting. */
#define SETTINGS_DIRECTORY "launchbounds"
/* From the environment, or else from the toolkit that holds `self`, the path that we were run by.
 */
bool wrap_settings_read(struct wrap_settings *settings, struct reporter *reporter,
                        const char *self);
void wrap_settings_free(struct wrap_settings *settings);

/* toolkit.c */
struct toolkit_request {
    const char *directory, *cuda, *log, *self;
    const char *rules[MOST_RULES_FILES];
    size_t rules_count;
};

enum exit_status wrap_make_toolkit(const struct toolkit_request *request,
                                   struct reporter *reporter);

/* nvcc.c: false, after reporting it, if `nvcc` would run another ptxas than the program `self`. */
bool wrap_nvcc_runs_wrapper(struct reporter *reporter, const char *nvcc, const char *self);

/* intercept.c: edits the inputs in `argv`, then becomes ptxas. Returns only if it does not. */
int wrap_intercept(const struct wrap_settings *settings, struct reporter *reporter,
                   const char *ptxas, char **argv);

#endif
