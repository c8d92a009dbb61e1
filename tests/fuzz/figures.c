/* The targets for compiled code that is only read. Whatever figures a file claims, they must agree
 * with each other, with the gates that are built on them, and with a run for one kernel alone. */
#include <stdio.h>

#include "fuzz/listed.h"
#include "fuzz/targets.h"

enum { MOST_THREADS = 1024 };

static bool is_within_bound(uint32_t threads, const uint32_t bound[3])
{
    const uint64_t area = smaller((uint64_t)bound[0] * bound[1], UINT32_MAX);

    return bound[0] == 0 || threads <= area * bound[2];
}

static const char *check_kernel(const struct listed_kernel *kernel)
{
    const struct lb_occupancy *occupancy = &kernel->occupancy;
    const uint32_t threads = kernel->figures.launchable_threads;

    if (kernel->has_occupancy &&
        (occupancy->waves > occupancy->max_waves || occupancy->percent > 100))
        return "the occupancy is above what the hardware holds";
    if (!kernel->has_figures || threads == LB_NOT_RECORDED)
        return NULL;
    if (threads > MOST_THREADS || !is_within_bound(threads, kernel->bounds[LB_REQUIRED_THREADS]))
        return "the largest block that can launch is above a limit";
    const uint32_t *required = kernel->bounds[LB_REQUIRED_THREADS];
    const uint32_t *stated = required[0] > 0 ? required : kernel->bounds[LB_MAX_THREADS];
    const bool falls_short =
        stated[0] > 0 && threads < MOST_THREADS && is_within_bound(threads + 1, stated);
    if ((threads == 0 || falls_short) != (kernel->figures.cannot_launch != 0))
        return "cannot_launch disagrees with the largest block";
    return NULL;
}

/* Over all the kernels, of the figures that are recorded. */
struct extremes {
    uint32_t most_spills, most_stack_bytes, fewest_threads;
};

static void raise_to(uint32_t *most, uint32_t figure)
{
    if (figure != LB_NOT_RECORDED && figure > *most)
        *most = figure;
}

static uint64_t certain(uint32_t figure, uint32_t noted)
{
    if (figure != LB_NOT_RECORDED)
        return figure;
    return noted != LB_NOT_RECORDED ? noted : 0;
}

/* A budget counts both kinds together. */
static uint32_t certain_spills(const struct lb_figures *figures)
{
    return (uint32_t)smaller(certain(figures->spills, figures->noted_spills) +
                                 certain(figures->scalar_spills, figures->noted_scalar_spills),
                             LB_NOT_RECORDED - 1);
}

static struct extremes extremes_of(const struct listed *listed)
{
    struct extremes extremes = {.fewest_threads = MOST_THREADS};

    for (size_t i = 0; i < listed->count; i++) {
        const struct lb_figures *figures = &listed->kernels[i].figures;
        if (!listed->kernels[i].has_figures)
            continue;
        raise_to(&extremes.most_spills, certain_spills(figures));
        raise_to(&extremes.most_stack_bytes, figures->stack_bytes);
        if (figures->launchable_threads < extremes.fewest_threads)
            extremes.fewest_threads = figures->launchable_threads;
    }
    return extremes;
}

static bool is_over_budget(struct slice input, const char *key, uint32_t limit)
{
    struct outcome outcome;
    char rules[96];

    (void)snprintf(rules, sizeof rules, "rules: [{kernel: '*', %s: %" PRIu32 "}]", key, limit);
    outcome_of(&outcome, (struct trial){.rules = rules, .inspect_only = true}, input);
    const bool is_over = outcome_has(&outcome, "over-budget");
    outcome_free(&outcome);
    return is_over;
}

static const char *check_budget(struct slice input, const char *key, uint32_t most)
{
    if (is_over_budget(input, key, most))
        return "a budget that equals the figure fails";
    if (most > 0 && !is_over_budget(input, key, most - 1))
        return "a budget below the figure passes";
    return NULL;
}

static const char *check_launch(struct slice input, uint32_t launchable)
{
    struct outcome outcome;
    char rules[96];

    if (launchable == MOST_THREADS)
        return NULL;
    (void)snprintf(rules, sizeof rules,
                   "rules: [{kernel: '*', launches: [{threads: %" PRIu32 "}]}]", launchable + 1);
    outcome_of(&outcome, (struct trial){.rules = rules, .inspect_only = true}, input);
    const bool passes = outcome.status == LB_OK;
    outcome_free(&outcome);
    return passes ? "a launch above the largest block passes" : NULL;
}

static bool have_same_figures(const struct lb_figures *a, const struct lb_figures *b)
{
    return a->registers == b->registers && a->scalar_registers == b->scalar_registers &&
           a->shared_bytes == b->shared_bytes && a->stack_bytes == b->stack_bytes &&
           a->spills == b->spills && a->scalar_spills == b->scalar_spills &&
           a->barriers == b->barriers && a->launchable_threads == b->launchable_threads;
}

/* Kernels share the walk over their callees, and the last one inherits the most from the others. */
static const char *check_last_alone(struct slice input, const struct listed_kernel *last)
{
    struct listed alone;

    if (last->symbol[0] == '\0')
        return NULL;
    listed_of(&alone, (struct trial){.select = last->symbol, .inspect_only = true}, input);
    const bool is_same = alone.count > 0 &&
                         have_same_figures(&alone.kernels[alone.count - 1].figures, &last->figures);
    listed_free(&alone);
    return is_same ? NULL : "a kernel's figures depend on which others are selected";
}

/* Each of these reads the input again, so an input gets one of them. */
static const char *check_one_gate(struct slice input, const struct listed *listed)
{
    enum { SPILLS, STACK, LAUNCH, ALONE, CHECK_COUNT };
    const struct extremes extremes = extremes_of(listed);
    struct choices choices = choices_of(input);

    switch (choose(&choices, CHECK_COUNT)) {
    case SPILLS:
        return check_budget(input, "max_spills", extremes.most_spills);
    case STACK:
        return check_budget(input, "max_stack_bytes", extremes.most_stack_bytes);
    case LAUNCH:
        return check_launch(input, extremes.fewest_threads);
    default:
        return check_last_alone(input, &listed->kernels[listed->count - 1]);
    }
}

const char *fuzz_figures(struct slice input)
{
    static struct trial listing = {.inspect_only = true};
    struct listed listed;

    if (!listing.prepared)
        trial_prepare(&listing);
    listed_of(&listed, listing, input);
    const char *broken = broken_invariant_of(&listed.outcome, listing, input, 0, 0);
    for (size_t i = 0; !broken && i < listed.count; i++)
        broken = check_kernel(&listed.kernels[i]);
    if (!broken && listed.outcome.status == LB_OK && listed.count > 0)
        broken = check_one_gate(input, &listed);
    listed_free(&listed);
    return broken;
}
