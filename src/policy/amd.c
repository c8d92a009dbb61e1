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

const struct vendor_policy *lbi_amd_policy(void)
{
    static const struct vendor_policy policy = {
        .thread_hazard = "the compiler may have removed barriers and folded work-item ids",
        .check = check_mandatory_keys,
    };
    return &policy;
}
