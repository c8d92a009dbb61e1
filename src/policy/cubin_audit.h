/* Audits the keys that a cubin does not record, by the register cap that they lead to. */
#ifndef LB_POLICY_CUBIN_AUDIT_H
#define LB_POLICY_CUBIN_AUDIT_H

#include "policy/analysis.h"

void lbi_cubin_audit(const struct analysis *analysis, const struct decision *decision);
/* An if_unset min_blocks that the cubin's cap does not show, or NULL. Either it was never applied,
 * or the source asks for so few blocks that they cap nothing. Only the PTX can tell. */
const struct setting *lbi_cubin_audit_open_request(const struct lb_kernel *kernel);

#endif
