/* Holds the wrapper's messages back. Programs read a compiler's output, so it must stay its own:
 * errors are shown only if the wrapper fails the build, and all else goes only to the log. */
#ifndef LB_PROGRAMS_WRAP_MESSAGES_H
#define LB_PROGRAMS_WRAP_MESSAGES_H

#include "programs/cli/report.h"
#include "programs/wrap/gathered.h"

struct held_text {
    struct reporter reporter;
    struct gathered text;
};

/* The messages about one input. It must not move between start and free. */
struct messages {
    struct held_text errors;        /* for standard error */
    struct held_text logged_errors; /* the same without colour */
    struct held_text logged_all;
};

/* Free them even after a failure. */
bool messages_start(struct messages *messages, struct reporter *model);
/* Where to report. */
struct reporter *messages_reporter(struct messages *messages);
/* Appends to the log at `path`, which may be NULL. Notes and warnings tell of edits and repairs as
 * made, so they are left out unless the file stands as they say. */
bool messages_log(struct messages *messages, const char *path, bool edits_stand,
                  struct reporter *reporter);
void messages_show_errors(struct messages *messages);
void messages_free(struct messages *messages);

#endif
