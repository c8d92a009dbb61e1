/* Which source has the last word on each key. */
#ifndef LB_POLICY_PRECEDENCE_H
#define LB_POLICY_PRECEDENCE_H

#include "policy/analysis.h"

/* Fills in all that comes from IR, and `request`. */
void lbi_precedence_apply(struct analysis *analysis);

#endif
