/* Nothing is timed here, so by default only a cure is marked: a candidate that lets a known launch
 * run, or that removes spills from a kernel whose author did not choose its registers. Published
 * timings show large gains for those two, such as 3.2x in part 3 of AMD's lab notes on the
 * Laplacian. Every other change has made some kernel slower, so it is a trial, which only --goal
 * marks. */
#include "programs/tune/tuner.h"

/* ---- Judging ---- */

static bool exceeds(uint32_t number, uint32_t limit)
{
    return number != LB_NOT_RECORDED && number > limit;
}

static bool breaks_a_budget(const struct candidate *candidate)
{
    const struct tuned_kernel *kernel = candidate->kernel;

    return exceeds(candidate->measured.spill_count, kernel->max_spills) ||
           exceeds(figure(candidate, LB_FIELD_STACK_BYTES), kernel->max_stack_bytes) ||
           (!kernel->caveats[CAVEAT_BLOCK_SIZE] &&
            figure(candidate, LB_FIELD_PERCENT) < kernel->min_occupancy);
}

/* A callee that other kernels share may take more registers than its min_resident allows. */
static bool misses_min_resident(const struct candidate *candidate)
{
    const struct back_end *back_end = candidate->kernel->module->back_end;
    const uint32_t asked = min_resident_of(candidate);

    if (!back_end->keeps_min_resident || back_end->keeps_min_resident(candidate, asked))
        return false;
    return candidate->kind == WITH_MIN_RESIDENT ||
           back_end->keeps_min_resident(&candidate->kernel->original, asked);
}

void choice_judge(struct candidate *candidate)
{
    candidate->is_judged = true;
    candidate->measured.record = record_at(candidate, candidate->sweep->config);
    candidate->can_launch = blocks_of(candidate) > 0;
    FOR_EACH_ITEM (const struct launch_config, launch, candidate->kernel->launches)
        if (record_at(candidate, *launch).figures[LB_FIELD_BLOCKS] == 0)
            candidate->can_launch = false;
    candidate->is_over_budget = breaks_a_budget(candidate);
    if (misses_min_resident(candidate))
        candidate->state = REFUSED;
}

void choice_judge_sweep(const struct sweep *sweep)
{
    FOR_EACH_CANDIDATE (candidate, sweep)
        if (candidate->state == MEASURED && !candidate->is_judged)
            choice_judge(candidate);
}

/* ---- Ranking ---- */

/* Says which candidates take part. */
typedef bool entrant_fn(const struct tuner *tuner, const struct candidate *candidate);

static bool any_usable(const struct tuner *tuner, const struct candidate *candidate)
{
    (void)tuner;
    return is_usable(candidate);
}

static uint64_t spill_limit(const struct tuner *tuner, const struct sweep *sweep,
                            entrant_fn *takes_part)
{
    const struct candidate *original = &sweep->candidates[0];
    const uint64_t present = original->measured.spill_cost;
    uint64_t fewest = UINT64_MAX - SPILL_TOLERANCE;

    FOR_EACH_CANDIDATE (candidate, sweep)
        if (takes_part(tuner, candidate))
            fewest = smaller(fewest, candidate->measured.spill_cost);
    if (tuner->goal == GOAL_OCCUPANCY)
        return larger(fewest, present) + SPILL_TOLERANCE;
    /* One between the two may equal the fewest, and also the spills that it is meant to remove. */
    if (is_usable(original) && present > fewest + SPILL_TOLERANCE)
        return smaller(fewest + SPILL_TOLERANCE, present - SPILL_TOLERANCE - 1);
    return fewest + SPILL_TOLERANCE;
}

/* Of equal ones, the earlier wins. */
static bool is_better(const struct candidate *a, const struct candidate *b)
{
    if (blocks_of(a) != blocks_of(b))
        return blocks_of(a) > blocks_of(b);
    if (a->kind != b->kind)
        return a->kind < b->kind;
    if (a->measured.spill_cost != b->measured.spill_cost)
        return a->measured.spill_cost < b->measured.spill_cost;
    return is_secured(a) && !is_secured(b);
}

