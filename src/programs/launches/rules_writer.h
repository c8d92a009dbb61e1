/* Writes the selected kernels' launches as a rules file. It names no path and no date, and is
 * sorted by name, so that it changes only where the launches do. */
#ifndef LB_PROGRAMS_LAUNCHES_RULES_WRITER_H
#define LB_PROGRAMS_LAUNCHES_RULES_WRITER_H

#include "programs/cli/report.h"
#include "programs/launches/kernels.h"

/* The caller sets the first three fields, gives `text` its context, and frees it in the end. */
struct rules_writer {
    struct reporter *reporter;
    const char *path; /* "-" is standard output */
    bool with_bounds;
    struct buf text;
    size_t rule_count;
};

/* Fills `text`, and warns of each kernel that gets no rule or no bound. */
bool rules_writer_compose(struct rules_writer *writer, const struct kernels *kernels);
bool rules_writer_save(const struct rules_writer *writer);

#endif
