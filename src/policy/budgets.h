/* Holds compiled code to the budgets of its rules, and says what could not be confirmed. */
#ifndef LB_POLICY_BUDGETS_H
#define LB_POLICY_BUDGETS_H

#include "policy/analysis.h"

void lbi_budgets_check(const struct analysis *analysis, const struct decision *decision);

#endif
