/* A budget is a rule's limit on spills, stack or occupancy. A check in CI must not pass because the
 * file lacks a figure. So a budget or a launch that compiled code cannot confirm gets the finding
 * `unchecked`: an error in an audit, and otherwise a note. */
#include "policy/budgets.h"

#include "model/fit.h"

static void end_at_rule(const struct analysis *analysis, struct lb_location rule, const char *what)
{
    note_where_stated(analysis, rule, what);
    lbi_diag_end(analysis->ctx);
}

static void begin_unchecked(const struct analysis *analysis, enum diag_level level,
                            const char *what, const char *cause)
{
    lbi_diag_begin(analysis->ctx, level, DIAG_UNCHECKED, analysis->kernel->place,
                   "cannot check %s of '%s': %s", what, kernel_label(analysis->kernel), cause);
}

static enum diag_level unchecked_level(const struct analysis *analysis)
{
    return analysis_has_flag(analysis, LB_AUDIT) ? AS_ERROR : AS_NOTE;
}

static void report_unchecked(const struct analysis *analysis, enum lb_budget_kind kind,
                             const char *cause)
{
    begin_unchecked(analysis, unchecked_level(analysis), budget_name(kind), cause);
    end_at_rule(analysis, analysis->requests->budgets[kind]->place, "budget");
}

static void check_at_most(const struct analysis *analysis, enum lb_budget_kind kind,
                          uint32_t figure, const char *unit)
{
    const struct budget *budget = analysis->requests->budgets[kind];

    if (figure <= budget->limit)
        return;
    lbi_diag_begin(analysis->ctx, AS_ERROR, DIAG_OVER_BUDGET, analysis->kernel->place,
                   "'%s' has %" PRIu32 " %s, above its %s of %" PRIu32,
                   kernel_label(analysis->kernel), figure, unit, budget_name(kind), budget->limit);
    end_at_rule(analysis, budget->place, "budget");
}

static void check_spills(const struct analysis *analysis)
{
    const struct resources *resources = &analysis->kernel->resources;

    if (resources->spills != LB_NOT_RECORDED)
        check_at_most(analysis, LB_MAX_SPILLS, resources->spills, analysis->vendor->spill_unit);
    /* Spills go to the stack, so with no stack there are none. */
    else if (resources->stack_bytes != 0)
        report_unchecked(analysis, LB_MAX_SPILLS,
                         "the file does not record its spills, and it may have a stack; "
                         "max_stack_bytes can stand in");
}

static void check_stack(const struct analysis *analysis)
{
    const uint32_t stack = analysis->kernel->resources.stack_bytes;

    if (stack != LB_NOT_RECORDED)
        check_at_most(analysis, LB_MAX_STACK_BYTES, stack, "bytes of stack");
    else
        report_unchecked(analysis, LB_MAX_STACK_BYTES,
                         "the file records no fixed size for its stack");
}

/* Why the kernel's figures cannot be held to the GPU, or else `otherwise`. */
static const char *why_fit_is_unknown(const struct lb_kernel *kernel, const char *otherwise)
{
    if (kernel->resources.registers == LB_NOT_RECORDED)
        return "the file does not record its registers";
    if (kernel->resources.shared_bytes == LB_NOT_RECORDED)
        return "the file does not record its shared memory";
    if (lbi_fit_threads(kernel) == LB_NOT_RECORDED)
        return "the limits of its GPU are not known";
    return otherwise;
}

static void check_occupancy(const struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct budget *budget = analysis->requests->budgets[LB_MIN_OCCUPANCY];
    struct lb_occupancy occupancy;

    if (!lbi_fit_occupancy(kernel, decision->after, &occupancy)) {
        const char *cause = why_fit_is_unknown(
            kernel, "its block size is not known; state a launch or a thread bound");
        report_unchecked(analysis, LB_MIN_OCCUPANCY, cause);
        return;
    }
    if (occupancy.percent >= budget->limit)
        return;
    lbi_diag_begin(analysis->ctx, AS_ERROR, DIAG_OVER_BUDGET, kernel->place,
                   "'%s' has an occupancy of %" PRIu32 "%% at %" PRIu32 " threads (%" PRIu32
                   " of %" PRIu32 ", limited by %s), below its %s of %" PRIu32 "%%",
                   kernel_label(kernel), occupancy.percent, occupancy.threads, occupancy.waves,
                   occupancy.max_waves, occupancy.limit, budget_name(LB_MIN_OCCUPANCY),
                   budget->limit);
    end_at_rule(analysis, budget->place, "budget");
}

/* A launch of unknown size asks for nothing, so it is no error even in an audit. */
static void check_launches_were_judged(const struct analysis *analysis,
                                       const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct launch *sized = NULL;
    const struct launch *unsized = NULL;

    for (size_t i = 0; i < kernel->launch_count; i++) {
        if (kernel->launches[i].threads > 0)
            sized = &kernel->launches[i];
        else
            unsized = &kernel->launches[i];
    }
    if (sized && lbi_fit_launchable_threads(kernel, decision->after) == LB_NOT_RECORDED) {
        const char *cause =
            why_fit_is_unknown(kernel, "its bounds are not numbers until it is assembled");
        begin_unchecked(analysis, unchecked_level(analysis), "the launches", cause);
        end_at_rule(analysis, sized->place, "launch");
    } else if (unsized && analysis_has_flag(analysis, LB_AUDIT)) {
        begin_unchecked(analysis, AS_NOTE, "a launch", "its block size is unknown");
        end_at_rule(analysis, unsized->place, "launch");
    }
}

void lbi_budgets_check(const struct analysis *analysis, const struct decision *decision)
{
    const struct budget *const *budgets = analysis->requests->budgets;

    if (budgets[LB_MAX_SPILLS])
        check_spills(analysis);
    if (budgets[LB_MAX_STACK_BYTES])
        check_stack(analysis);
    if (budgets[LB_MIN_OCCUPANCY])
        check_occupancy(analysis, decision);
    check_launches_were_judged(analysis, decision);
}
