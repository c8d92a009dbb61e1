/* A large program has hundreds of kernels that a trace never launches. So an obstacle that the
 * results show under each kernel's table gets one warning for all its kernels. Any other obstacle
 * gets a warning for each. */
#include "programs/tune/obstacles.h"

#include "programs/tune/choice.h"

enum { MOST_NAMES = 3 };

static const struct {
    const char *reason;
    bool is_in_results;
} obstacles[OBSTACLE_COUNT] = {
    [OBSTACLE_UNKNOWN_LAUNCH] = {"a new thread bound could break a launch of unknown size", true},
    [OBSTACLE_NO_BLOCK_SIZE] = {"the block size is not known; state launches with --rules, or give "
                                "one --threads size and a -k with no wildcard",
                                true},
    [OBSTACLE_EXPLORED] =
        {"a thread bound would break a larger launch, so --threads only explores; state launches "
         "with --rules, or name the kernel with -k and no wildcard",
         true},
    [OBSTACLE_CALLEES] = {"registers and spills are not known until the code is linked", true},
    [OBSTACLE_OPTIONS] = {"the figures leave out some options of the build", true},
    [OBSTACLE_HARM] = {"it would make another kernel worse, through a function that both call",
                       true},
    [OBSTACLE_NO_ROW] = {"no row is marked", true},
    [OBSTACLE_DIVIDED] = {"several kernels have this name, and they need different bounds", false},
    [OBSTACLE_NO_NAME] = {"no name that holds in another checkout reaches only this kernel", false},
    [OBSTACLE_UNLIKE_VERSION] = {"it would also reach the version for that target with a suffix, "
                                 "which is not known to need the same bounds",
                                 false},
};

/* Whether a thread bound that may not be marked would have been a cure. */
static bool lacks_only_launches(const struct tuned_kernel *kernel)
{
    const struct row *standing = &kernel->searches[0].rows[0];

    if (kernel->knows_launches || !kernel->searches[0].sets_thread_bound ||
        kernel_would_change(kernel))
        return false;
    return !standing->can_launch ||
           (!kernel->has_authors_budget && standing->measured.spill_cost > SPILL_TOLERANCE);
}

enum obstacle obstacle_for(const struct family *family)
{
    const struct tuned_kernel *kernel = family->first;

    if (kernel->own_threads == 0 && kernel->has_unknown_launch && !kernel_would_change(kernel))
        return OBSTACLE_UNKNOWN_LAUNCH;
    if (kernel->guesses[GUESS_BLOCK_SIZE])
        return OBSTACLE_NO_BLOCK_SIZE;
    if (lacks_only_launches(kernel))
        return OBSTACLE_EXPLORED;
    if (kernel->guesses[GUESS_CALLEES])
        return OBSTACLE_CALLEES;
    if (!kernel_would_change(kernel) && kernel_withdrawn_row(kernel))
        return OBSTACLE_HARM;
    if (!kernel->best)
        return OBSTACLE_NO_ROW;
    if (family->is_divided)
        return OBSTACLE_DIVIDED;
    if (!kernel_would_change(kernel))
        return NO_OBSTACLE;
    if (kernel->guesses[GUESS_OPTIONS])
        return OBSTACLE_OPTIONS;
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

static void warn(const struct tuner *tuner, const struct group *group, enum obstacle obstacle)
{
    struct buf list = buf_new(tuner->memory);

    list_group(group, &list);
    const char *names = lbi_buf_string(&list);
    if (tuner_has_memory(tuner))
        report(tuner->reporter, LB_WARNING, "no-rule", tuner->input.name,
               "no rule is written for %s: %s", names, obstacles[obstacle].reason);
    lbi_buf_free(&list);
}

void obstacles_report(const struct tuner *tuner, const struct buf *families)
{
    struct group groups[OBSTACLE_COUNT] = {0};

    for (size_t i = 0; i < BUF_COUNT(*families, struct family); i++) {
        const struct family *family = &BUF_ITEMS(*families, struct family)[i];
        const struct group alone = {.named = {family->first}, .count = 1};
        const enum obstacle obstacle = obstacle_for(family);

        if (obstacle == NO_OBSTACLE)
            continue;
        if (obstacles[obstacle].is_in_results)
            add_to_group(&groups[obstacle], family->first);
        else
            warn(tuner, &alone, obstacle);
    }
    for (enum obstacle obstacle = NO_OBSTACLE; obstacle < OBSTACLE_COUNT; obstacle++)
        if (groups[obstacle].count > 0)
            warn(tuner, &groups[obstacle], obstacle);
}
