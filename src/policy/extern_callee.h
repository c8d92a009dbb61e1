/* The finding about a register cap on a PTX kernel that calls an .extern function. */
#ifndef LB_POLICY_EXTERN_CALLEE_H
#define LB_POLICY_EXTERN_CALLEE_H

#include "policy/policy.h"

/* The finding is off by default. A format gathers nothing for it unless it is wanted. */
bool lbi_extern_callee_is_wanted(const struct lb_ctx *ctx);
/* Whether nvlink has to find the .extern function `name`, which the driver does not supply. */
bool lbi_extern_callee_is_linked(struct slice name);
/* Whether the kernel's decision lowers its register cap, so that its calls matter. */
bool lbi_extern_callee_is_at_risk(const struct lb_kernel *kernel, const struct target *target);
/* The body follows the header in the stream, so this comes after the kernel's decision. */
void lbi_extern_callee_check(struct lb_ctx *ctx, const struct lb_kernel *kernel,
                             const struct target *target, const struct extern_call *call);

#endif
