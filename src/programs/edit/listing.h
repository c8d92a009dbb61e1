/* --list: one row or one JSON line for each kernel. */
#ifndef LB_PROGRAMS_EDIT_LISTING_H
#define LB_PROGRAMS_EDIT_LISTING_H

#include "programs/cli/columns.h"

struct listing {
    struct columns columns;
    enum lb_stage stage;
    bool with_occupancy;
    bool used_flat_limit;
};

void listing_add(struct listing *listing, struct lb_kernel *kernel);
void listing_finish(struct listing *listing);

#endif
