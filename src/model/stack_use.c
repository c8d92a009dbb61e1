/* The public call that says what a kernel keeps on its stack. */
#include "base/sized.h"
#include "model/kernel.h"

static const char *remark_on(enum stack_content content)
{
    switch (content) {
    case STACK_OF_LOCALS:
        return "its stack holds no spills, but a local array or variable";
    case STACK_OF_CALLS:
        return "it has no spills of its own, and its stack holds the frames of calls";
    case STACK_OF_LOCALS_OR_CALLS:
        return "it has no spills of its own, and its stack is for calls or for a local array";
    default:
        return NULL;
    }
}

enum lb_status lb_kernel_stack_use(struct lb_kernel *kernel, struct lb_stack_use *use)
{
    return kernel ? lbi_kernel_stack_use(kernel, use) : LB_ERR_USAGE;
}

enum lb_status lbi_kernel_stack_use(const struct lb_kernel *kernel, struct lb_stack_use *use)
{
    const struct spill_finder *finder = &kernel->spill_finder;
    struct lb_stack_use found = {.remark = remark_on(kernel->resources.stack_content)};

    if (!sized_write(use, &found, sizeof found))
        return LB_ERR_USAGE;
    if (!finder->find || recorded_or_zero(kernel->resources.noted_spills) == 0)
        return LB_OK;
    const enum lb_status status = finder->find(finder->format, &found);
    if (status == LB_OK)
        sized_write(use, &found, sizeof found);
    return status;
}
