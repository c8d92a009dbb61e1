/* Makes a toolkit: a directory with a wrapper's settings, and programs that stand in for a
 * compiler's. What those are is the back end's part. After a failure, the directory is as it was.
 */
#ifndef LB_PROGRAMS_WRAP_TOOLKIT_H
#define LB_PROGRAMS_WRAP_TOOLKIT_H

#include "programs/wrap/journal.h"
#include "programs/wrap/settings.h"

/* A toolkit's compiler runs `WRAPPER --stand-in-for PATH ARGUMENT...`, where PATH is its own. Users
 * keep their toolkits across upgrades, so this form must stay. */
#define STAND_IN_OPTION "--stand-in-for"

/* As the user typed it. */
struct toolkit_request {
    const char *directory;
    const char *source; /* the value of the back end's own option */
    const char *log;    /* may be NULL */
    const char *self;   /* the wrapper */
    struct strings rules;
};

/* All paths are absolute. */
struct maker {
    const struct toolkit_request *request;
    struct reporter *reporter;
    char *self;
    char *source; /* the back end's, which is freed for it */
    struct wrap_settings settings;
    char *settings_directory;
    char *earlier_real;     /* the real tool of the toolkit that is being made again, or NULL */
    struct journal journal; /* makes every change */
};

/* Each reports its own failure. */
struct toolkit_steps {
    /* Sets settings.real, and checks the request. Nothing has been written yet. */
    bool (*find_real_tool)(struct maker *maker);
    /* The settings have been written, and `earlier_real` has what they replaced. */
    bool (*add_programs)(struct maker *maker);
    /* The toolkit is whole, and can be tried. May be NULL. */
    bool (*check_programs)(const struct maker *maker);
};

enum exit_status toolkit_make(const struct toolkit_request *request,
                              const struct wrapped_tool *tool, const struct toolkit_steps *steps,
                              struct reporter *reporter);

/* For the back ends. Each reports its own failure. */

/* A new string: `name` in `directory`. */
char *toolkit_path(const struct maker *maker, const char *directory, const char *name);
/* As journal_set_link, for `name` in `directory`. */
bool toolkit_set_link(struct maker *maker, const char *directory, const char *name,
                      const char *target);
/* Writes the program that a build takes for its compiler. */
bool toolkit_write_stand_in(struct maker *maker, const char *path, const char *real);

#endif
