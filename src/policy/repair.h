/* Mends how a bound is written, where that keeps every legal launch. */
#ifndef LB_POLICY_REPAIR_H
#define LB_POLICY_REPAIR_H

#include "policy/analysis.h"

/* Fills in `own` and `needs_rewrite`, and refuses what cannot be mended. */
void lbi_repair_declarations(struct analysis *analysis);

#endif
