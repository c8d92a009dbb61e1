/* Applies the patterns of lb_rules_select to the kernels of one input, and reports those that match
 * none. */
#ifndef LB_RULES_SELECTION_H
#define LB_RULES_SELECTION_H

#include "rules/rules.h"

/* Takes a zeroed selection, or one that earlier files of the input have used. Close it whether or
 * not this succeeds. */
bool lbi_selection_open(struct selection *selection, const struct lb_rules *rules);
bool lbi_selection_takes(struct selection *selection, struct names *names);
void lbi_selection_report_unmatched(struct selection *selection, struct lb_location file);

#endif
