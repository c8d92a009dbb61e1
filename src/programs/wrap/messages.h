/* Holds the wrapper's messages back, until it is known whether the edits that they tell of stand.
 * The log gets them all. Standard error gets the errors, and the warnings about the rules. */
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
    struct held_text warnings; /* for standard error */
};

/* Free them even after a failure. */
bool messages_start(struct messages *messages, struct reporter *model);
/* Where to report. */
struct reporter *messages_reporter(struct messages *messages);
/* For a warning that has been reported there, and that the user must see without the log. */
void messages_keep_warning(struct messages *messages, const struct lb_diag *warning);
/* Appends to the log at `path`, which may be NULL. Notes and warnings tell of edits and repairs as
 * made, so they are left out unless the file stands as they say. */
bool messages_log(struct messages *messages, const char *path, bool edits_stand,
                  struct reporter *reporter);
void messages_show_errors(struct messages *messages);
void messages_show_warnings(struct messages *messages);
void messages_free(struct messages *messages);

#endif
