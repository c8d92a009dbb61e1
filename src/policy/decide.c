/* Runs the steps of a decision in order, and turns the result into actions. */
#include "policy/decision.h"

/* Where the target has no clusters, a maximum can go: no launch has one to break. */
static void drop_cluster_maximum(struct decision *decision)
{
    struct lb_kernel *kernel = decision->kernel;
    struct wish *wish = &decision->wishes[LB_MAX_CLUSTER_BLOCKS];

    if (wish->verb == VERB_SET ||
        (wish->verb == VERB_NONE && bound_is_set(kernel->after[LB_MAX_CLUSTER_BLOCKS]))) {
        lbi_diag_begin(decision->ctx, AS_WARNING, DIAG_CLUSTER_TARGET,
                       kernel_place(kernel, LB_MAX_CLUSTER_BLOCKS),
                       ".maxclusterrank of '%s' needs .target sm_90 or higher, not %s; dropping it",
                       kernel_label(kernel), kernel->module->arch);
        decision_end(decision, LB_MAX_CLUSTER_BLOCKS);
    }
    kernel->after[LB_MAX_CLUSTER_BLOCKS] = bound_none();
    *wish = decision->ir[LB_MAX_CLUSTER_BLOCKS] = (struct wish){0};
}

/* Group ids are compiled for .cluster_dims, and its absence proves nothing, so it is never edited.
 */
static void compare_cluster_dims(struct decision *decision)
{
    struct lb_kernel *kernel = decision->kernel;
    struct wish *wish = &decision->wishes[LB_REQUIRED_CLUSTER_BLOCKS];
    const struct bound present = kernel_before(kernel, LB_REQUIRED_CLUSTER_BLOCKS);

    if (wish->verb == VERB_SET && bound_is_set(present) && !bound_equal(present, wish->value)) {
        lbi_diag_begin(decision->ctx, AS_WARNING, DIAG_READ_ONLY,
                       kernel_place(kernel, LB_REQUIRED_CLUSTER_BLOCKS),
                       ".cluster_dims of '%s' is %s, not %s; only the compiler can change it",
                       kernel_label(kernel), BOUND_TEXT(present), BOUND_TEXT(wish->value));
        decision_end(decision, LB_REQUIRED_CLUSTER_BLOCKS);
    }
    *wish = decision->ir[LB_REQUIRED_CLUSTER_BLOCKS] = (struct wish){0};
}

static enum action action_for(const struct decision *decision, enum lb_key key)
{
    const struct lb_kernel *kernel = decision->kernel;
    const bool stripped =
        decision->wishes[key].verb == VERB_STRIP && kernel->declared[key].count > 0;

    if (!decision->repaired[key] && !stripped &&
        bound_equal(kernel_before(kernel, key), kernel->after[key]))
        return ACTION_KEEP;
    return bound_is_set(kernel->after[key]) ? ACTION_WRITE : ACTION_REMOVE;
}

bool lbi_decide(struct decision *decision)
{
    struct lb_kernel *kernel = decision->kernel;
    const bool is_nvidia = kernel_vendor(kernel) == LB_NVIDIA;

    FOR_EACH_KEY (key)
        kernel->origin[key] = decision->wishes[key].place;
    if (!is_nvidia)
        compare_cluster_dims(decision);
    lbi_repair_declarations(decision);
    if (is_nvidia && kernel->module->target.sm < FIRST_CLUSTER_SM)
        drop_cluster_maximum(decision);
    FOR_EACH_KEY (key) {
        if (key_is_maximum(key))
            lbi_safety_apply(decision, key);
        else if (lbi_key_partner(key) == key && decision->wishes[key].verb != VERB_NONE)
            kernel->after[key] = decision->wishes[key].value;
    }
    if (is_nvidia && decision_has_flag(decision, LB_CLAMP))
        lbi_clamp_min_blocks(decision);
    kernel->add_explicit_cluster = kernel->module->format == FORMAT_PTX &&
                                   !kernel->explicit_cluster.present &&
                                   decision->ir[LB_REQUIRED_CLUSTER_BLOCKS].verb == VERB_SET &&
                                   bound_is_set(kernel->after[LB_REQUIRED_CLUSTER_BLOCKS]);
    if (!decision->failed)
        lbi_validate_kernel(decision);
    FOR_EACH_KEY (key) {
        if (decision->failed)
            kernel->after[key] = kernel_before(kernel, key);
        else
            kernel->action[key] = action_for(decision, key);
    }
    kernel->add_explicit_cluster &= !decision->failed;
    return !decision->failed;
}
