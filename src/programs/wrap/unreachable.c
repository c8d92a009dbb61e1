#include "programs/wrap/unreachable.h"

#include <string.h>

/* The library also makes repairs that no rule asks for, and those must not fail a build. */
static bool would_rule_change(const struct lb_kernel *kernel, enum lb_key key)
{
    struct lb_request request = {.size = sizeof request};
    uint32_t before[3] = {0};
    uint32_t after[3] = {0};
    const bool has_before = lb_kernel_bound(kernel, LB_BEFORE, key, before) == LB_PRESENT;
    const bool has_after = lb_kernel_bound(kernel, LB_AFTER, key, after) == LB_PRESENT;

    if (has_before == has_after && memcmp(before, after, sizeof after) == 0)
        return false;
    /* `clamp: true` lowers these two with no request for either. No repair does. */
    if ((key == LB_MIN_BLOCKS || key == LB_WAVES_PER_EU) && has_after && after[0] < before[0])
        return true;
    return lb_kernel_request(kernel, key, &request) == LB_OK;
}

static enum lb_status check_kernel(const struct pass *pass, struct lb_kernel *kernel,
                                   struct reporter *reporter)
{
    const char *why = pass->check_data;

    for (enum lb_key key = 0; lb_key_name(key); key++) {
        if (!would_rule_change(kernel, key))
            continue;
        report(reporter, LB_ERROR, "unsupported", pass->source ? pass->source : pass->path,
               "a rule would change %s of '%.200s', but %s", lb_key_name(key),
               lb_kernel_name(kernel), why);
        return LB_ERR_INPUT;
    }
    return LB_OK;
}

int check_needs_no_edit(struct applier *applier, struct pass *pass, const char *why)
{
    pass->inspect_only = true;
    pass->check = check_kernel;
    pass->check_data = why;
    return apply_pass(applier, pass);
}
