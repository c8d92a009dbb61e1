/* The table of --list --resources. */
#ifndef LB_PROGRAMS_EDIT_RESOURCE_TABLE_H
#define LB_PROGRAMS_EDIT_RESOURCE_TABLE_H

#include "programs/cli/columns.h"

enum { PLACE_BYTES = 8192 };

struct resource_table {
    /* The caller sets these three, and zeroes the rest. */
    struct columns *columns;
    enum lb_vendor vendor;
    enum lb_stage stage;

    char heading[PLACE_BYTES]; /* of the module whose rows are being added */
    uint64_t kernels, spilling, unlaunchable, without_spills, uncompiled;
};

void resource_table_add(struct resource_table *table, const struct lb_kernel *kernel,
                        const char *name);
void resource_table_finish(struct resource_table *table);

#endif
