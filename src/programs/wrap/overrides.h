/* Under --override-directive-values, ptxas's own options win over the directives in the PTX. A rule
 * would then be in the embedded PTX and not in the cubin. */
#ifndef LB_PROGRAMS_WRAP_OVERRIDES_H
#define LB_PROGRAMS_WRAP_OVERRIDES_H

#include "programs/cli/report.h"

/* What ptxas will use in place of the directives. A count of 0 is not overridden. */
struct overrides {
    uint32_t maxntid[3];
    uint32_t minnctapersm;
    uint32_t maxrregcount;
};

/* `words` are ptxas's arguments, up to a NULL. */
struct overrides overrides_read(char *const *words);
bool overrides_exist(const struct overrides *overrides);
/* Reports each bound that `rules` ask of a kernel in the PTX file `path`, and that would be lost.
 * The context of `rules` is given findings about a copy of the file, which it should not show. */
enum lb_status overrides_check(const struct overrides *overrides, struct lb_rules *rules,
                               const char *path, struct reporter *reporter);

#endif
