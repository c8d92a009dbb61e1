/* Turns the names in the traces into kernels: one for all the spellings that profilers have for it,
 * with a pattern that selects it and none of the others. */
#ifndef LB_PROGRAMS_LAUNCHES_KERNELS_H
#define LB_PROGRAMS_LAUNCHES_KERNELS_H

#include "programs/launches/tally.h"

struct kernel {
    const char *traced_name; /* its best spelling, as a trace has it */
    const char *label;       /* for people */
    const char *pattern;
    const char *symbol; /* a C kernel's rule gives this, since the pattern selects too much */
    const char *pattern_of_0_2; /* where that version wrote another; or NULL */
    bool may_be_short, may_lack_launches;
    bool is_confused; /* its pattern selects another kernel, or another's selects it */
    bool is_selected;

    const struct traced_launch *launches; /* one for each shape, from small blocks to large */
    size_t launch_count;
    struct totals totals;
};

struct kernels {
    const struct tally *tally;
    struct kernel *list;
    size_t count;
    size_t *kernel_of_name; /* NO_INDEX for a name that was not launched */
    struct buf launches;    /* of struct traced_launch, where `name` is an index into `list` */
    struct arena text;
    struct totals totals;
};

/* Free the kernels either way, and before the tally. None is selected at first. */
bool kernels_gather(struct kernels *kernels, const struct tally *tally);
void kernels_free(struct kernels *kernels);
/* Selects the kernels of which `pattern` matches some spelling. Sets *matched if there are any. */
bool kernels_select(struct kernels *kernels, const char *pattern, bool *matched);

/* A rule for each kernel's pattern, that asks for nothing. NULL on failure, which is reported. */
struct lb_rules *kernels_as_rules(const struct kernels *kernels);

/* From small blocks to large. Among equal sizes, one that states no shared memory is the last. */
int shapes_compare(const struct shape *a, const struct shape *b);

enum kernel_order { HOTTEST_FIRST, BY_LABEL };

/* Fills `sorted` with pointers to the selected kernels. */
bool kernels_sort(const struct kernels *kernels, enum kernel_order order, struct buf *sorted);

#endif
