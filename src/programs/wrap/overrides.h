/* Under --override-directive-values, ptxas's own options win over the directives in the PTX. A rule
 * would then be in the embedded PTX and not in the cubin. */
#ifndef LB_PROGRAMS_WRAP_OVERRIDES_H
#define LB_PROGRAMS_WRAP_OVERRIDES_H

#include "programs/wrap/apply.h"

/* What ptxas will use in place of the directives. A count of 0 is not overridden. */
struct overrides {
    uint32_t maxntid[3];
    uint32_t minnctapersm;
    uint32_t maxrregcount;
};

/* `words` are ptxas's arguments, up to a NULL. */
struct overrides overrides_read(char *const *words);
/* The `check` of a pass whose `check_data` is the overrides. It reports each bound that a rule asks
 * for, and that would be lost. */
enum lb_status overrides_check(const struct pass *pass, struct lb_kernel *kernel,
                               struct reporter *reporter);

#endif
