/* Applies the -k patterns to the kernels of one input, and reports those that match none. */
#ifndef LB_RULES_SELECTION_H
#define LB_RULES_SELECTION_H

#include "rules/rules.h"

struct selection {
    const struct lb_rules *rules;
    struct selection_state *states; /* one for each pattern */
    size_t unmatched;
    /* Symbols wait here, so that the nearest is only sought if it is needed, or to bound memory. */
    struct buf waiting;
};

/* Close the selection whether or not this succeeds. */
bool lbi_selection_open(struct selection *selection, const struct lb_rules *rules);
void lbi_selection_close(struct selection *selection);
bool lbi_selection_takes(struct selection *selection, struct names *names);
void lbi_selection_report_unmatched(struct selection *selection, struct lb_location file);

#endif
