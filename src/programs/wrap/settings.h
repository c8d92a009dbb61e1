/* What the wrapper is to do: from the environment, or else from the toolkit that it was run in. */
#ifndef LB_PROGRAMS_WRAP_SETTINGS_H
#define LB_PROGRAMS_WRAP_SETTINGS_H

#include "programs/cli/report.h"

/* A toolkit keeps its settings in this directory as symbolic links, so no path needs quoting:
 * `ptxas`, `log`, and `rules-1`, `rules-2` and so on. */
#define SETTINGS_DIRECTORY "launchbounds"
#define SETTINGS_RULES_FORMAT "rules-%zu"

enum { MOST_RULES_FILES = 64 };

/* Paths, each a string of its own. */
struct wrap_settings {
    char *ptxas; /* may be NULL */
    char *log;   /* may be NULL */
    char *rules[MOST_RULES_FILES];
    size_t rules_count;
};

/* `self` is the path that the wrapper was run by. Free the settings even after a failure. */
bool wrap_settings_read(struct wrap_settings *settings, struct reporter *reporter,
                        const char *self);
/* Fails if the log is one of the other files. */
bool wrap_settings_check_log(const struct wrap_settings *settings, struct reporter *reporter);
void wrap_settings_free(struct wrap_settings *settings);

#endif
