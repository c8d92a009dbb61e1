/* Findings about a kernel's final bounds that hold for both vendors, and those for AMDGPU. */
#include "policy/decision.h"

static void check_block_size(struct decision *decision)
{
    const struct lb_kernel *kernel = decision->kernel;
    const struct bound required = kernel->after[LB_REQUIRED_THREADS];
    const struct bound maximum = kernel->after[LB_MAX_THREADS];
    const enum lb_key key = bound_is_set(required) ? LB_REQUIRED_THREADS : LB_MAX_THREADS;
    const struct lb_location at = kernel_place(kernel, key);
    /* ptxas rounds the product up to whole warps in 32 bits, and divides by the result. */
    const bool crashes_ptxas =
        kernel_vendor(kernel) == LB_NVIDIA &&
        (uint32_t)lbi_bound_product(maximum) > UINT32_MAX - (WARP_THREADS - 1);

    if (lbi_bound_product(required) > MAX_BLOCK_THREADS)
        decision_error(decision, DIAG_BLOCK_SIZE, at,
                       "%s %s of '%s' can never launch: %" PRIu64
                       " threads is above the limit of 1024",
                       kernel_key(kernel, key), BOUND_TEXT(required), kernel_label(kernel),
                       lbi_bound_product(required));
    else if (kernel_vendor(kernel) == LB_NVIDIA && required.dim[2] > MAX_BLOCK_DEPTH)
        decision_error(decision, DIAG_BLOCK_SIZE, at,
                       ".reqntid %s of '%s' can never launch: z is above the limit of 64",
                       BOUND_TEXT(required), kernel_label(kernel));
    else if (crashes_ptxas)
        decision_error(decision, DIAG_BLOCK_SIZE, at,
                       ".maxntid %s of '%s' would crash ptxas; a block has at most 1024 threads",
                       BOUND_TEXT(maximum), kernel_label(kernel));
    else if (lbi_bound_product(maximum) > MAX_BLOCK_THREADS)
        lbi_diag_begin(decision->ctx, AS_WARNING, DIAG_UNREACHABLE,
                       kernel_place(kernel, LB_MAX_THREADS),
                       "%s %s of '%s' allows %" PRIu64 " threads, but no block has more than 1024",
                       kernel_key(kernel, LB_MAX_THREADS), BOUND_TEXT(maximum),
                       kernel_label(kernel), lbi_bound_product(maximum));
    else
        return;
    decision_end(decision, key);
}

static void check_unbounded(const struct decision *decision)
{
    const struct lb_kernel *kernel = decision->kernel;
    const uint64_t threads = lbi_bounds_threads(kernel->after);
    const bool is_default = kernel_vendor(kernel) == LB_AMD && threads >= MAX_BLOCK_THREADS &&
                            !bound_is_set(kernel->after[LB_REQUIRED_THREADS]);

    /* Asking first keeps the name from being demangled for nothing. */
    if (decision->ctx->enabled[DIAG_UNBOUNDED] && (threads == 0 || is_default) &&
        kernel->declared[LB_MAX_THREADS].last.form != FORM_UNKNOWN)
        diag_report(decision->ctx, AS_WARNING, DIAG_UNBOUNDED, kernel->place,
                    "'%s' has no thread bound%s", kernel_label(kernel),
                    is_default ? " below the default of 1024" : "");
}

void lbi_validate_kernel(struct decision *decision)
{
    const struct lb_kernel *kernel = decision->kernel;

    check_block_size(decision);
    check_unbounded(decision);
    if (kernel_vendor(kernel) == LB_NVIDIA) {
        lbi_validate_nvidia_kernel(decision);
    } else if (!kernel->module->is_v2 && kernel->declared[LB_MAX_THREADS].count == 0 &&
               !bound_is_set(kernel->after[LB_MAX_THREADS])) {
        decision_error(decision, DIAG_INVALID_VALUE, kernel->place,
                       "'%s' has no .max_flat_workgroup_size, which is mandatory",
                       kernel_label(kernel));
        lbi_diag_end(decision->ctx);
    }
}
