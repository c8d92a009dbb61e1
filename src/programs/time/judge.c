/* Noise between runs is the trap. In public timings from an A100, identical code is steady within
 * a run, yet most of its runs differ by over 10%; see docs/figures.md. So a run gives one sample,
 * however many launches it has, and a difference counts only if it passes two tests:
 *
 * 1. The build's runs beat the base's in more pairs than chance explains. This is
 *    the rank test of Mann and Whitney. Those times jump between levels, so a test that assumes a
 *    bell curve would be wrong; and to ask for a win in every round would lose true gains to one
 *    disturbed run.
 * 2. The medians differ by the margin and the noise together. The noise is what shows where nothing
 *    has changed: between the base's two entries, and in the kernels that the build leaves alone.
 *    Only the latter can show that all of a build's runs had a faster clock.
 *
 * SAME is a finding too, and needs the same rank test for both ends of the margin. */
#include "programs/time/judge.h"

#include <stdlib.h>

#include "programs/cli/memory.h"

/* A smaller gain is not worth a rule, and is within what a steady GPU varies by. */
#define MARGIN 0.03
/* Two runs this close had the same clock, and neither beats the other. */
#define TIE 0.01

/* In standard deviations of the count of pairs. Chance passes the first at most once in 160 times,
 * which five runs against five can just reach. It passes the second once in 20, and so twice
 * running once in 400. */
static const double needed_lead[] = {[DECIDES_ALONE] = 2.5, [ONE_OF_TWO] = 1.645};

/* The normal approximation, with the correction for continuity. */
static bool beats_chance(double wins, size_t runs, size_t other_runs, enum evidence evidence)
{
    const double pairs = (double)runs * (double)other_runs;
    const double lead = wins - (pairs / 2) - 0.5;
    const double variance = pairs * (double)(runs + other_runs + 1) / 12;

    return lead > 0 && lead * lead >= needed_lead[evidence] * needed_lead[evidence] * variance;
}

/* Whether the runs of `a` take less than `factor` times those of `b`. */
static bool is_below(struct samples a, double factor, struct samples b, enum evidence evidence)
{
    double wins = 0;

    for (size_t i = 0; i < a.count; i++)
        for (size_t j = 0; j < b.count; j++)
            if ((double)a.ns[i] < factor * (double)b.ns[j])
                wins++;
    return beats_chance(wins, a.count, b.count, evidence);
}

static int compare_times(const void *left, const void *right)
{
    return compare_numbers(*(const uint64_t *)left, *(const uint64_t *)right);
}

static uint64_t median_of_every(struct samples samples, size_t first, size_t step)
{
    uint64_t *sorted = allocate(samples.count + 1, sizeof *sorted);
    size_t count = 0;

    for (size_t i = first; i < samples.count; i += step)
        sorted[count++] = samples.ns[i];
    qsort(sorted, count, sizeof *sorted, compare_times);
    const uint64_t low = sorted[count > 0 ? (count - 1) / 2 : 0];
    const uint64_t median = low + ((sorted[count / 2] - low) / 2);
    free(sorted);
    return median;
}

uint64_t samples_median(struct samples samples)
{
    return median_of_every(samples, 0, 1);
}

double judge_gap(uint64_t a, uint64_t b)
{
    return (double)(larger(a, b) - smaller(a, b)) / (double)larger(smaller(a, b), 1);
}

bool judge_is_ahead(uint64_t ns, uint64_t other)
{
    return ns < other && judge_gap(ns, other) > MARGIN;
}

bool judge_has_enough(size_t base_runs, size_t build_runs, enum evidence evidence)
{
    return base_runs > 1 && build_runs > 1 &&
           beats_chance((double)base_runs * (double)build_runs, base_runs, build_runs, evidence);
}

enum verdict judge(struct samples base, struct samples build, double drift, enum evidence evidence)
{
    if (!judge_has_enough(base.count, build.count, evidence))
        return UNSURE;
    const double between_entries =
        judge_gap(median_of_every(base, 0, 2), median_of_every(base, 1, 2));
    const double noise = between_entries > drift ? between_entries : drift;
    const bool stands_out = judge_gap(samples_median(base), samples_median(build)) > MARGIN + noise;

    if (stands_out && is_below(build, 1 - TIE, base, evidence))
        return FASTER;
    if (stands_out && is_below(base, 1 - TIE, build, evidence))
        return SLOWER;
    /* No rule rests on this verdict, so it needs no second set of runs. */
    if (noise <= MARGIN && is_below(build, 1 + MARGIN, base, ONE_OF_TWO) &&
        is_below(base, 1 + MARGIN, build, ONE_OF_TWO))
        return SAME;
    return UNSURE;
}
