/* Findings about a request that may not reach a kernel, or whose effect cannot be judged. */
#ifndef LB_RUN_MISSES_H
#define LB_RUN_MISSES_H

#include "run/run.h"

/* For a name that patterns cannot read in full. The kernel need not be selected. */
void lbi_misses_check_name(struct run *run, const struct lb_kernel *kernel);
/* Fails if the kernel's module names no GPU, and the GPU decides whether a rule applies to it. */
bool lbi_misses_check_arch(struct run *run, const struct lb_kernel *kernel);
/* For a rule that names the wrong architecture, or a key that comes too late for this format. */
void lbi_misses_check_rules(struct run *run, const struct lb_kernel *kernel,
                            const struct matches *matches);
/* For a GPU that the tables lack. It comes after the decision. */
void lbi_misses_check_limits(struct run *run, const struct lb_kernel *kernel);

#endif
