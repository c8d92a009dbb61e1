/* Findings about whether the code that the compiler made of a kernel can launch. */
#ifndef LB_POLICY_COMPILED_H
#define LB_POLICY_COMPILED_H

#include "policy/analysis.h"

void lbi_compiled_check(struct analysis *analysis, const struct decision *decision);

#endif
