/* The part of the policy that is NVIDIA's. */
#ifndef LB_POLICY_NVIDIA_H
#define LB_POLICY_NVIDIA_H

#include "policy/analysis.h"

const struct vendor_policy *lbi_nvidia_policy(void);
/* Reports a PTX module that ptxas would refuse for its .version or its .target. */
void lbi_nvidia_check_target(struct lb_ctx *ctx, const struct module *module,
                             const struct target *target, struct lb_location at);

#endif
