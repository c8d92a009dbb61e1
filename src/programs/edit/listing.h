/* --list: one row or one JSON line for each kernel. */
#ifndef LB_PROGRAMS_EDIT_LISTING_H
#define LB_PROGRAMS_EDIT_LISTING_H

#include "programs/edit/name_cache.h"
#include "programs/edit/resource_table.h"

struct listing {
    struct columns columns;
    struct resource_table table;
    struct name_cache names;
    enum lb_stage stage;
    bool with_resources;
};

void listing_add(struct listing *listing, struct lb_kernel *kernel);
void listing_finish(struct listing *listing);

#endif
