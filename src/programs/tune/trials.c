/* Which of a kernel's measured candidates are worth a timing, and in what order. Each is compared
 * with the best candidate, since a build with that one is what it has to beat. */
#include "programs/tune/tuner.h"

/* By the gains that others have published. Fewer spills gave 1.3x to 3.4x. More registers gave 17
 * of the 21 gains in the hotspot timings of fjwillemsen/kernel_tuner_paper, but none where they
 * cost occupancy. More occupancy gave about 10%, and with new spills it lost as often as it won. */
enum prospect { FEWER_SPILLS, MORE_REGISTERS, MORE_OCCUPANCY, OCCUPANCY_FOR_SPILLS, NO_PROSPECT };

bool trials_are_possible(const struct tuner *tuner, const struct tuned_kernel *kernel)
{
    const struct module *module = kernel->module;

    if (kernel->is_timed || kernel->caveats[CAVEAT_CALLEES] || kernel->caveats[CAVEAT_OPTIONS])
        return false;
    /* Through a shared callee, it could give another kernel more registers than its launch has. */
    if (module->gpu.vendor == LB_NVIDIA && module->shares_callees && kernel->reach.makes_calls)
        return false;
    /* A kernel that never runs cannot be timed. */
    return !tuner->has_launches || kernel_has_launches(kernel) || kernel->knows_launches;
}

static enum prospect prospect_of(const struct candidate *candidate)
{
    const struct candidate *best = candidate->kernel->best;
    const uint64_t spills = candidate->measured.spill_cost;
    const bool adds_spills = spills > best->measured.spill_cost + SPILL_TOLERANCE;

    if (candidate->kind == AS_IT_STANDS || !is_usable(candidate) || !is_safe_to_write(candidate) ||
        have_equal_figures(candidate, best))
        return NO_PROSPECT;
    /* The last few bytes count too: the published gains are those of builds with none. */
    if (spills + SPILL_TOLERANCE < best->measured.spill_cost ||
        (spills == 0 && best->measured.spill_cost > 0))
        return FEWER_SPILLS;
    /* The best may be from the sweep of another block size. */
    const uint32_t blocks = record_at(best, candidate->sweep->config).figures[LB_FIELD_BLOCKS];
    if (blocks_of(candidate) > blocks)
        return adds_spills ? OCCUPANCY_FOR_SPILLS : MORE_OCCUPANCY;
    if (blocks_of(candidate) == blocks && !adds_spills &&
        figure(candidate, LB_FIELD_REGISTERS) > figure(best, LB_FIELD_REGISTERS))
        return MORE_REGISTERS;
    return NO_PROSPECT;
}

/* Of equal ones the earlier wins, which has the fewer bounds. */
static bool promises_more(const struct candidate *a, const struct candidate *b,
                          enum prospect prospect)
{
    if (prospect == MORE_REGISTERS)
        return figure(a, LB_FIELD_REGISTERS) > figure(b, LB_FIELD_REGISTERS);
    if (prospect != MORE_OCCUPANCY && a->measured.spill_cost != b->measured.spill_cost)
        return a->measured.spill_cost < b->measured.spill_cost;
    return blocks_of(a) > blocks_of(b);
}

static bool is_taken(const struct candidate *candidate)
{
    const struct tuned_kernel *kernel = candidate->kernel;

    for (size_t i = 0; i < kernel->trial_count; i++)
        if (have_equal_figures(kernel->trials[i], candidate))
            return true;
    return false;
}

static void take_next(struct tuned_kernel *kernel, enum prospect prospect)
{
    const struct candidate *next = NULL;

    FOR_EACH_SWEEP (sweep, kernel)
        FOR_EACH_CANDIDATE (candidate, sweep)
            if (prospect_of(candidate) == prospect && !is_taken(candidate) &&
                (!next || promises_more(candidate, next, prospect)))
                next = candidate;
    if (next && kernel->trial_count < MOST_TRIALS)
        kernel->trials[kernel->trial_count++] = next;
}

/* Each prospect gets a place before any gets a second. New spills get only one. */
void trials_choose(const struct tuner *tuner, struct tuned_kernel *kernel)
{
    kernel->trial_count = 0;
    if (!kernel->best || !trials_are_possible(tuner, kernel))
        return;
    for (size_t turn = 0; turn < MOST_TRIALS; turn++)
        for (enum prospect prospect = FEWER_SPILLS; prospect < NO_PROSPECT; prospect++)
            if (turn == 0 || prospect != OCCUPANCY_FOR_SPILLS)
                take_next(kernel, prospect);
}
