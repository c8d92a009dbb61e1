#include "policy/compiled.h"

#include <stdio.h>

#include "model/fit.h"

enum { EXPLANATION_BYTES = 256 };

/* A block that the kernel must be able to run. */
struct block {
    uint64_t threads; /* 0 for any */
    uint32_t dynamic_shared;
    const char *why; /* "required" or "stated" */
    struct lb_location at;
};

static void begin_shared_refusal(struct analysis *analysis, const struct block *block)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const uint32_t static_bytes = recorded_or_zero(kernel->resources.shared_bytes);

    begin_refusal(analysis, DIAG_CANNOT_LAUNCH, block->at,
                  "'%s' cannot launch: %" PRIu32 " static + %" PRIu32 " dynamic = %" PRIu64
                  " bytes of %s, but a block on %s can have %" PRIu32,
                  kernel_label(kernel), static_bytes, block->dynamic_shared,
                  (uint64_t)static_bytes + block->dynamic_shared, analysis->vendor->shared_memory,
                  kernel->module->arch, lbi_fit_shared_bytes(kernel));
    lbi_diag_note(analysis->ctx, block->at, "no bound changes that; use less of it on this GPU");
}

static void begin_register_refusal(struct analysis *analysis, const struct block *block)
{
    const struct lb_kernel *kernel = analysis->kernel;
    char explanation[EXPLANATION_BYTES];

    analysis->vendor->explain_registers(kernel, block->threads, explanation, sizeof explanation);
    begin_refusal(analysis, DIAG_CANNOT_LAUNCH, block->at,
                  "'%s' cannot launch with its %s %" PRIu64 " threads: %s", kernel_label(kernel),
                  block->why, block->threads, explanation);
    lbi_diag_note(analysis->ctx, block->at,
                  "its registers allow %" PRIu32
                  " threads; use a smaller block, or compile it with "
                  "max_threads %" PRIu64 " so that the compiler uses fewer",
                  lbi_fit_threads(kernel), block->threads);
}

static void begin_size_refusal(struct analysis *analysis, const struct block *block)
{
    begin_refusal(analysis, DIAG_CANNOT_LAUNCH, block->at,
                  "'%s' cannot launch with its %s %" PRIu64 " threads: no block has more than %d",
                  kernel_label(analysis->kernel), block->why, block->threads, MAX_BLOCK_THREADS);
}

static void begin_launch_refusal(struct analysis *analysis, const struct block *block)
{
    if (lbi_fit_is_exceeded(analysis->kernel, 0, block->dynamic_shared))
        begin_shared_refusal(analysis, block);
    else if (block->threads > MAX_BLOCK_THREADS)
        begin_size_refusal(analysis, block);
    else
        begin_register_refusal(analysis, block);
}

static void check_required_size_fits(struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct block block = {.threads = lbi_bound_product(decision->after[LB_REQUIRED_THREADS]),
                                .why = "required",
                                .at = kernel_place(kernel, LB_REQUIRED_THREADS)};

    if (!lbi_fit_is_exceeded(kernel, block.threads, 0))
        return;
    begin_launch_refusal(analysis, &block);
    end_finding(analysis, decision->asked_at[LB_REQUIRED_THREADS]);
}

static void check_launches_fit(struct analysis *analysis)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct launch *largest = NULL;

    for (size_t i = 0; i < kernel->launch_count; i++) {
        const struct launch *launch = &kernel->launches[i];
        if (lbi_fit_is_exceeded(kernel, launch->threads, kernel_dynamic_shared(kernel, launch)) &&
            (!largest || launch->threads > largest->threads))
            largest = launch;
    }
    if (!largest)
        return;
    begin_launch_refusal(analysis,
                         &(struct block){largest->threads, kernel_dynamic_shared(kernel, largest),
                                         "stated", kernel->place});
    note_where_stated(analysis, largest->place, "launch");
    lbi_diag_end(analysis->ctx);
}

static void check_register_limit(const struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const uint64_t bound = lbi_bounds_threads(decision->after);
    const uint64_t maximum = bound > 0 ? smaller(bound, MAX_BLOCK_THREADS) : MAX_BLOCK_THREADS;
    const struct lb_location at = kernel_place(kernel, LB_MAX_THREADS);
    char explanation[EXPLANATION_BYTES];

    if (!analysis->ctx->enabled[DIAG_REGISTER_LIMIT] || maximum <= lbi_fit_threads(kernel))
        return;
    analysis->vendor->explain_registers(kernel, maximum, explanation, sizeof explanation);
    begin_warning(analysis, DIAG_REGISTER_LIMIT, at,
                  "'%s' launches with at most %" PRIu32 " threads, and not the %" PRIu64
                  " that %s: %s",
                  kernel_label(kernel), lbi_fit_threads(kernel), maximum,
                  bound > 0 ? "its bound allows" : "a block can have", explanation);
    lbi_diag_note(analysis->ctx, at,
                  "compile it with max_threads set to the largest block that it is launched with");
    lbi_diag_end(analysis->ctx);
}

static void note_cure_for_spills(const struct analysis *analysis)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const uint32_t by_default = kernel_spelling(kernel, LB_MAX_THREADS)->default_value;
    const uint64_t maximum = lbi_bound_product(kernel_before(kernel, LB_MAX_THREADS));

    if (by_default > 0 && maximum >= by_default)
        lbi_diag_note(analysis->ctx, kernel->place,
                      "it was compiled for the default of %" PRIu32 " threads, which caps its "
                      "registers; a lower max_threads helps if it is set before code generation",
                      by_default);
    else if (kernel->register_cap > 0 && kernel->register_cap < MAX_THREAD_REGISTERS)
        lbi_diag_note(analysis->ctx, kernel->place,
                      "its bounds or options cap it at %" PRIu32 " registers; fewer threads or "
                      "blocks, or a higher max_registers, would give it more",
                      kernel->register_cap);
    else
        lbi_diag_note(
            analysis->ctx, kernel->place,
            "a bound helps only if it lets the compiler use more registers; otherwise the "
            "kernel has to hold fewer values at once");
}

static void check_spills(const struct analysis *analysis)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct resources *resources = &kernel->resources;
    char registers[48] = "";

    if (!analysis->ctx->enabled[DIAG_SPILLS] || recorded_or_zero(resources->spills) == 0)
        return;
    if (resources->registers != LB_NOT_RECORDED)
        (void)snprintf(registers, sizeof registers, ", with %" PRIu32 " registers in use",
                       resources->registers);
    begin_warning(analysis, DIAG_SPILLS, kernel->place, "'%s' has %" PRIu32 " %s%s",
                  kernel_label(kernel), resources->spills, analysis->vendor->spill_unit, registers);
    note_cure_for_spills(analysis);
    lbi_diag_end(analysis->ctx);
}

void lbi_compiled_check(struct analysis *analysis, const struct decision *decision)
{
    /* These three are about one limit, so the first that finds something is enough. */
    if (!analysis->refused)
        check_required_size_fits(analysis, decision);
    if (!analysis->refused)
        check_launches_fit(analysis);
    if (!analysis->refused)
        check_register_limit(analysis, decision);
    check_spills(analysis);
}
