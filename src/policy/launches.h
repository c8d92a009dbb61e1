/* Holds a kernel's final bounds against the launches that rules state. */
#ifndef LB_POLICY_LAUNCHES_H
#define LB_POLICY_LAUNCHES_H

#include "policy/analysis.h"

void lbi_launches_check(struct analysis *analysis, const struct decision *decision);

#endif
