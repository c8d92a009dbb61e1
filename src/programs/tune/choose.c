/* Which of the measured candidates is best. */
#include "programs/tune/tune.h"

static uint64_t spills_of(const struct candidate *candidate)
{
    return candidate->measured.spill_stores + candidate->measured.spill_loads;
}

static bool same_row(const struct candidate *a, const struct candidate *b)
{
    return a->threads == b->threads && a->measured.registers == b->measured.registers &&
           a->measured.spill_stores == b->measured.spill_stores &&
           a->measured.spill_loads == b->measured.spill_loads &&
           a->occupancy.blocks == b->occupancy.blocks;
}

static unsigned directives_of(const struct candidate *candidate)
{
    return candidate->as_it_stands ? 0 : 1U + (candidate->min_blocks > 0);
}

static bool is_better(const struct candidate *a, const struct candidate *b)
{
    if (a->occupancy.waves != b->occupancy.waves)
        return a->occupancy.waves > b->occupancy.waves;
    return directives_of(a) != directives_of(b) ? directives_of(a) < directives_of(b)
                                                : spills_of(a) < spills_of(b);
}

static void choose_for(const struct tuner *tuner, struct tuned_kernel *kernel)
{
    const struct candidate *baseline = &kernel->candidates[0];

    for (size_t i = 0; i < kernel->candidate_count; i++) {
        struct candidate *row = &kernel->candidates[i];
        if (row->as_it_stands)
            row->measured = baseline->measured;
        const struct measurement *use = &row->measured;
        row->hidden = !use->done ||
                      !tune_occupancy(tuner,
                                      (struct lb_resources){.threads = row->threads,
                                                            .registers = use->registers,
                                                            .shared_bytes = use->shared_bytes +
                                                                            tuner->dynamic_shared,
                                                            .barriers = use->barriers},
                                      &row->occupancy);
        for (struct candidate *earlier = kernel->candidates; earlier < row && !row->hidden;
             earlier++) {
            row->hidden = !earlier->hidden && same_row(earlier, row);
            earlier->merged += row->hidden;
        }
        if (!row->hidden && row->occupancy.blocks > 0 && spills_of(row) <= spills_of(baseline) &&
            (!kernel->best || is_better(row, kernel->best)))
            kernel->best = row;
    }
}

void tune_choose(struct tuner *tuner)
{
    for (size_t i = 0; i < tuner->kernel_count; i++)
        choose_for(tuner, &tuner->kernels[i]);
}