static struct candidate *leader_of(const struct tuner *tuner, const struct sweep *sweep,
                                   entrant_fn *takes_part)
{
    const uint64_t limit = spill_limit(tuner, sweep, takes_part);
    struct candidate *leader = NULL;

    FOR_EACH_CANDIDATE (candidate, sweep)
        if (takes_part(tuner, candidate) && candidate->measured.spill_cost <= limit &&
            (!leader || is_better(candidate, leader)))
            leader = candidate;
    return leader;
}

uint64_t choice_spill_limit(const struct tuner *tuner, const struct sweep *sweep)
{
    return spill_limit(tuner, sweep, any_usable);
}

const struct candidate *choice_leader(const struct tuner *tuner, const struct sweep *sweep)
{
    return leader_of(tuner, sweep, any_usable);
}

/* ---- What may be marked ---- */

/* Scratch also holds a kernel's private arrays. So it can shrink where nothing spills, and stay
 * level while more registers do. */
static bool removes_spills(const struct candidate *candidate)
{
    const uint32_t before = spilled_vgprs(original_of(candidate));
    const uint32_t after = spilled_vgprs(candidate);

    if (before == 0 || (before != LB_NOT_RECORDED && after != LB_NOT_RECORDED && after >= before))
        return false;
    return candidate->measured.spill_cost < original_of(candidate)->measured.spill_cost;
}

static bool spills_more_vgprs(const struct candidate *candidate)
{
    const uint64_t before = spilled_vgprs(original_of(candidate));
    const uint32_t after = spilled_vgprs(candidate);

    return after != LB_NOT_RECORDED && after > before + SPILL_TOLERANCE / VGPR_BYTES;
}

static bool may_be_marked(const struct tuner *tuner, const struct candidate *candidate)
{
    const struct tuned_kernel *kernel = candidate->kernel;

    if (!is_usable(candidate) || candidate->kind == AS_IT_STANDS)
        return is_usable(candidate);
    if (!is_safe_to_write(candidate))
        return false;
    if (!original_of(candidate)->can_launch)
        return kernel_must_launch(kernel) || kernel->need.refuser || tuner->goal != GOAL_CURES;
    if (kernel->is_timed)
        return false;
    if (tuner->goal == GOAL_OCCUPANCY)
        return !spills_more_vgprs(candidate);
    return tuner->goal == GOAL_SPILLS ||
           (!kernel->author_chose_registers && removes_spills(candidate));
}

struct candidate *choice_best(const struct tuner *tuner, const struct sweep *sweep)
{
    struct candidate *original = &sweep->candidates[0];
    struct candidate *second = original + 1;
    const struct tuned_kernel *kernel = original->kernel;

    if (is_usable(original) && tuner->goal != GOAL_OCCUPANCY &&
        original->measured.spill_cost <= spill_limit(tuner, sweep, may_be_marked))
        return original;
    /* The author's limits give way only where a launch cannot run with them. */
    if (tuner->goal == GOAL_CURES && kernel->author_chose_registers &&
        (kernel->own_min_resident > 0 || kernel->has_register_cap) && sweep->count > 1 &&
        second->kind == THREAD_BOUND_ALONE && may_be_marked(tuner, second))
        return second;
    return leader_of(tuner, sweep, may_be_marked);
}

/* Of several block sizes, only the kernel's own can have a best candidate that changes it. */
void choice_mark(const struct tuner *tuner, struct tuned_kernel *kernel)
{
    kernel->best = NULL;
    FOR_EACH_SWEEP (sweep, kernel) {
        choice_judge_sweep(sweep);
        struct candidate *best = choice_best(tuner, sweep);
        if (best && (!kernel->best || best->kind != AS_IT_STANDS))
            kernel->best = best;
    }
}
