/* The public calls that tell what is asked of a kernel. */
#include "base/sized.h"
#include "model/fit.h"

enum lb_status lb_kernel_request(const struct lb_kernel *kernel, enum lb_key key,
                                 struct lb_request *request)
{
    if (!kernel || !kernel->requests || !lb_key_name(key))
        return LB_ERR_USAGE;
    const struct requests *requests = kernel->requests;
    const struct setting *firm = requests_firm(requests, key);
    const struct setting *asked = firm ? firm : requests->fallback[key];

    if (!asked)
        return LB_ERR_USAGE;
    struct lb_request found = {.setting = {.key = key, .strip = asked->verb == VERB_STRIP},
                               .if_unset = !firm || (requests->flags & LB_IF_UNSET) != 0,
                               .location = &asked->place};
    memcpy(found.setting.value, asked->value.dim, sizeof found.setting.value);
    return sized_write(request, &found, sizeof found) ? LB_OK : LB_ERR_USAGE;
}

enum lb_status lb_kernel_budget(const struct lb_kernel *kernel, enum lb_budget_kind kind,
                                uint32_t *limit)
{
    if (!kernel || !kernel->requests || !limit || (unsigned)kind >= BUDGET_COUNT ||
        !kernel->requests->budgets[kind])
        return LB_ERR_USAGE;
    *limit = kernel->requests->budgets[kind]->limit;
    return LB_OK;
}

enum lb_status lb_kernel_hottest_launch(const struct lb_kernel *kernel, struct lb_launch *launch)
{
    const struct launch *hottest = kernel ? lbi_fit_hottest_launch(kernel) : NULL;

    if (!hottest)
        return LB_ERR_USAGE;
    return lb_kernel_launch(kernel, (size_t)(hottest - kernel->launches), launch);
}
