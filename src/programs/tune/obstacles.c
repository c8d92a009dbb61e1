/* A large program has hundreds of kernels that a trace never launches. So an obstacle that the
 * results show under each kernel's table gets one warning for all its kernels. Any other obstacle,
 * and any that costs a kernel its earlier rule, gets a warning for each. */
#include "programs/tune/obstacles.h"

enum { MOST_NAMES = 3 };

static const struct {
    const char *reason;
    bool is_in_results;
} obstacles[OBSTACLE_COUNT] = {
    [OBSTACLE_UNKNOWN_LAUNCH] = {"a new thread bound could break a launch of unknown size", true},
    [OBSTACLE_NO_BLOCK_SIZE] = {"the block size is not known; state launches with --rules, or give "
                                "one --threads value",
                                true},
    [OBSTACLE_CALLEES] = {"registers and spills are not known until the code is linked", true},
    [OBSTACLE_CANNOT_LAUNCH] = {"no candidate can launch", true},
    [OBSTACLE_DIVIDED] = {"several kernels have this name, and they need different bounds", false},
    [OBSTACLE_NO_NAME] = {"no name that holds in another checkout reaches only this kernel", false},
    [OBSTACLE_UNLIKE_VERSION] = {"it would also reach the version for that target with a suffix, "
                                 "which is not known to need the same bounds",
                                 false},
};

enum obstacle obstacle_for(const struct family *family)
{
    const struct tuned_kernel *kernel = family->first;

    if (kernel->own_threads == 0 && kernel->has_unknown_launch)
        return OBSTACLE_UNKNOWN_LAUNCH;
    if (kernel->guesses[GUESS_BLOCK_SIZE])
        return OBSTACLE_NO_BLOCK_SIZE;
    if (kernel->guesses[GUESS_CALLEES])
        return OBSTACLE_CALLEES;
    if (!kernel->best)
        return OBSTACLE_CANNOT_LAUNCH;
    if (family->is_divided)
        return OBSTACLE_DIVIDED;
    if (!kernel_would_change(kernel))
        return NO_OBSTACLE;
    if (!family->has_exact_name)
        return OBSTACLE_NO_NAME;
    if (family->has_unlike_version)
        return OBSTACLE_UNLIKE_VERSION;
    return NO_OBSTACLE;
}

/* Kernels that share one warning. */
struct group {
    const struct tuned_kernel *named[MOST_NAMES];
    size_t count;
};

static void add_to_group(struct group *group, const struct tuned_kernel *kernel)
{
    if (group->count < MOST_NAMES)
        group->named[group->count] = kernel;
    group->count++;
}

/* As in "'a', 'b' and 'c'", or "'a', 'b', 'c' and 7 more". */
static void list_group(const struct group *group, struct buf *out)
{
    for (size_t i = 0; i < group->count && i < MOST_NAMES; i++) {
        const struct tuned_kernel *kernel = group->named[i];
        if (i > 0)
            lbi_buf_append_text(out, i + 1 == group->count ? " and " : ", ");
        lbi_buf_printf(out, "'%.200s'", kernel->label);
        /* A container may hold the kernel for several targets. */
        if (kernel->module->member)
            lbi_buf_printf(out, " (%.32s)", kernel->module->target);
    }
    if (group->count > MOST_NAMES)
        lbi_buf_printf(out, " and %zu more", group->count - MOST_NAMES);
}

static void warn(const struct tuner *tuner, const struct group *group, enum obstacle obstacle,
                 bool had_rule)
{
    struct buf list = buf_new(tuner->memory);

    list_group(group, &list);
    const char *names = lbi_buf_string(&list);
    if (tuner_has_memory(tuner))
        report(tuner->reporter, LB_WARNING, "no-rule", tuner->input.name,
               "no rule is written for %s%s: %s", names,
               had_rule ? ", and its earlier one is removed" : "", obstacles[obstacle].reason);
    lbi_buf_free(&list);
}

void obstacles_report(const struct tuner *tuner, const struct buf *families, const bool *had_rule)
{
    struct group groups[OBSTACLE_COUNT] = {0};

    for (size_t i = 0; i < BUF_COUNT(*families, struct family); i++) {
        const struct family *family = &BUF_ITEMS(*families, struct family)[i];
        const struct group alone = {.named = {family->first}, .count = 1};
        const enum obstacle obstacle = obstacle_for(family);

        if (obstacle == NO_OBSTACLE)
            continue;
        if (obstacles[obstacle].is_in_results && !had_rule[i])
            add_to_group(&groups[obstacle], family->first);
        else
            warn(tuner, &alone, obstacle, had_rule[i]);
    }
    for (enum obstacle obstacle = NO_OBSTACLE; obstacle < OBSTACLE_COUNT; obstacle++)
        if (groups[obstacle].count > 0)
            warn(tuner, &groups[obstacle], obstacle, false);
}
