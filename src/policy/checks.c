#include "policy/checks.h"

#include "policy/budgets.h"
#include "policy/compiled.h"
#include "policy/launches.h"
#include "policy/spills.h"

static void check_required_block(struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct bound required = decision->after[LB_REQUIRED_THREADS];

    if (lbi_bound_product(required) <= MAX_BLOCK_THREADS)
        return;
    begin_refusal(analysis, DIAG_BLOCK_SIZE, kernel_place(kernel, LB_REQUIRED_THREADS),
                  "%s %s of '%s' can never launch: %" PRIu64 " threads is above the limit of 1024",
                  kernel_key(kernel, LB_REQUIRED_THREADS), BOUND_TEXT(required),
                  kernel_label(kernel), lbi_bound_product(required));
    end_finding(analysis, decision->asked_at[LB_REQUIRED_THREADS]);
}

/* OpenMP's runtime sizes each launch by the kernel environment, a global that the compiler filled
 * in beside the bound. It would go on launching the old size. */
static void check_openmp(struct analysis *analysis, const struct decision *decision)
{
    static const enum lb_key keys[] = {LB_REQUIRED_THREADS, LB_MAX_THREADS};
    const struct lb_kernel *kernel = analysis->kernel;

    for (size_t i = 0; kernel->is_openmp && i < COUNT_OF(keys); i++) {
        const enum lb_key key = keys[i];
        const struct setting *request = &analysis->request[key];
        if (request->verb == VERB_NONE || request->source == SOURCE_IR ||
            bound_equal(decision->after[key], kernel_before(kernel, key)))
            continue;
        begin_refusal(analysis, DIAG_READ_ONLY, kernel_place(kernel, key),
                      "cannot change %s of the OpenMP kernel '%s'", kernel_key(kernel, key),
                      kernel_label(kernel));
        lbi_diag_note(analysis->ctx, kernel_place(kernel, key),
                      "OpenMP's runtime chooses the launch and would not see the bound; use "
                      "thread_limit in the source");
        end_finding(analysis, request->place);
        return;
    }
}

static void check_reachable(const struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct bound maximum = decision->after[LB_MAX_THREADS];

    if (lbi_bound_product(maximum) <= MAX_BLOCK_THREADS)
        return;
    begin_warning(analysis, DIAG_UNREACHABLE, kernel_place(kernel, LB_MAX_THREADS),
                  "%s %s of '%s' allows %" PRIu64 " threads, but no block has more than 1024",
                  kernel_key(kernel, LB_MAX_THREADS), BOUND_TEXT(maximum), kernel_label(kernel),
                  lbi_bound_product(maximum));
    end_finding(analysis, decision->asked_at[LB_MAX_THREADS]);
}

static void check_unbounded(const struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const uint64_t threads = lbi_bound_product(decision->after[LB_MAX_THREADS]);
    const uint32_t by_default = kernel_spelling(kernel, LB_MAX_THREADS)->default_value;

    /* Asking first keeps the name from being demangled for nothing. */
    if (!analysis->ctx->enabled[DIAG_UNBOUNDED] || kernel_has_unknown(kernel, LB_MAX_THREADS) ||
        bound_is_set(decision->after[LB_REQUIRED_THREADS]))
        return;
    if (threads == 0)
        diag_report(analysis->ctx, AS_WARNING, DIAG_UNBOUNDED, kernel->place,
                    "'%s' has no thread bound", kernel_label(kernel));
    else if (by_default > 0 && threads >= by_default)
        diag_report(analysis->ctx, AS_WARNING, DIAG_UNBOUNDED, kernel->place,
                    "'%s' has no thread bound below the default of %" PRIu32, kernel_label(kernel),
                    by_default);
}

void lbi_check_bounds(struct analysis *analysis, const struct decision *decision)
{
    const struct vendor_policy *vendor = analysis->vendor;

    /* A block gets one finding at most. */
    check_openmp(analysis, decision);
    if (analysis->refused)
        return;
    check_required_block(analysis, decision);
    if (!analysis->refused && vendor->check_block)
        vendor->check_block(analysis, decision);
    if (!analysis->refused)
        check_reachable(analysis, decision);

    check_unbounded(analysis, decision);
    vendor->check(analysis, decision);
    if (!analysis->refused)
        lbi_launches_check(analysis, decision);
    if (analysis->kernel->module->has_machine_code && !analysis->requests->is_for_new_code) {
        lbi_compiled_check(analysis, decision);
        lbi_spills_check(analysis);
        lbi_budgets_check(analysis, decision);
    }
}
