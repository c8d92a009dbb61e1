/* The findings about a kernel's final bounds. */
#ifndef LB_POLICY_CHECKS_H
#define LB_POLICY_CHECKS_H

#include "policy/analysis.h"

/* Those that hold for every vendor, then the vendor's own, then those about launches and, in
 * machine code, about resources and budgets. This may refuse the kernel. */
void lbi_check_bounds(struct analysis *analysis, const struct decision *decision);

#endif
