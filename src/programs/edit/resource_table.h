/* The table of --list --resources. */
#ifndef LB_PROGRAMS_EDIT_RESOURCE_TABLE_H
#define LB_PROGRAMS_EDIT_RESOURCE_TABLE_H

#include "base/arena.h"
#include "base/buf.h"
#include "programs/cli/columns.h"

/* What the rows of one module share. */
struct table_module {
    const char *file, *member, *format, *arch;
    const char *place; /* the file and member, as messages write them */
};

struct resource_table {
    /* The caller sets these four, and zeroes the rest. */
    struct lb_ctx *ctx;
    struct columns *columns;
    enum lb_vendor vendor;
    enum lb_stage stage;

    struct table_module module;
    struct buf rows;      /* of that module, not yet printed */
    struct arena strings; /* of the module and its rows */
    bool has_printed;
    uint64_t kernels, spilling, unlaunchable, without_spills, requested, uncompiled;
};

void resource_table_add(struct resource_table *table, const struct lb_kernel *kernel,
                        const char *name);
void resource_table_finish(struct resource_table *table);

#endif
