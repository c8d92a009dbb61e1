/* The findings about a kernel's final bounds. */
#ifndef LB_POLICY_CHECKS_H
#define LB_POLICY_CHECKS_H

#include "policy/analysis.h"

/* Those that hold for every vendor, and then the vendor's own. */
void lbi_check_bounds(struct analysis *analysis, const struct decision *decision);

#endif
