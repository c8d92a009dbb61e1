/* A kernel's resources, from what its cubin records about it and about the functions it calls. */
#ifndef LB_FORMAT_CUBIN_FIGURES_H
#define LB_FORMAT_CUBIN_FIGURES_H

#include "format/cubin/calls.h"
#include "format/cubin/functions.h"
#include "model/resources.h"

/* What a device function adds to the kernels that call it, beyond what their records hold. */
struct call_cost {
    uint32_t spills;
    bool has_alloca;
};

struct figures {
    struct functions functions;
    struct calls calls;
    uint32_t sm;
    struct call_cost *call_costs; /* by symbol */
    bool any_callee_spills;
    /* The kernel that lbi_cubin_figures_of saw last. */
    const struct function *kernel;
    struct callees callees;
};

/* Free `figures` whether or not this succeeds. */
bool lbi_cubin_figures_read(struct figures *figures, struct object *elf,
                            const struct symbol_table *symbols, uint32_t sm);
/* The kernel's own records must have been added to figures->functions. */
struct resources lbi_cubin_figures_of(struct figures *figures, size_t symbol);
void lbi_cubin_figures_free(struct figures *figures);

#endif
