/* The policy's entry point. */
#ifndef LB_POLICY_DECIDE_H
#define LB_POLICY_DECIDE_H

#include "policy/policy.h"

/* Findings go to `ctx`. */
struct decision lbi_decide(struct lb_ctx *ctx, const struct lb_kernel *kernel,
                           const struct requests *requests, const struct target *target);
/* What a refusal comes to: the kernel as it is, with no further checks. */
struct decision lbi_decide_to_keep(const struct lb_kernel *kernel);

#endif
