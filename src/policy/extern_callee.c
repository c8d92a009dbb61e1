/* ptxas fits a kernel's callees into the kernel's register cap only if it compiles them together.
 * An .extern function is compiled apart, under no such cap, and nvlink refuses the program if the
 * function uses more registers than its caller may. How many it uses cannot be seen from here. */
#include "policy/extern_callee.h"

#include "policy/ptxas.h"

bool lbi_extern_callee_is_wanted(const struct lb_ctx *ctx)
{
    return ctx->enabled[DIAG_EXTERN_CALLEE];
}

bool lbi_extern_callee_is_linked(struct slice name)
{
    static const char *const system_calls[] = {"vprintf", "malloc", "free", "__assertfail"};

    for (size_t i = 0; i < COUNT_OF(system_calls); i++)
        if (slice_is(name, system_calls[i]))
            return false;
    return true;
}

/* The lowest cap that the decision brings down on any architecture; 0 if it brings none down. */
static uint32_t lowered_cap(const struct lb_kernel *kernel, const struct target *target)
{
    const struct nvidia_arch *arch = NULL;
    const struct kernel_bounds before = kernel_bounds_at(kernel, LB_BEFORE);
    uint32_t lowest = 0;

    for (size_t cursor = 0; (arch = lbi_ptxas_next_arch(target, kernel, &cursor));) {
        const uint32_t old_cap = lbi_ptxas_register_allowance(arch->limits, before.of).cap;
        const uint32_t cap = lbi_ptxas_register_allowance(arch->limits, kernel->decision.after).cap;
        if (cap < old_cap && (lowest == 0 || cap < lowest))
            lowest = cap;
    }
    return lowest;
}

bool lbi_extern_callee_is_at_risk(const struct lb_kernel *kernel, const struct target *target)
{
    return kernel->selected && lowered_cap(kernel, target) > 0;
}

void lbi_extern_callee_check(struct lb_ctx *ctx, const struct lb_kernel *kernel,
                             const struct target *target, const struct extern_call *call)
{
    if (!call->callee || !lbi_extern_callee_is_at_risk(kernel, target))
        return;
    const uint32_t cap = lowered_cap(kernel, target);
    lbi_diag_begin(ctx, AS_WARNING, DIAG_EXTERN_CALLEE, call->place,
                   "the edit caps '%s' at %" PRIu32
                   " registers, but it calls the .extern function '%.500s'",
                   kernel_label(kernel), cap, call->callee);
    lbi_diag_note(ctx, call->place,
                  "nvlink refuses a callee that uses more; compile it with at most %" PRIu32
                  " registers",
                  cap);
    lbi_diag_end(ctx);
}
