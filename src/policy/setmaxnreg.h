/* Findings about the setmaxnreg instructions of a PTX kernel. */
#ifndef LB_POLICY_SETMAXNREG_H
#define LB_POLICY_SETMAXNREG_H

#include "policy/policy.h"

/* Whether ptxas takes `count` as the operand, whatever the bounds are. */
bool lbi_setmaxnreg_is_valid_count(uint64_t count);
/* The body follows the header in the stream, so this comes after the kernel's decision. Returns
 * whether there was nothing to find. */
bool lbi_setmaxnreg_check(struct lb_ctx *ctx, const struct lb_kernel *kernel,
                          const struct target *target, const struct register_changes *changes);

#endif
