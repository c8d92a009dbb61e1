/* Findings about what the compiler made of a kernel: whether it launches, and whether it spills. */
#ifndef LB_POLICY_COMPILED_H
#define LB_POLICY_COMPILED_H

#include "policy/analysis.h"

void lbi_compiled_check(struct analysis *analysis, const struct decision *decision);

#endif
