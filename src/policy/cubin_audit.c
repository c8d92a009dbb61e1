/* A cubin records neither .minnctapersm nor .maxnreg, but it does record the cap that ptxas worked
 * under, and ptxas.c computes that cap exactly. So the audit asks whether the rules give it.
 *
 * A key that no rule names may have a value from the source. Any min_blocks is believed. A .maxnreg
 * is believed only for a cap that no min_blocks gives, since CUDA refuses __maxnreg__ beside
 * __launch_bounds__, and every stale min_blocks could otherwise pass for one. */
#include "policy/cubin_audit.h"

#include "policy/ptxas.h"

struct audit {
    const struct analysis *analysis;
    const struct lb_kernel *kernel;
    const struct nvidia_limits *gpu;
    const struct setting *min_blocks, *max_registers; /* NULL where the source decides */
    uint64_t threads;
};

/* 0 stands for a key that is absent. */
static uint32_t cap_under(const struct lb_kernel *kernel, uint32_t blocks, uint32_t registers)
{
    struct kernel_bounds bounds = kernel_bounds_at(kernel, LB_BEFORE);

    /* ptxas gives -maxrregcount to a kernel with no bound of its own. */
    if (registers == 0 && lbi_bounds_threads(bounds.of) == 0)
        registers = kernel->resources.register_option;
    bounds.of[LB_MIN_BLOCKS] = blocks > 0 ? bound_count(blocks) : bound_none();
    bounds.of[LB_MAX_REGISTERS] = registers > 0 ? bound_count(registers) : bound_none();
    return lbi_ptxas_register_allowance(kernel->module->target.limits, bounds.of).cap;
}

static uint32_t value_of(const struct setting *request)
{
    return request && request->verb == VERB_SET ? request->value.dim[0] : 0;
}

/* Whether some min_blocks, or none, gives the recorded cap beside this max_registers. */
static bool has_cap_of_any_blocks(const struct audit *audit, uint32_t registers)
{
    for (uint32_t blocks = 0; blocks <= lbi_nvidia_blocks_that_fit(audit->gpu, audit->threads);
         blocks++)
        if (cap_under(audit->kernel, blocks, registers) == audit->kernel->register_cap)
            return true;
    return false;
}

static bool has_cap_of_blocks(const struct audit *audit, uint32_t blocks)
{
    const uint32_t cap = audit->kernel->register_cap;

    if (cap_under(audit->kernel, blocks, value_of(audit->max_registers)) == cap)
        return true;
    return !audit->max_registers && !has_cap_of_any_blocks(audit, 0) &&
           cap_under(audit->kernel, blocks, cap) == cap;
}

/* The PTX may also have been clamped for its own target, or for any GPU that the caller names. */
static bool has_cap_of_clamped_blocks(const struct audit *audit, uint32_t blocks)
{
    const struct target *target = audit->analysis->target;
    struct nvidia_arch source = {0};

    lbi_nvidia_arch_parse(slice_of(audit->kernel->module->source_target), &source);
    if (has_cap_of_blocks(audit, lbi_ptxas_clamp_blocks(source.limits, audit->threads, blocks)))
        return true;
    for (size_t i = 0; i < target->arch_count; i++)
        if (has_cap_of_blocks(
                audit, lbi_ptxas_clamp_blocks(target->arches[i].limits, audit->threads, blocks)))
            return true;
    return false;
}

static void report_no_effect(const struct audit *audit, uint32_t blocks)
{
    const struct lb_kernel *kernel = audit->kernel;
    struct lb_ctx *ctx = audit->analysis->ctx;
    const uint32_t fit = lbi_nvidia_blocks_that_fit(audit->gpu, audit->threads);

    lbi_diag_begin(ctx, AS_ERROR, DIAG_MIN_BLOCKS, kernel->place,
                   "min_blocks %" PRIu32 " had no effect on '%s', %s", blocks, kernel_label(kernel),
                   audit->threads == 0 ? "which has no thread bound"
                                       : "since an SM cannot hold so many of its blocks");
    if (fit > 0) {
        lbi_diag_note(ctx, kernel->place, "the most that fits on %s is %" PRIu32,
                      kernel->module->arch, fit);
        lbi_diag_remedy(ctx, REMEDY_CLAMP, "");
    }
    end_finding(audit->analysis, audit->min_blocks->place);
}

