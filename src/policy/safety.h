/* Whether an edit of a thread or cluster bound is safe. */
#ifndef LB_POLICY_SAFETY_H
#define LB_POLICY_SAFETY_H

#include "policy/analysis.h"

struct bound_pair {
    struct setting maximum, required;
};

/* What the key `maximum` and its required form become. If analysis->refused is set afterwards, the
 * result has no meaning. */
struct bound_pair lbi_safety_choose(struct analysis *analysis, enum lb_key maximum);

#endif
