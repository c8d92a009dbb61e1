#include "policy/compiled.h"

#include "model/fit.h"
#include "model/shape.h"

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

/* For code whose registers do not fit a block of `threads`. */
static void note_cure_for_registers(const struct analysis *analysis, struct lb_location at,
                                    uint64_t threads)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct nvidia_limits *gpu = kernel->module->target.limits;
    const uint32_t fit = gpu ? lbi_nvidia_registers_that_fit(gpu, threads, 1) : UINT32_MAX;
    const uint32_t most = lbi_fit_threads(kernel);

    if (kernel->resources.callee_registers > fit)
        lbi_diag_note(analysis->ctx, at,
                      "its registers allow %" PRIu32
                      " threads, and a function that it calls uses %" PRIu32
                      "; use a smaller block, or compile both with -maxrregcount=%" PRIu32,
                      most, kernel->resources.callee_registers, fit);
    else if (kernel_threads_before(kernel) < threads)
        lbi_diag_note(analysis->ctx, at,
                      "its registers allow %" PRIu32 " threads; use a smaller block, or compile it "
                      "with max_threads %" PRIu64 " so that the compiler uses fewer",
                      most, threads);
    else if (kernel->register_cap > fit)
        lbi_diag_note(analysis->ctx, at,
                      "its registers allow %" PRIu32 " threads, since max_registers overrides its "
                      "thread bound; use a smaller block, or lower max_registers to %" PRIu32,
                      most, fit);
    else
        lbi_diag_note(analysis->ctx, at,
                      "its registers allow %" PRIu32 " threads, though it was compiled with a "
                      "bound; use a smaller block, or find the assembly or the called function "
                      "that takes more",
                      most);
}

static void begin_register_refusal(struct analysis *analysis, const struct block *block)
{
    const struct lb_kernel *kernel = analysis->kernel;
    char explanation[EXPLANATION_BYTES];

    analysis->vendor->explain_registers(kernel, block->threads, explanation, sizeof explanation);
    begin_refusal(analysis, DIAG_CANNOT_LAUNCH, block->at,
                  "'%s' cannot launch with its %s %" PRIu64 " threads: %s", kernel_label(kernel),
                  block->why, block->threads, explanation);
    note_cure_for_registers(analysis, block->at, block->threads);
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

static void check_launch_shapes(struct analysis *analysis)
{
    const struct lb_kernel *kernel = analysis->kernel;

    for (size_t i = 0; i < kernel->launch_count; i++) {
        const struct launch *launch = &kernel->launches[i];
        const char *why = lbi_shape_why_refused(kernel->module, launch);
        if (!why)
            continue;
        begin_refusal(analysis, DIAG_CANNOT_LAUNCH, kernel->place,
                      "'%s' cannot launch as stated on %s: %s", kernel_label(kernel),
                      kernel->module->arch, why);
        if (launch->place.file)
            lbi_diag_note(
                analysis->ctx, launch->place,
                "the launch is stated here; if only other GPUs get it, give its rule an arch");
        lbi_diag_end(analysis->ctx);
        return;
    }
}

/* With no bound, a kernel promises no block size, so there the warning has to be asked for. */
static bool wants_register_limit(const struct lb_ctx *ctx, bool has_bound)
{
    return ctx->enabled[DIAG_REGISTER_LIMIT] &&
           (has_bound || ctx->wants_all || ctx->was_named[DIAG_REGISTER_LIMIT]);
}

static void check_register_limit(const struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const uint64_t bound = lbi_bounds_threads(decision->after);
    const uint64_t maximum = bound > 0 ? smaller(bound, MAX_BLOCK_THREADS) : MAX_BLOCK_THREADS;
    const struct lb_location at = kernel_place(kernel, LB_MAX_THREADS);
    char explanation[EXPLANATION_BYTES];

    if (!wants_register_limit(analysis->ctx, bound > 0) || maximum <= lbi_fit_threads(kernel))
        return;
    analysis->vendor->explain_registers(kernel, maximum, explanation, sizeof explanation);
    begin_warning(analysis, DIAG_REGISTER_LIMIT, at,
                  "'%s' launches with at most %" PRIu32 " threads, and not the %" PRIu64
                  " that %s: %s",
                  kernel_label(kernel), lbi_fit_threads(kernel), maximum,
                  bound > 0 ? "its bound allows" : "a block can have", explanation);
    if (bound > 0)
        note_cure_for_registers(analysis, at, maximum);
    else
        lbi_diag_note(
            analysis->ctx, at,
            "compile it with max_threads set to the largest block that it is launched with");
    lbi_diag_end(analysis->ctx);
}

void lbi_compiled_check(struct analysis *analysis, const struct decision *decision)
{
    /* These are about whether it launches, so the first that finds something is enough. */
    if (!analysis->refused)
        check_required_size_fits(analysis, decision);
    if (!analysis->refused)
        check_launches_fit(analysis);
    if (!analysis->refused)
        check_launch_shapes(analysis);
    if (!analysis->refused)
        check_register_limit(analysis, decision);
}
