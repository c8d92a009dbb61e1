/* A candidate is compiled only if it could be marked, or is the next trial worth showing. A sweep
 * goes through up to three stages:
 *
 *  1. the thread bound alone, and the kernel without its own limits, unless nothing can be gained;
 *  2. if there are spills to remove, the lowest min_resident, which shows how few are possible;
 *  3. the lowest min_resident that secures more occupancy than the leader has, again and again,
 *     until one clearly adds spills, is refused, or does not give what it should.
 *
 * The end rests on one assumption: that fewer registers never mean far fewer spills. The runs that
 * it saves are also the slowest, since a compiler takes longest over code that spills.
 *
 * In each round every sweep names its next candidate, and one run of the compiler serves all the
 * kernels of a module. */
#include "programs/tune/tuner.h"

enum {
    /* Of two candidates that both spill, the one with fewer registers may spill a quarter less. */
    SPILL_NOISE_DIVISOR = 4,
    REGISTERS_WORTH_A_TRIAL = 16
};

/* ---- Pruning ---- */

/* Below full occupancy, it may give more blocks, or more registers at the same number. */
static bool first_stage_is_worth_a_run(const struct candidate *candidate)
{
    const struct candidate *original = original_of(candidate);

    return !is_usable(original) || original->measured.spill_cost > 0 ||
           figure(original, LB_FIELD_WAVES) < figure(original, LB_FIELD_MAX_WAVES);
}

/* Whether it may show the fewest spills that are possible: it is the lowest min_resident, or the
 * one before it has too little occupancy for a launch or a budget. */
static bool has_most_registers_in_reach(const struct candidate *step)
{
    const struct candidate *before = step - 1;

    if (before->kind != WITH_MIN_RESIDENT && step->kernel->module->back_end->spills_by_choice)
        return true;
    return before->state == MEASURED && !is_usable(before);
}

static bool step_is_worth_a_run(const struct candidate *step, const struct candidate *leader)
{
    const struct candidate *before = step - 1;

    if (!leader || step->expected_blocks > blocks_of(leader))
        return true;
    if (leader->measured.spill_cost > 0 && has_most_registers_in_reach(step))
        return true;
    if (step->expected_blocks < blocks_of(leader) ||
        (before->kind == WITH_MIN_RESIDENT && before->expected_blocks == step->expected_blocks))
        return false;
    return !is_secured(leader) || leader->measured.spill_cost > 0 ||
           step->most_registers >= figure(leader, LB_FIELD_REGISTERS) + REGISTERS_WORTH_A_TRIAL;
}

/* Whether a min_resident that has been tried shows that no higher one can win. */
static bool ends_the_sweep(const struct candidate *step, const struct candidate *leader,
                           uint64_t spill_limit)
{
    if (step->state == REFUSED)
        return true;
    return leader && (blocks_of(step) < step->expected_blocks ||
                      step->measured.spill_cost > spill_limit + spill_limit / SPILL_NOISE_DIVISOR);
}

/* NULL once the sweep is over. */
static struct candidate *next_candidate(const struct tuner *tuner, const struct sweep *sweep)
{
    const struct candidate *leader = choice_leader(tuner, sweep);
    const uint64_t spill_limit = choice_spill_limit(tuner, sweep);

    FOR_EACH_CANDIDATE (candidate, sweep) {
        const bool is_step = candidate->kind == WITH_MIN_RESIDENT;

        if (candidate->state != UNTRIED && is_step &&
            ends_the_sweep(candidate, leader, spill_limit))
            return NULL;
        if (candidate->state == UNTRIED && candidate->expected_blocks > 0 &&
            (is_step ? step_is_worth_a_run(candidate, leader)
                     : first_stage_is_worth_a_run(candidate)))
            return candidate;
    }
    return NULL;
}

/* ---- Rounds ---- */

/* A variant has one candidate of a kernel, so the kernel's Nth goes to its module's Nth variant. */
static void queue_next(const struct tuner *tuner, struct tuned_kernel *kernel, struct buf *variants,
                       size_t index)
{
    FOR_EACH_SWEEP (sweep, kernel) {
        if (kernel->bound_refusal && sweep->sets_thread_bound)
            plan_without_new_bound(kernel, sweep);
        choice_judge_sweep(sweep);
        struct candidate *next = tuner->tries_all ? NULL : next_candidate(tuner, sweep);
        if (next)
            compile_queue(variants, index++, next);
        for (size_t i = 0; tuner->tries_all && i < sweep->count; i++)
            if (sweep->candidates[i].state == UNTRIED)
                compile_queue(variants, index++, &sweep->candidates[i]);
    }
}

/* Returns the variants. The first round has each kernel as it stands. */
static struct buf next_round(const struct tuner *tuner, bool is_first)
{
    struct buf variants = new_buf();

    for (const struct module *module = tuner->modules; module; module = module->next) {
        const size_t first_index = BUF_COUNT(variants, struct variant);
        for (size_t i = 0; i < module->kernel_count; i++)
            if (is_first)
                compile_queue(&variants, first_index, &module->kernels[i].original);
            else
                queue_next(tuner, &module->kernels[i], &variants, first_index);
    }
    return variants;
}

bool explore(struct tuner *tuner)
{
    struct buf variants = next_round(tuner, true);

    if (!compile_variants(tuner, &variants))
        return false;
    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
        plan_kernel(tuner, kernel);
    while ((variants = next_round(tuner, false)).length > 0)
        if (!compile_variants(tuner, &variants))
            return false;
    return true;
}
