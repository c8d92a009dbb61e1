/* Why a kernel can get no rule, and the warnings that say so.
 *
 * A large program has hundreds of kernels that a trace never launches. So a reason that the
 * results show under each kernel's table gets one warning for all its kernels. Any other reason
 * gets a warning for each. */
#include "programs/tune/saving.h"

enum { MOST_NAMES = 3 };

static const struct {
    const char *text;
    bool is_in_results;
} reasons[NO_RULE_COUNT] = {
    [NO_RULE_UNKNOWN_LAUNCH] = {"a new thread bound could break a launch of unknown size", true},
    [NO_RULE_NO_BLOCK_SIZE] = {"the block size is not known; state launches with --rules, or give "
                               "one --threads size and a -k with no wildcard",
                               true},
    [NO_RULE_EXPLORED] =
        {"a thread bound would break a larger launch, so --threads only explores; state launches "
         "with --rules, or name the kernel with -k and no wildcard",
         true},
    [NO_RULE_CALLEES] = {"registers and spills are not known until the code is linked", true},
    [NO_RULE_OPTIONS] = {"the figures leave out some options of the build", true},
    [NO_RULE_HARM] = {"it would make another kernel worse, through a function that both call",
                      true},
    [NO_RULE_NO_BEST] = {"no row is marked", true},
    [NO_RULE_DISAGREEMENT] = {"several kernels have this name, or several GPUs this code, and they "
                              "need different bounds",
                              false},
    [NO_RULE_NO_NAME] = {"no name that holds in another checkout reaches only this kernel", false},
    [NO_RULE_UNLIKE_VERSION] = {"it would also reach the version for that target with a suffix, "
                                "which is not known to need the same bounds",
                                false},
    [NO_RULE_UNLIKE_CODE] =
        {"another file has a static kernel of that name, with other figures and "
         "no source to tune; rename one of them",
         false},
};

/* Whether a thread bound that may not be marked would have been a cure. */
static bool lacks_only_launches(const struct tuned_kernel *kernel)
{
    const struct candidate *original = &kernel->sweeps[0].candidates[0];

    if (kernel->knows_launches || !kernel->sweeps[0].sets_thread_bound ||
        kernel_would_change(kernel))
        return false;
    return !original->can_launch ||
           (!kernel->author_chose_registers && original->measured.spill_cost > SPILL_TOLERANCE);
}

static enum no_rule fault_of_name(const struct namesakes *namesakes)
{
    if (!namesakes->is_exact[FORM_SIGNATURE] && !namesakes->is_exact[FORM_SYMBOL])
        return NO_RULE_NO_NAME;
    if (namesakes->has_unlike_version)
        return NO_RULE_UNLIKE_VERSION;
    return namesakes->has_unlike_code ? NO_RULE_UNLIKE_CODE : RULE_IS_POSSIBLE;
}

size_t no_rule_trial_count(const struct namesakes *namesakes)
{
    return fault_of_name(namesakes) == RULE_IS_POSSIBLE ? namesakes->trial_count : 0;
}

enum no_rule no_rule_reason(const struct namesakes *namesakes)
{
    const struct tuned_kernel *kernel = namesakes->first;

    if (kernel->own_threads == 0 && kernel->has_unknown_launch && !kernel_would_change(kernel))
        return NO_RULE_UNKNOWN_LAUNCH;
    if (kernel->caveats[CAVEAT_BLOCK_SIZE])
        return NO_RULE_NO_BLOCK_SIZE;
    if (lacks_only_launches(kernel))
        return NO_RULE_EXPLORED;
    /* The cure for a refusal raises the cap, which suits any callee that the old one did. */
    if (kernel->caveats[CAVEAT_CALLEES] && !kernel->need.knows_callees && !kernel->need.refuser)
        return NO_RULE_CALLEES;
    if (!kernel_would_change(kernel) && kernel_withdrawn(kernel))
        return NO_RULE_HARM;
    if (!kernel->best)
        return NO_RULE_NO_BEST;
    if (namesakes->disagree)
        return NO_RULE_DISAGREEMENT;
    if (!kernel_would_change(kernel))
        return RULE_IS_POSSIBLE;
    return kernel->caveats[CAVEAT_OPTIONS] ? NO_RULE_OPTIONS : fault_of_name(namesakes);
}

/* The kernels that share one warning. */
struct warning {
    const struct tuned_kernel *named[MOST_NAMES];
    size_t count;
};

/* It lists them as in "'a', 'b' and 'c'", or "'a', 'b', 'c' and 7 more". */
static void warn(struct tuner *tuner, const struct warning *warning, enum no_rule reason)
{
    struct buf list = new_buf();

    for (size_t i = 0; i < warning->count && i < MOST_NAMES; i++) {
        const struct tuned_kernel *kernel = warning->named[i];
        if (i > 0)
            lbi_buf_append_text(&list, i + 1 == warning->count ? " and " : ", ");
        lbi_buf_printf(&list, "'%.200s'", kernel_title(kernel));
        /* The inputs may hold the kernel for several targets. */
        if (kernel->module->member || !tuner->only_file)
            lbi_buf_printf(&list, " (%.32s)", kernel->module->target);
    }
    if (warning->count > MOST_NAMES)
        lbi_buf_printf(&list, " and %zu more", warning->count - MOST_NAMES);
    report(&tuner->reporter, LB_WARNING, "no-rule", tuner->only_file,
           "no rule is written for %s: %s", lbi_buf_string(&list), reasons[reason].text);
    lbi_buf_free(&list);
}

static void warn_of_trials(struct tuner *tuner, const struct namesakes *namesakes)
{
    const enum no_rule fault = fault_of_name(namesakes);

    report(&tuner->reporter, LB_WARNING, "no-rule", tuner->only_file,
           "the trials of '%.200s' (%.32s) are left out from %zu.yaml on: %s",
           kernel_title(namesakes->first), namesakes->first->module->target,
           no_rule_trial_count(namesakes) + 1,
           reasons[fault == RULE_IS_POSSIBLE ? NO_RULE_DISAGREEMENT : fault].text);
}

void no_rule_warn(struct tuner *tuner, const struct buf *groups)
{
    struct warning shared[NO_RULE_COUNT] = {0};

    FOR_EACH_ITEM (const struct namesakes, namesakes, *groups) {
        const enum no_rule reason = no_rule_reason(namesakes);
        struct warning *warning = &shared[reason];

        if (reasons[reason].is_in_results && warning->count++ < MOST_NAMES)
            warning->named[warning->count - 1] = namesakes->first;
        if (!reasons[reason].is_in_results && reason != RULE_IS_POSSIBLE)
            warn(tuner, &(struct warning){{namesakes->first}, 1}, reason);
        if (tuner->trials_path && no_rule_trial_count(namesakes) < namesakes->first->trial_count)
            warn_of_trials(tuner, namesakes);
    }
    for (enum no_rule reason = RULE_IS_POSSIBLE; reason < NO_RULE_COUNT; reason++)
        if (shared[reason].count > 0)
            warn(tuner, &shared[reason], reason);
}
