/* Holds a kernel's final bounds against the launches that rules state. */
#ifndef LB_POLICY_LAUNCHES_H
#define LB_POLICY_LAUNCHES_H

#include "policy/analysis.h"

void lbi_launches_check(struct analysis *analysis, const struct decision *decision);
/* Starts a refusal, and returns true, if a launch may lie outside `old`, the key's stripped bound.
 */
bool lbi_launches_begin_strip_refusal(struct analysis *analysis, enum lb_key key, struct bound old);

#endif
