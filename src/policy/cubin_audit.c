#include "policy/cubin_audit.h"

/* What an option or a plain rule sets. An if_unset rule may have yielded to the source's own value,
 * which a cubin does not show. */
static const struct setting *firm_request(const struct analysis *analysis, enum lb_key key)
{
    const struct setting *option = analysis->requests->option[key];
    const struct setting *request =
        option && option->verb != VERB_NONE ? option : analysis->requests->rule[key];

    if (!request || request->verb != VERB_SET || analysis_has_flag(analysis, LB_IF_UNSET))
        return NULL;
    return request;
}

static void audit_min_blocks(const struct analysis *analysis, const struct setting *request,
                             uint64_t threads)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct nvidia_limits *gpu = kernel->module->target.limits;
    const uint32_t registers = kernel->resources.registers;
    uint32_t blocks = request->value.dim[0];

    if (!gpu || registers == LB_NOT_RECORDED) {
        lbi_diag_begin(analysis->ctx, AS_ERROR, DIAG_UNCHECKED, kernel->place,
                       "cannot check min_blocks of '%s': %s", kernel_label(kernel),
                       gpu ? "the file does not record its registers"
                           : "the limits of its GPU are not known");
    } else if (threads == 0) {
        lbi_diag_begin(analysis->ctx, AS_ERROR, DIAG_MIN_BLOCKS, kernel->place,
                       "min_blocks %" PRIu32 " had no effect on '%s', which has no thread bound",
                       blocks, kernel_label(kernel));
    } else {
        if (analysis_has_flag(analysis, LB_CLAMP))
            blocks = (uint32_t)smaller(blocks, larger(lbi_nvidia_blocks_that_fit(gpu, threads), 1));
        const uint32_t allowed = lbi_nvidia_registers_that_fit(gpu, threads, blocks);
        if (registers <= allowed)
            return;
        lbi_diag_begin(analysis->ctx, AS_ERROR, DIAG_MIN_BLOCKS, kernel->place,
                       "'%s' was not compiled for min_blocks %" PRIu32 ": it uses %" PRIu32
                       " registers, but %" PRIu32 " blocks of %" PRIu64
                       " threads on %s leave each thread %" PRIu32,
                       kernel_label(kernel), blocks, registers, blocks, threads,
                       kernel->module->arch, allowed);
    }
    end_finding(analysis, request->place);
}

/* Whether some .minnctapersm gives this cap to blocks of `threads`. */
static bool is_cap_of_min_blocks(const struct nvidia_limits *gpu, uint64_t threads, uint32_t cap)
{
    for (uint32_t blocks = 1; blocks <= lbi_nvidia_blocks_that_fit(gpu, threads); blocks++)
        if (lbi_nvidia_registers_that_fit(gpu, threads, blocks) == cap)
            return true;
    return false;
}

/* Reports a cap below the request, unless .minnctapersm can explain it. A cap above the request is
 * not handled here: precedence.c keeps that request, so it is reported as an edit that is due. */
static void audit_max_registers(const struct analysis *analysis, const struct setting *request,
                                uint64_t threads)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct nvidia_limits *gpu = kernel->module->target.limits;
    const uint32_t asked = (uint32_t)smaller(request->value.dim[0], MAX_THREAD_REGISTERS);

    if (kernel->register_cap >= asked ||
        (gpu && is_cap_of_min_blocks(gpu, threads, kernel->register_cap)))
        return;
    lbi_diag_begin(analysis->ctx, AS_ERROR, DIAG_KEPT_TIGHTER, kernel->place,
                   "'%s' was compiled with a cap of %" PRIu32 " registers, not the %" PRIu32
                   " asked for; is the build stale?",
                   kernel_label(kernel), kernel->register_cap, asked);
    end_finding(analysis, request->place);
}

void lbi_cubin_audit(const struct analysis *analysis, const struct decision *decision)
{
    const struct setting *min_blocks = firm_request(analysis, LB_MIN_BLOCKS);
    const struct setting *max_registers = firm_request(analysis, LB_MAX_REGISTERS);
    const uint64_t threads = smaller(lbi_bounds_threads(decision->after), MAX_BLOCK_THREADS);

    if (min_blocks)
        audit_min_blocks(analysis, min_blocks, threads);
    if (max_registers)
        audit_max_registers(analysis, max_registers, threads);
}
