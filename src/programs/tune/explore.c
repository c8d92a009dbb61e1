/* A candidate is compiled only if it could be marked, or is the next trial worth showing. A sweep
 * goes through up to three stages:
 *
 *  1. the thread bound alone, and the kernel without its own limits, unless nothing can be gained;
 *  2. if there are spills to remove, the lowest min_resident, which shows how few are possible;
 *  3. the lowest min_resident that secures more occupancy than the leader has, again and again,
 *     until one clearly adds spills, is refused, or does not give what it should. On the way, the
 *     one that leaves the most registers at the occupancy of the leader, or of the best.
 *
 * The end rests on one assumption: that fewer registers never mean far fewer spills. The runs that
 * it saves are also the slowest, since a compiler takes longest over code that spills.
 *
 * In each round every sweep names its next candidate, and one run of the compiler serves all the
 * kernels of a module. A module starts its next round without waiting for the others. */
#include "programs/tune/tuner.h"

enum {
    /* Of two candidates that both spill, the one with fewer registers may spill a little less.
     * To allow for a quarter is a judgement. */
    SPILL_NOISE_DIVISOR = 4,
    /* NVIDIA's GPUs allot registers in eights, so with less room than this a higher cap gives a
     * kernel no more than it holds already. That the run is worth its time is a choice. */
    REGISTERS_WORTH_A_TRIAL = 8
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

/* `other` may be NULL. */
static bool has_room_beside(const struct candidate *step, const struct candidate *other)
{
    return other && step->expected_blocks == blocks_of(other) &&
           step->most_registers >= figure(other, LB_FIELD_REGISTERS) + REGISTERS_WORTH_A_TRIAL;
}

/* `to_beat` is what a trial would be timed against, or NULL if the kernel can have none. */
static bool step_is_worth_a_run(const struct candidate *step, const struct candidate *leader,
                                const struct candidate *to_beat)
{
    const struct candidate *before = step - 1;

    if (!leader || step->expected_blocks > blocks_of(leader))
        return true;
    if (leader->measured.spill_cost > 0 && has_most_registers_in_reach(step))
        return true;
    if (before->kind == WITH_MIN_RESIDENT && before->expected_blocks == step->expected_blocks)
        return false;
    if (has_room_beside(step, to_beat) || has_room_beside(step, leader))
        return true;
    return step->expected_blocks == blocks_of(leader) &&
           (!is_secured(leader) || leader->measured.spill_cost > 0);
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
    const struct candidate *to_beat =
        trials_are_possible(tuner, sweep->candidates[0].kernel) ? choice_best(tuner, sweep) : NULL;

    FOR_EACH_CANDIDATE (candidate, sweep) {
        const bool is_step = candidate->kind == WITH_MIN_RESIDENT;

        if (candidate->state != UNTRIED && is_step &&
            ends_the_sweep(candidate, leader, spill_limit))
            return NULL;
        if (candidate->state == UNTRIED && candidate->expected_blocks > 0 &&
            (is_step ? step_is_worth_a_run(candidate, leader, to_beat)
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

static void queue_round(struct tuner *tuner, struct module *module, struct buf *variants)
{
    const size_t first_index = BUF_COUNT(*variants, struct variant);

    for (size_t i = 0; i < module->kernel_count; i++)
        queue_next(tuner, &module->kernels[i], variants, first_index);
    if (BUF_COUNT(*variants, struct variant) == first_index)
        tuner->explored += module->kernel_count;
}

bool explore(struct tuner *tuner)
{
    struct buf variants = new_buf();

    for (const struct module *module = tuner->modules; module; module = module->next) {
        const size_t index = BUF_COUNT(variants, struct variant);
        for (size_t i = 0; i < module->kernel_count; i++)
            compile_queue(&variants, index, &module->kernels[i].original);
    }
    if (!compile_variants(tuner, &variants))
        return false;
    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
        plan_kernel(tuner, kernel);
    variants = new_buf();
    for (struct module *module = tuner->modules; module; module = module->next)
        queue_round(tuner, module, &variants);
    return compile_in_rounds(tuner, &variants, queue_round);
}
