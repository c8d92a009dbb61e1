/* Which rules have matched a kernel, and the warning about those that have not. */
#ifndef LB_RULES_USAGE_H
#define LB_RULES_USAGE_H

#include "rules/rules.h"

/* Starts a run's own record, from that of the finished runs. Close it either way. */
bool lbi_usage_open(struct rule_usage *usage, const struct lb_rules *rules);
void lbi_usage_close(struct rule_usage *usage);
/* Keeps a selected kernel in mind, as a hint for the rules that match none. */
void lbi_usage_add_kernel(struct rule_usage *usage, const struct lb_rules *rules,
                          struct names *names);
void lbi_usage_report_unused(struct rule_usage *usage, const struct lb_rules *rules);
/* Whether one of the selected architectures takes code of this vendor for `arch`. Unless the code
 * `goes_by_name`, each of the vendor's does. */
bool lbi_usage_select_arch(struct rule_usage *usage, const struct lb_rules *rules,
                           enum lb_vendor vendor, const char *arch, bool goes_by_name);

#endif
