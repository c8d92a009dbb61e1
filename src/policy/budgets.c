/* A budget is a rule's limit on spills, stack or occupancy. A check in CI must not pass because the
 * file lacks a figure. So a budget or a launch that compiled code cannot confirm gets the finding
 * `unchecked`: an error in an audit or a check, and otherwise a note. */
#include "policy/budgets.h"

#include <stdio.h>

#include "model/fit.h"
#include "policy/spills.h"

static void end_at_rule(const struct analysis *analysis, struct lb_location rule, const char *what)
{
    note_where_stated(analysis, rule, what);
    lbi_diag_end(analysis->ctx);
}

static void report_unchecked(const struct analysis *analysis, enum lb_budget_kind kind,
                             const char *cause)
{
    begin_unchecked(analysis, budget_name(kind), cause);
    end_at_rule(analysis, analysis->requests->budgets[kind]->place, "budget");
}

static void report_excess(const struct analysis *analysis, enum lb_budget_kind kind,
                          const char *figure)
{
    const struct budget *budget = analysis->requests->budgets[kind];

    lbi_diag_begin(analysis->ctx, AS_ERROR, DIAG_OVER_BUDGET, analysis->kernel->place,
                   "'%s' has %s, above its %s of %" PRIu32, kernel_label(analysis->kernel), figure,
                   budget_name(kind), budget->limit);
    end_at_rule(analysis, budget->place, "budget");
}

static void check_spills(const struct analysis *analysis)
{
    const struct resources *resources = &analysis->kernel->resources;
    /* Spills go to the stack, so with no stack there are none. SGPRs spill into VGPRs first. */
    const bool lacks_vector = resources->spills == LB_NOT_RECORDED && resources->stack_bytes != 0;
    const bool lacks_scalar =
        analysis->kernel->module->vendor == LB_AMD && resources->scalar_spills == LB_NOT_RECORDED;

    if (known_spills(resources) > analysis->requests->budgets[LB_MAX_SPILLS]->limit)
        report_excess(analysis, LB_MAX_SPILLS, lbi_spills_describe(analysis).text);
    else if (lacks_vector || lacks_scalar)
        report_unchecked(analysis, LB_MAX_SPILLS,
                         "the file does not record its spills, or those of a function that it "
                         "calls; max_stack_bytes can stand in");
}

static void check_stack(const struct analysis *analysis)
{
    const uint32_t stack = analysis->kernel->resources.stack_bytes;
    char figure[32];

    if (stack == LB_NOT_RECORDED) {
        report_unchecked(analysis, LB_MAX_STACK_BYTES,
                         "the file records no fixed size for its stack");
    } else if (stack > analysis->requests->budgets[LB_MAX_STACK_BYTES]->limit) {
        (void)snprintf(figure, sizeof figure, "%" PRIu32 " bytes of stack", stack);
        report_excess(analysis, LB_MAX_STACK_BYTES, figure);
    }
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

/* Why the true occupancy may be below the one that the rules and the file give, or NULL. */
static const char *why_occupancy_may_be_lower(const struct lb_kernel *kernel,
                                              const struct decision *decision)
{
    bool states_size = bound_is_set(decision->after[LB_REQUIRED_THREADS]);
    bool states_shared = false;
    bool is_traced = false;

    for (size_t i = 0; i < kernel->launch_count; i++) {
        const struct launch *launch = &kernel->launches[i];
        states_size = states_size || launch->threads > 0;
        states_shared = states_shared || launch->has_dynamic_shared || launch->shared > 0;
        is_traced = is_traced || launch->is_traced;
    }
    if (kernel->launch_count > 0 && !states_size)
        return "it is launched with a block of unknown size";
    if (kernel->resources.uses_dynamic_shared && !states_shared)
        return "it uses dynamic shared memory; state how much, with dynamic_shared in a launch";
    /* Beside static shared memory, compiled code seldom shows a use of dynamic. */
    if (is_traced && !states_shared && kernel->resources.shared_bytes > 0)
        return "its trace does not say whether it also gets dynamic shared memory; state how much, "
               "or 0, with dynamic_shared in a launch";
    return NULL;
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
    if (occupancy.percent >= budget->limit) {
        const char *doubt = why_occupancy_may_be_lower(kernel, decision);
        if (doubt)
            report_unchecked(analysis, LB_MIN_OCCUPANCY, doubt);
        return;
    }
    lbi_diag_begin(analysis->ctx, AS_ERROR, DIAG_OVER_BUDGET, kernel->place,
                   "'%s' has an occupancy of %" PRIu32 "%% (%" PRIu32 " block%s of %" PRIu32
                   " threads, limited by %s), below its %s of %" PRIu32 "%%",
                   kernel_label(kernel), occupancy.percent, occupancy.blocks,
                   occupancy.blocks == 1 ? "" : "s", occupancy.threads, occupancy.limit,
                   budget_name(LB_MIN_OCCUPANCY), budget->limit);
    end_at_rule(analysis, budget->place, "budget");
}

/* A launch of unknown size worked under the source's own bounds, so it is in doubt only where a
 * rule has narrowed them. */
static bool is_narrowed_by_rule(const struct analysis *analysis, const struct decision *decision)
{
    if (analysis->request[LB_REQUIRED_THREADS].verb == VERB_SET)
        return true;
    return analysis->request[LB_MAX_THREADS].verb == VERB_SET &&
           lbi_bounds_threads(decision->after) < MAX_BLOCK_THREADS;
}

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
        begin_unchecked(analysis, "the launches", cause);
        end_at_rule(analysis, sized->place, "launch");
    } else if (unsized && analysis_has_flag(analysis, LB_AUDIT) &&
               is_narrowed_by_rule(analysis, decision)) {
        begin_unchecked(
            analysis, "a launch",
            "its block size is unknown, so the thread bound that is asked for may break it");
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
