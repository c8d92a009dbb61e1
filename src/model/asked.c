/* Requests, budgets and launches in their public forms. */
#include "base/sized.h"
#include "model/fit.h"
#include "model/shape.h"

enum lb_status lbi_request_write(struct lb_request *request, const struct setting *asked,
                                 bool if_unset)
{
    struct lb_request found = {.setting = {.key = asked->key, .strip = asked->verb == VERB_STRIP},
                               .if_unset = if_unset,
                               .location = &asked->place};

    memcpy(found.setting.value, asked->value.dim, sizeof found.setting.value);
    return sized_write(request, &found, sizeof found) ? LB_OK : LB_ERR_USAGE;
}

enum lb_status lb_kernel_request(const struct lb_kernel *kernel, enum lb_key key,
                                 struct lb_request *request)
{
    const struct requests *requests = kernel ? kernel->requests : NULL;

    if (!requests || !lb_key_name(key) || !requests_any(requests, key))
        return LB_ERR_USAGE;
    const bool if_unset = !requests_firm(requests, key) || (requests->flags & LB_IF_UNSET) != 0;
    return lbi_request_write(request, requests_any(requests, key), if_unset);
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

bool lbi_launch_read(struct launch *ours, const struct lb_launch *theirs)
{
    struct lb_launch given;

    if (!sized_read(&given, sizeof given, theirs))
        return false;
    *ours = (struct launch){.block = lbi_bound_from_values(given.block, 3, false),
                            .threads = given.threads,
                            .cluster = lbi_bound_from_values(given.cluster, 3, false),
                            .cluster_blocks = given.cluster_blocks,
                            .dynamic_shared = given.dynamic_shared,
                            .has_dynamic_shared =
                                given.has_dynamic_shared != 0 || given.dynamic_shared > 0,
                            .shared = given.shared,
                            .count = given.count,
                            .ns = given.ns};
    return true;
}

enum lb_status lbi_launch_write(struct lb_launch *theirs, const struct launch *ours)
{
    struct lb_launch found = {.threads = ours->threads,
                              .dynamic_shared = ours->dynamic_shared,
                              .has_dynamic_shared = ours->has_dynamic_shared,
                              .shared = ours->shared,
                              .cluster_blocks = ours->cluster_blocks,
                              .count = ours->count,
                              .ns = ours->ns};

    memcpy(found.block, ours->block.dim, sizeof found.block);
    memcpy(found.cluster, ours->cluster.dim, sizeof found.cluster);
    return sized_write(theirs, &found, sizeof found) ? LB_OK : LB_ERR_USAGE;
}

enum lb_status lb_kernel_launch(const struct lb_kernel *kernel, size_t index,
                                struct lb_launch *launch)
{
    if (!kernel || index >= kernel->launch_count)
        return LB_ERR_USAGE;
    return lbi_launch_write(launch, &kernel->launches[index]);
}

enum lb_status lb_kernel_hottest_launch(const struct lb_kernel *kernel, struct lb_launch *launch)
{
    const struct launch *hottest = kernel ? lbi_fit_hottest_launch(kernel) : NULL;

    return hottest ? lbi_launch_write(launch, hottest) : LB_ERR_USAGE;
}

int lb_setting_breaks_launch(const struct lb_setting *setting, const struct lb_launch *launch)
{
    struct launch fact;

    if (!setting || setting->strip || !lb_key_name(setting->key) || !lbi_launch_read(&fact, launch))
        return 0;
    if (bound_is_set(fact.block))
        fact.threads = (uint32_t)smaller(lbi_bound_product(fact.block), UINT32_MAX);
    if (bound_is_set(fact.cluster))
        fact.cluster_blocks = lbi_bound_product(fact.cluster);
    return lbi_shape_breaks_launch(setting->key, lbi_bound_from_values(setting->value, 3, false),
                                   &fact);
}
