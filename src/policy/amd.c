#include "policy/amd.h"

static void check_mandatory_keys(struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;

    FOR_EACH_KEY (key) {
        if (!(kernel_spelling(kernel, key)->conditions & MANDATORY) ||
            kernel->declared[key].count > 0 || bound_is_set(decision->after[key]))
            continue;
        begin_refusal(analysis, DIAG_INVALID_VALUE, kernel->place,
                      "'%s' has no %s, which is mandatory", kernel_label(kernel),
                      kernel_key(kernel, key));
        lbi_diag_end(analysis->ctx);
    }
}

/* With no local size from the caller, and always in HIP, the runtime takes the required size
 * without checking that it divides the grid. */
static void check_partial_group(const struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct bound required = decision->after[LB_REQUIRED_THREADS];

    if (!kernel->assumes_full_groups || lbi_bound_product(required) <= 1 ||
        bound_equal(required, kernel_before(kernel, LB_REQUIRED_THREADS)))
        return;
    begin_warning(analysis, DIAG_PARTIAL_GROUP, kernel->place,
                  "'%s' was compiled for full groups, so it computes wrong sizes if %s %s does not "
                  "divide the grid",
                  kernel_label(kernel), kernel_key(kernel, LB_REQUIRED_THREADS),
                  BOUND_TEXT(required));
    lbi_diag_note(analysis->ctx, kernel->place,
                  "HIP does not check that, nor does OpenCL for a launch with no local size");
    end_finding(analysis, decision->asked_at[LB_REQUIRED_THREADS]);
}

static void check(struct analysis *analysis, const struct decision *decision)
{
    check_mandatory_keys(analysis, decision);
    check_partial_group(analysis, decision);
}

const struct vendor_policy *lbi_amd_policy(void)
{
    static const struct vendor_policy policy = {
        .thread_hazard = "the compiler may have removed barriers and folded work-item ids",
        .check = check,
    };
    return &policy;
}
