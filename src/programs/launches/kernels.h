/* The kernels that the traces launch. */
#ifndef LB_PROGRAMS_LAUNCHES_KERNELS_H
#define LB_PROGRAMS_LAUNCHES_KERNELS_H

#include "programs/cli/labels.h"
#include "programs/cli/rules.h"
#include "programs/launches/tally.h"

/* One for all the spellings that profilers have for it. */
struct kernel {
    const char *traced_name; /* its best spelling, as a trace has it */
    struct lb_name *name;    /* its `pattern` selects this kernel and none of the others */
    struct label label;
    bool is_by_symbol;       /* a C kernel's rule gives that, since the pattern selects too much */
    bool was_by_name_in_0_2; /* that version wrote its `name_pattern` */
    bool may_be_short, may_lack_launches;
    bool is_confused; /* its pattern selects another kernel, or another's selects it */
    bool is_selected;

    const struct traced_launch *launches; /* one for each shape, from small blocks to large */
    size_t launch_count;
    struct totals totals;
};

struct kernels {
    const struct tally *tally;
    struct lb_ctx *library;
    struct kernel *list;
    size_t count;
    size_t *kernel_of_name;
    struct buf launches; /* of struct traced_launch, where `name` is an index into `list` */
    struct totals totals;
};

static inline const char *kernel_label(const struct kernel *kernel)
{
    return kernel->label.is_overload ? kernel->name->signature : kernel->name->name;
}

/* The symbol or pattern that its rule has. */
static inline const char *kernel_rule_name(const struct kernel *kernel)
{
    return kernel->is_by_symbol ? kernel->name->name : kernel->name->pattern;
}

/* Free the kernels either way, and before the tally. None is selected at first. */
bool kernels_gather(struct kernels *kernels, const struct tally *tally, struct reporter *reporter);
void kernels_free(struct kernels *kernels);
/* Selects the kernels of which `pattern` matches some spelling. Sets *matched if there are any. */
bool kernels_select(struct kernels *kernels, const char *pattern, bool *matched);

enum kernel_order { HOTTEST_FIRST, BY_LABEL };

/* Pointers to the selected kernels. Free the result. */
struct buf kernels_sorted(const struct kernels *kernels, enum kernel_order order);
/* Prints them, hottest first: as a table, or as JSON Lines if that is what the reporter prints. */
void kernels_print(const struct kernels *kernels, struct reporter *reporter);

#endif
