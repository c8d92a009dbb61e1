/* waves_per_eu: what the compiler can meet, and whether compiled code shows that it was. */
#ifndef LB_POLICY_WAVES_H
#define LB_POLICY_WAVES_H

#include "policy/analysis.h"

/* Registers beyond these are AGPRs, which a kernel may be unable to use. */
enum { MOST_VGPRS = 256 };

/* For IR: under LB_CLAMP, lowers a minimum that the GPU or the kernel's LDS rules out. */
void lbi_waves_clamp(const struct analysis *analysis, struct decision *decision);
/* Warns of a request in IR that will have no effect, and audits one in machine code. */
void lbi_waves_check(const struct analysis *analysis, const struct decision *decision);

#endif
