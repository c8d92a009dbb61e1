/* One decision, step by step:
 *
 *   precedence.c  one request for each key, from the strongest source that names it
 *   repair.c      the kernel's own bounds, mended
 *   here          sets aside what the format or the target cannot take
 *   safety.c      the new thread and cluster bounds, or a refusal
 *   here          any other key becomes what was asked for, since no launch depends on it
 *   checks.c      findings about the result, also against launches, compiled code and budgets
 *   here          the actions that lead from the declarations to the result
 *
 * nvidia.c and amd.c hold what differs between the vendors. setmaxnreg.c and extern_callee.c are
 * no steps of this: they need a PTX kernel's body, so format/ptx calls them after the decision. */
#include "policy/decide.h"

#include "model/shape.h"
#include "policy/amd.h"
#include "policy/checks.h"
#include "policy/nvidia.h"
#include "policy/precedence.h"
#include "policy/repair.h"
#include "policy/safety.h"

static void forget_requests(struct analysis *analysis, enum lb_key key)
{
    analysis->request[key] = setting_none();
    analysis->ir[key] = setting_none();
}

static void compare_read_only(const struct analysis *analysis, enum lb_key key)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct setting *request = &analysis->request[key];
    const struct bound present = kernel_before(kernel, key);

    /* On a GPU with no clusters, a rule's cluster size is meant for the other vendor. */
    if (request->verb != VERB_SET || bound_equal(present, request->value) ||
        (!bound_is_set(present) && !lbi_shape_has_clusters(kernel->module)))
        return;
    lbi_diag_begin(
        analysis->ctx, analysis_mismatch_level(analysis), DIAG_READ_ONLY, kernel_place(kernel, key),
        "%s of '%s' is %s, not %s; only the compiler can change it", kernel_key(kernel, key),
        kernel_label(kernel), bound_is_set(present) ? BOUND_TEXT(present) : "absent",
        BOUND_TEXT(request->value));
    end_finding(analysis, request->place);
}

/* For a key that the format records but no edit may change, such as AMDGPU's .cluster_dims. */
static void set_aside_read_only(struct analysis *analysis)
{
    FOR_EACH_KEY (key) {
        if (kernel_spelling(analysis->kernel, key)->conditions & READ_ONLY) {
            compare_read_only(analysis, key);
            forget_requests(analysis, key);
        }
    }
}

/* Only NVIDIA's cluster keys can be lacking, so the message is about those. */
static void drop_what_the_target_lacks(struct analysis *analysis)
{
    const struct lb_kernel *kernel = analysis->kernel;

    FOR_EACH_KEY (key) {
        if (!analysis_target_lacks(analysis, key))
            continue;
        if (bound_is_set(analysis_wanted(analysis, key).value)) {
            begin_warning(analysis, DIAG_CLUSTER_TARGET, kernel_place(kernel, key),
                          "%s of '%s' needs .target sm_90 or higher, not %s; dropping it",
                          kernel_key(kernel, key), kernel_label(kernel), kernel->module->arch);
            end_finding(analysis, analysis->request[key].place);
        }
        /* With no request left, the key ends up as `own`, so this removes any declaration. */
        analysis->own[key] =
            setting_strip(key, analysis->request[key].source, analysis->request[key].place);
        forget_requests(analysis, key);
    }
}

static void set_result(struct decision *decision, enum lb_key key, struct setting chosen)
{
    decision->after[key] = chosen.value;
    decision->asked_at[key] = setting_asked_at(chosen);
}

static bool is_in_play(const struct analysis *analysis, enum lb_key key)
{
    return analysis->request[key].verb != VERB_NONE || analysis->own[key].verb != VERB_NONE;
}

static void choose_bounds(struct analysis *analysis, struct decision *decision)
{
    /* A required form takes neither branch: it is chosen together with its maximum. */
    FOR_EACH_KEY (key) {
        if (lbi_key(key)->role == ROLE_MAXIMUM) {
            if (!is_in_play(analysis, key) && !is_in_play(analysis, lbi_key(key)->partner))
                continue;
            const struct bound_pair pair = lbi_safety_choose(analysis, key);
            set_result(decision, key, pair.maximum);
            set_result(decision, lbi_key(key)->partner, pair.required);
        } else if (!key_has_partner(key) && is_in_play(analysis, key)) {
            set_result(decision, key, analysis_wanted(analysis, key));
        }
    }
    analysis->vendor->complete(analysis, decision);
}

/* IR may state a required size only in a form that llc does not read. If the maximum is removed,
 * that size must be written in a form that llc reads, or the kernel would compile with no bound. */
static bool takes_over_from_maximum(const struct analysis *analysis, enum lb_key key,
                                    const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const enum lb_key maximum = lbi_key(key)->partner;

    return lbi_key(key)->role == ROLE_REQUIRED && kernel->declared[key].last.form == FORM_DROPPED &&
           bound_is_set(kernel_before(kernel, maximum)) && !bound_is_set(decision->after[maximum]);
}

static enum action action_for(const struct analysis *analysis, enum lb_key key,
                              const struct decision *decision)
{
    const struct bound after = decision->after[key];
    const struct lb_kernel *kernel = analysis->kernel;
    /* A declaration that has no value, such as a macro argument, is stripped all the same. */
    const bool is_stripped =
        analysis->request[key].verb == VERB_STRIP && kernel->declared[key].count > 0;

    if (!analysis->needs_rewrite[key] && !is_stripped &&
        !takes_over_from_maximum(analysis, key, decision) &&
        bound_equal(kernel_before(kernel, key), after))
        return ACTION_KEEP;
    return bound_is_set(after) ? ACTION_WRITE : ACTION_REMOVE;
}

struct decision lbi_decide_to_keep(const struct lb_kernel *kernel)
{
    struct decision decision = {.is_refused = true};

    FOR_EACH_KEY (key) {
        decision.after[key] = kernel_before(kernel, key);
        decision.action[key] = ACTION_KEEP;
    }
    return decision;
}

struct decision lbi_decide(struct lb_ctx *ctx, const struct lb_kernel *kernel,
                           const struct requests *requests, const struct target *target)
{
    struct analysis analysis = {.ctx = ctx,
                                .kernel = kernel,
                                .vendor = kernel->module->vendor == LB_NVIDIA ? lbi_nvidia_policy()
                                                                              : lbi_amd_policy(),
                                .target = target,
                                .requests = requests};
    struct decision decision = {0};

    lbi_precedence_apply(&analysis);
    set_aside_read_only(&analysis);
    lbi_repair_declarations(&analysis);
    drop_what_the_target_lacks(&analysis);
    choose_bounds(&analysis, &decision);
    if (!analysis.refused)
        lbi_check_bounds(&analysis, &decision);
    if (analysis.refused)
        return lbi_decide_to_keep(kernel);
    FOR_EACH_KEY (key)
        decision.action[key] = action_for(&analysis, key, &decision);
    return decision;
}
