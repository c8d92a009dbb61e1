/* Tells policy/linkage.h what an unlinked cubin defines and calls. */
#ifndef LB_FORMAT_CUBIN_LINKS_H
#define LB_FORMAT_CUBIN_LINKS_H

#include "format/cubin/figures.h"
#include "policy/linkage.h"

/* All zero, it gathers nothing. */
struct links {
    struct linkage *linkage;
    const struct figures *figures;
    size_t *numbers; /* by symbol: its function's number in the linkage, or NO_INDEX */
};

/* Adds the device functions. Free `links` whether or not this succeeds. */
bool lbi_cubin_links_open(struct links *links, struct linkage *linkage,
                          const struct figures *figures);
bool lbi_cubin_links_add_kernel(struct links *links, size_t symbol, const struct lb_kernel *kernel);
void lbi_cubin_links_free(struct links *links);

#endif
