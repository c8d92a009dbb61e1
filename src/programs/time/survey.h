/* What `tune --time` must learn of a program before it can tune it. */
#ifndef LB_PROGRAMS_TIME_SURVEY_H
#define LB_PROGRAMS_TIME_SURVEY_H

#include "programs/time/timing.h"

struct subject {
    struct timing *timing;
    const char *name;  /* as typed */
    const char *path;  /* that can be run */
    const char *ptxas; /* or NULL */
};

/* Fails for a program whose kernels cannot be edited where they are. */
bool survey_check(const struct subject *subject);
/* Runs it, and merges its launches into the rules file. */
enum exit_status survey_launches(const struct subject *subject, const char *rules_path);
/* Marks the cures of code that cannot run the launches which `rules` state. */
void survey_mark_needed(const struct subject *subject, struct lb_rules *rules, struct trial *cures);

#endif
