/* The part of the policy that is AMD's. */
#ifndef LB_POLICY_AMD_H
#define LB_POLICY_AMD_H

#include "policy/analysis.h"

const struct vendor_policy *lbi_amd_policy(void);

#endif
