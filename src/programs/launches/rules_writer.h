/* Merges the selected kernels' launches into a rules file. It names no path and no date, and new
 * rules are sorted by name, so that the file changes only where the launches do. */
#ifndef LB_PROGRAMS_LAUNCHES_RULES_WRITER_H
#define LB_PROGRAMS_LAUNCHES_RULES_WRITER_H

#include "programs/cli/rules.h"
#include "programs/launches/kernels.h"

/* The caller sets all but the count. */
struct rules_writer {
    struct reporter *reporter;
    const char *path; /* "-" is standard output */
    const struct kernels *kernels;
    bool with_bounds;
    size_t rule_count;
};

/* Warns of each kernel that gets no rule or no bound. Fails if the file has a bound that breaks one
 * of the launches. */
enum exit_status rules_writer_merge(struct rules_writer *writer, struct rules_text *file);
enum exit_status rules_writer_save(struct rules_writer *writer);

#endif
