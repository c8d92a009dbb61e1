/* What ptxas makes of a kernel's bounds. tests/oracle/test_precheck.py holds this to ptxas. */
#ifndef LB_POLICY_PTXAS_H
#define LB_POLICY_PTXAS_H

#include "policy/policy.h"

/* Steps through the architectures whose limits apply to the kernel, from a *cursor of 0. NULL after
 * the last. */
const struct nvidia_arch *lbi_ptxas_next_arch(const struct target *target,
                                              const struct lb_kernel *kernel, size_t *cursor);

/* Lowers a min_blocks to what ptxas honours. It stays where none fits, or `limits` is NULL. */
uint32_t lbi_ptxas_clamp_blocks(const struct nvidia_limits *limits, uint64_t threads,
                                uint32_t blocks);

struct register_allowance {
    uint32_t cap;  /* the most registers that a thread can get */
    bool is_fixed; /* ptxas knows the count at entry, which setmaxnreg needs */
};

struct register_allowance lbi_ptxas_register_allowance(const struct nvidia_limits *limits,
                                                       const struct bound bounds[KEY_COUNT]);

#endif
