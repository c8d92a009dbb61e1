/* What a wrapper is to do: from the environment, or else from the toolkit that it was run in. */
#ifndef LB_PROGRAMS_WRAP_SETTINGS_H
#define LB_PROGRAMS_WRAP_SETTINGS_H

#include "programs/wrap/words.h"

/* A toolkit keeps its settings in this directory as symbolic links, so no path needs quoting:
 *     ptxas, compiler        the real tool; the one that is there tells whose toolkit it is
 *     wrapper                this program; absent before version 0.3
 *     log                    may be absent
 *     rules-1, rules-2, ...
 * A back end may add links of its own. The stamps are here too. */
#define SETTINGS_DIRECTORY "launchbounds"
#define SETTINGS_LOG "log"
#define SETTINGS_WRAPPER "wrapper"
/* A link to the real nvcc, beside its stand-in. */
#define REAL_NVCC "nvcc.real"

/* The tool that a wrapper stands in for. */
struct wrapped_tool {
    const char *setting;  /* the name of its link */
    const char *variable; /* of the environment, which overrides the link; may be NULL */
};

/* Set `tool`, and zero the rest. The paths are each a string of their own. */
struct wrap_settings {
    const struct wrapped_tool *tool;
    char *toolkit; /* absolute; NULL outside one */
    char *real;    /* may be NULL */
    char *log;     /* may be NULL */
    struct strings rules;
    bool has_rules_from_environment;
};

struct link_name {
    char text[32];
};

/* Of the link to a rules file. The first has index 0. */
struct link_name wrap_settings_rules_name(size_t index);
/* `self` is the path that the wrapper was run by. Free the settings even after a failure. */
bool wrap_settings_read(struct wrap_settings *settings, struct reporter *reporter,
                        const char *self);
/* *value is a new string, or NULL if there is no such link. A failure leaves its cause in errno. */
bool wrap_settings_link(const struct wrap_settings *settings, const char *name, char **value);
/* Fails if the log is one of the other files. */
bool wrap_settings_check_log(const struct wrap_settings *settings, struct reporter *reporter);
void wrap_settings_free(struct wrap_settings *settings);

#endif
