/* Which rules have matched a kernel, and the warning about those that have not. */
#ifndef LB_RULES_USAGE_H
#define LB_RULES_USAGE_H

#include "rules/rules.h"

/* Starts a run's own record, from that of the finished runs. Free `matched` either way. */
bool lbi_usage_open(struct rule_usage *usage, const struct lb_rules *rules);
void lbi_usage_report_unused(const struct rule_usage *usage, const struct lb_rules *rules);

#endif