static void report_other_cap(const struct audit *audit, uint32_t blocks)
{
    const struct lb_kernel *kernel = audit->kernel;
    struct lb_ctx *ctx = audit->analysis->ctx;
    const uint32_t expected = cap_under(kernel, blocks, value_of(audit->max_registers));

    if (blocks > 0)
        lbi_diag_begin(ctx, AS_ERROR, DIAG_MIN_BLOCKS, kernel->place,
                       "'%s' was not compiled for min_blocks %" PRIu32 ": its cap is %" PRIu32
                       " registers, but %" PRIu32 " block%s of %" PRIu64
                       " threads on %s leave%s each thread %" PRIu32,
                       kernel_label(kernel), blocks, kernel->register_cap, blocks,
                       blocks == 1 ? "" : "s", audit->threads, kernel->module->arch,
                       blocks == 1 ? "s" : "", cap_under(kernel, blocks, 0));
    else
        lbi_diag_begin(ctx, AS_ERROR, DIAG_MIN_BLOCKS, kernel->place,
                       "min_blocks was not stripped from '%s': its cap is %" PRIu32
                       " registers, and would then be %" PRIu32,
                       kernel_label(kernel), kernel->register_cap, expected);
    if (!audit->max_registers && kernel->register_cap < expected)
        lbi_diag_note(ctx, kernel->place,
                      "rebuild it; or, if its source has a max_registers of %" PRIu32
                      ", put that in the rule",
                      kernel->register_cap);
    end_finding(audit->analysis, audit->min_blocks->place);
}

static uint32_t blocks_in_force(const struct audit *audit)
{
    const uint32_t asked = value_of(audit->min_blocks);
    if (!analysis_has_flag(audit->analysis, LB_CLAMP))
        return asked;
    return lbi_ptxas_clamp_blocks(audit->gpu, audit->threads, asked);
}

static bool has_cap_of_request(const struct audit *audit, uint32_t blocks)
{
    return has_cap_of_blocks(audit, blocks) || (analysis_has_flag(audit->analysis, LB_CLAMP) &&
                                                has_cap_of_clamped_blocks(audit, blocks));
}

/* Returns false if it reported. */
static bool audit_min_blocks(const struct audit *audit)
{
    const uint32_t blocks = blocks_in_force(audit);

    if (blocks > lbi_nvidia_blocks_that_fit(audit->gpu, audit->threads)) {
        report_no_effect(audit, blocks);
        return false;
    }
    if (has_cap_of_request(audit, blocks))
        return true;
    /* Where some min_blocks is not enough to explain the cap, the other key is at fault. */
    if (audit->max_registers && !has_cap_of_any_blocks(audit, value_of(audit->max_registers)))
        return true;
    report_other_cap(audit, blocks);
    return false;
}

/* A cap above the request is not handled here: precedence.c keeps that request, so it is reported
 * as an edit that is due. */
static void audit_max_registers(const struct audit *audit)
{
    const struct lb_kernel *kernel = audit->kernel;
    const uint32_t asked = value_of(audit->max_registers);

    if (audit->analysis->request[LB_MAX_REGISTERS].verb == VERB_SET ||
        has_cap_of_any_blocks(audit, asked))
        return;
    if (asked > 0)
        lbi_diag_begin(audit->analysis->ctx, AS_ERROR, DIAG_KEPT_TIGHTER, kernel->place,
                       "'%s' was compiled with a cap of %" PRIu32 " registers, not the %" PRIu32
                       " asked for; is the build stale?",
                       kernel_label(kernel), kernel->register_cap, asked);
    else
        lbi_diag_begin(audit->analysis->ctx, AS_ERROR, DIAG_MAX_REGISTERS, kernel->place,
                       "max_registers was not stripped from '%s', which still has a cap of %" PRIu32
                       " registers",
                       kernel_label(kernel), kernel->register_cap);
    end_finding(audit->analysis, audit->max_registers->place);
}

static struct audit audit_of(const struct analysis *analysis)
{
    const struct lb_kernel *kernel = analysis->kernel;

    return (struct audit){.analysis = analysis,
                          .kernel = kernel,
                          .gpu = kernel->module->target.limits,
                          .min_blocks = analysis_firm_request(analysis, LB_MIN_BLOCKS),
                          .max_registers = analysis_firm_request(analysis, LB_MAX_REGISTERS),
                          .threads = kernel_threads_before(kernel)};
}

