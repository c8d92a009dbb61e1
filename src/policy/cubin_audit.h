/* Audits the keys that a cubin does not record, by their effect on its registers. */
#ifndef LB_POLICY_CUBIN_AUDIT_H
#define LB_POLICY_CUBIN_AUDIT_H

#include "policy/analysis.h"

void lbi_cubin_audit(const struct analysis *analysis, const struct decision *decision);

#endif
