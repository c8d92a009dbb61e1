/* Audits the keys that a cubin does not record, by the register cap that they lead to. */
#ifndef LB_POLICY_CUBIN_AUDIT_H
#define LB_POLICY_CUBIN_AUDIT_H

#include "policy/analysis.h"

void lbi_cubin_audit(const struct analysis *analysis, const struct decision *decision);
/* Why the kernel's cubin may lack the min_blocks that is asked for, though its cap does not say so;
 * or NULL. The PTX that it was made from settles that. */
const char *lbi_cubin_audit_doubt_of_min_blocks(const struct lb_kernel *kernel,
                                                const struct setting *request);
/* Whether only its PTX can show an edit that a cubin has the min_blocks and max_registers that are
 * asked for. */
bool lbi_cubin_audit_needs_source(const struct lb_kernel *kernel);
/* The request for min_blocks or max_registers that a cubin's cap contradicts, or NULL. */
const struct setting *lbi_cubin_audit_unmet_request(const struct lb_kernel *kernel,
                                                    const struct target *target);

#endif