const struct setting *lbi_cubin_audit_unmet_request(const struct lb_kernel *kernel,
                                                    const struct target *target)
{
    const struct analysis analysis = {
        .kernel = kernel, .target = target, .requests = kernel->requests};
    const struct audit audit = audit_of(&analysis);

    if (kernel->module->dialect != DIALECT_CUBIN || !audit.gpu)
        return NULL;
    if (audit.max_registers && !has_cap_of_any_blocks(&audit, value_of(audit.max_registers)))
        return audit.max_registers;
    if (!audit.min_blocks)
        return NULL;
    const uint32_t blocks = blocks_in_force(&audit);
    /* ptxas ignores a min_blocks that does not fit, so to assemble it again would not help. */
    if (blocks > lbi_nvidia_blocks_that_fit(audit.gpu, audit.threads) ||
        has_cap_of_request(&audit, blocks))
        return NULL;
    return audit.min_blocks;
}

void lbi_cubin_audit(const struct analysis *analysis, const struct decision *decision)
{
    const struct audit audit = audit_of(analysis);
    const struct setting *either = audit.min_blocks ? audit.min_blocks : audit.max_registers;

    /* A thread bound that is not there has its own error, and explains any cap. */
    if (!either || audit.threads != lbi_bounds_threads(decision->after))
        return;
    if (!audit.gpu) {
        begin_unchecked(analysis, lb_key_name(either->key), "the limits of its GPU are not known");
        end_finding(analysis, either->place);
        return;
    }
    if (audit.min_blocks && !audit_min_blocks(&audit))
        return;
    if (audit.max_registers)
        audit_max_registers(&audit);
}

const char *lbi_cubin_audit_doubt_of_min_blocks(const struct lb_kernel *kernel,
                                                const struct setting *request)
{
    const struct resources *resources = &kernel->resources;

    if (kernel->module->dialect != DIALECT_CUBIN || !kernel->module->target.limits ||
        kernel_threads_before(kernel) == 0 || kernel->register_cap != cap_under(kernel, 0, 0))
        return NULL;
    if (cap_under(kernel, request->value.dim[0], 0) < kernel->register_cap) {
        if (request != requests_default(kernel->requests, LB_MIN_BLOCKS))
            return NULL;
        return "its cubin has no cap from min_blocks, so either the rule was not applied or the "
               "source asks for very few blocks; audit a file that also holds the PTX, or drop "
               "if_unset";
    }
    /* Without min_blocks, ptxas spills to reach an occupancy of its own choosing. With it, ptxas
     * goes up to the cap first, but a called function still saves registers on the stack. */
    if (recorded_or_zero(resources->spills) == 0 ||
        round_up(resources->registers, REGISTER_STEP) >= kernel->register_cap)
        return NULL;
    return "it spills below its register cap, as code without min_blocks does; rebuild it, or "
           "audit a file that also holds the PTX";
}

/* A cap below the request is right only if the source has a min_blocks that lowers it. */
static bool has_doubtful_max_registers(const struct lb_kernel *kernel,
                                       const struct setting *request)
{
    if (kernel->register_cap == cap_under(kernel, 0, value_of(request)))
        return false;
    if (request == requests_default(kernel->requests, LB_MAX_REGISTERS))
        return kernel->register_cap == cap_under(kernel, 0, 0);
    /* With both keys asked for, the cap is known, and any other is an unmet request. */
    return !requests_firm(kernel->requests, LB_MIN_BLOCKS);
}

static const struct setting *any_request(const struct lb_kernel *kernel, enum lb_key key)
{
    const struct setting *firm = requests_firm(kernel->requests, key);
    return firm ? firm : kernel->requests->fallback[key];
}

bool lbi_cubin_audit_needs_source(const struct lb_kernel *kernel)
{
    const struct setting *blocks = any_request(kernel, LB_MIN_BLOCKS);
    const struct setting *registers = any_request(kernel, LB_MAX_REGISTERS);

    if (!kernel->module->target.limits)
        return blocks || registers;
    return (value_of(blocks) > 0 && lbi_cubin_audit_doubt_of_min_blocks(kernel, blocks)) ||
           (registers && has_doubtful_max_registers(kernel, registers));
}
