/* Rows are ranked by a score, and a row is compiled only if the best score that it could have beats
 * the best so far. A search thus goes through up to three stages:
 *
 *  1. the thread bound alone, unless the kernel as it stands leaves nothing to gain;
 *  2. if there are spills to remove, the loosest budget, which shows how few are possible;
 *  3. the loosest budget that secures more occupancy than the best row has, again and again, until
 *     one clearly adds spills, is refused, or does not give what it should.
 *
 * The end rests on one assumption: that fewer registers never mean far fewer spills. The runs that
 * it saves are also the slowest, since a compiler takes longest over code that spills.
 *
 * In each round every search names its next row, and one run serves all the kernels of a module. */
#include "programs/tune/search.h"

#include "programs/tune/jobs.h"
#include "programs/tune/plan.h"

/* Between two budgets that both spill, the tighter may spill up to a quarter less. */
enum { SPILL_NOISE_DIVISOR = 4 };

/* ---- Ranking ---- */

/* The spills that the goal does not hold against a row. Scratch can stay level while more VGPRs
 * spill, so "adds no spills" has to look at both. */
struct allowance {
    uint64_t cost;
    uint32_t spilled_vgprs;
};

/* The fields in the order in which they decide. Of equal rows, the earlier wins. */
struct score {
    uint64_t excess_spills; /* over those that the goal allows */
    uint32_t waves;
    unsigned directives;
    uint64_t spills;
    /* It has more occupancy than its budget secures, so the next edit of the source may lose it. */
    bool is_unsecured;
};

enum goal search_goal(const struct tuner *tuner, const struct tuned_kernel *kernel)
{
    if (tuner->goal != GOAL_DEFAULT)
        return tuner->goal;
    return kernel->own_budget > 0 || kernel->has_register_cap ? GOAL_OCCUPANCY : GOAL_SPILLS;
}

static unsigned directives_of(const struct row *row)
{
    static const unsigned counts[] = {
        [ROW_AS_IT_STANDS] = 0, [ROW_BOUND_ALONE] = 1, [ROW_WITH_BUDGET] = 2};

    return counts[row->kind];
}

static uint64_t excess_over(uint64_t amount, uint64_t limit)
{
    return amount > limit ? amount - limit : 0;
}

static struct score score_of(const struct row *row, struct allowance allowed)
{
    const uint64_t spills = row->measured.spill_cost;
    const uint64_t added_vgprs = excess_over(row->measured.spilled_vgprs, allowed.spilled_vgprs);

    return (struct score){.excess_spills = excess_over(spills, allowed.cost) + added_vgprs,
                          .waves = row_resident_waves(row),
                          .directives = directives_of(row),
                          .spills = spills,
                          .is_unsecured = row->kind == ROW_WITH_BUDGET &&
                                          row->occupancy.waves > row->expected_waves};
}

static bool is_better(struct score a, struct score b)
{
    if (a.excess_spills != b.excess_spills)
        return a.excess_spills < b.excess_spills;
    if (a.waves != b.waves)
        return a.waves > b.waves;
    if (a.directives != b.directives)
        return a.directives < b.directives;
    if (a.spills != b.spills)
        return a.spills < b.spills;
    return !a.is_unsecured && b.is_unsecured;
}

static struct allowance spills_allowed(const struct tuner *tuner, const struct tuned_kernel *kernel)
{
    const struct measurement *standing = &kernel->standing.measured;

    if (search_goal(tuner, kernel) == GOAL_OCCUPANCY)
        return (struct allowance){standing->spill_cost, standing->spilled_vgprs};
    return (struct allowance){.cost = 0, .spilled_vgprs = UINT32_MAX};
}

/* The best of `best`, which may be NULL, and the search's rows that can launch. */
static struct row *best_of(struct row *best, const struct search *search, struct allowance allowed)
{
    for (size_t i = 0; i < search->row_count; i++) {
        struct row *row = &search->rows[i];
        if (row->state != ROW_MEASURED || !row->can_launch)
            continue;
        if (!best || is_better(score_of(row, allowed), score_of(best, allowed)))
            best = row;
    }
    return best;
}

static bool can_run(const struct tuner *tuner, const struct module *module,
                    const struct measurement *measured, struct block block)
{
    if (module_occupancy(module, measured->use, block).blocks == 0)
        return false;
    return !tuner->back_end->fits || tuner->back_end->fits(module, measured, block);
}

static void judge_new_rows(const struct tuner *tuner, const struct tuned_kernel *kernel,
                           const struct search *search)
{
    for (size_t i = 0; i < search->row_count; i++) {
        struct row *row = &search->rows[i];
        if (row->state != ROW_MEASURED || row->is_judged)
            continue;
        row->is_judged = true;
        row->occupancy = module_occupancy(kernel->module, row->measured.use, search->block);
        row->can_launch = can_run(tuner, kernel->module, &row->measured, search->block);
        FOR_EACH_ITEM (const struct block, launch, kernel->launches)
            if (!can_run(tuner, kernel->module, &row->measured, *launch))
                row->can_launch = false;
    }
}

/* ---- Pruning ---- */

/* What a candidate has to beat to be worth a run. Budgets are stated in the waves of `occupancy`,
 * so those stand in for the resident ones, which cannot rise unless these do. */
static struct score score_to_beat(const struct row *best, struct allowance allowed)
{
    struct score score = score_of(best, allowed);

    score.waves = best->occupancy.waves;
    return score;
}

static bool bound_alone_could_win(const struct row *row, const struct row *best,
                                  struct allowance allowed)
{
    const struct score best_case = {.waves = row->expected_waves, .directives = directives_of(row)};

    if (row->expected_waves == 0)
        return false;
    return !best || is_better(best_case, score_to_beat(best, allowed));
}

static bool budget_could_win(const struct row *row, bool is_loosest, const struct row *best,
                             struct allowance allowed)
{
    if (row->expected_waves == 0)
        return false;
    if (!best)
        return true;
    const struct score to_beat = score_to_beat(best, allowed);
    const struct score best_case = {.excess_spills = is_loosest ? 0 : to_beat.excess_spills,
                                    .waves = row->expected_waves,
                                    .directives = directives_of(row),
                                    .spills = to_beat.spills};
    return is_better(best_case, to_beat);
}

/* Whether a budget that has been tried shows that no tighter one can win. */
static bool ends_the_search(const struct row *row, const struct row *best, struct allowance allowed)
{
    if (row->state == ROW_REFUSED)
        return true;
    if (!best)
        return false;
    if (row->occupancy.waves < row->expected_waves)
        return true;
    const uint64_t tolerated = larger(allowed.cost, best->measured.spill_cost);
    return row->measured.spill_cost > tolerated + tolerated / SPILL_NOISE_DIVISOR;
}

/* NULL once the search is over. */
static struct row *next_row(const struct search *search, struct allowance allowed)
{
    const struct row *best = best_of(NULL, search, allowed);
    bool is_loosest = search->first_budget_is_loosest;

    for (size_t i = 0; i < search->row_count; i++) {
        struct row *row = &search->rows[i];
        const bool is_untried = row->state == ROW_UNTRIED;

        if (row->kind == ROW_BOUND_ALONE && is_untried && bound_alone_could_win(row, best, allowed))
            return row;
        if (row->kind != ROW_WITH_BUDGET)
            continue;
        if (is_untried && budget_could_win(row, is_loosest, best, allowed))
            return row;
        if (!is_untried && ends_the_search(row, best, allowed))
            return NULL;
        is_loosest = false;
    }
    return NULL;
}

/* ---- Rounds ---- */

/* A run can try only one row of a kernel, so the kernel's Nth row goes to the module's Nth job. */
struct round {
    struct buf jobs;
    size_t next; /* the job that the kernel's next row goes to */
};

static void want(struct round *round, struct tuned_kernel *kernel, struct row *row)
{
    const struct trial trial = {kernel, row};

    if (round->next == BUF_COUNT(round->jobs, struct job)) {
        const struct job added = {.module = kernel->module, .trials = buf_new(round->jobs.ctx)};
        if (!lbi_buf_append(&round->jobs, &added, sizeof added))
            return;
    }
    row->state = ROW_WANTED;
    struct job *job = &BUF_ITEMS(round->jobs, struct job)[round->next];
    lbi_buf_append(&job->trials, &trial, sizeof trial);
    round->next++;
}

typedef void want_fn(const struct tuner *tuner, struct round *round, struct tuned_kernel *kernel);

static void want_as_it_stands(const struct tuner *tuner, struct round *round,
                              struct tuned_kernel *kernel)
{
    (void)tuner;
    want(round, kernel, &kernel->standing);
}

static void want_next_rows(const struct tuner *tuner, struct round *round,
                           struct tuned_kernel *kernel)
{
    for (size_t i = 0; i < kernel->search_count; i++) {
        const struct search *search = &kernel->searches[i];

        judge_new_rows(tuner, kernel, search);
        if (tuner->tries_all) {
            for (size_t row = 0; row < search->row_count; row++)
                if (search->rows[row].state == ROW_UNTRIED)
                    want(round, kernel, &search->rows[row]);
            continue;
        }
        struct row *row = next_row(search, spills_allowed(tuner, kernel));
        if (row)
            want(round, kernel, row);
    }
}

/* A shared callee gets the registers that suit all its callers, so a row that was measured beside
 * other kernels' candidates may not hold beside their marked rows. */
static void want_together(const struct tuner *tuner, struct round *round,
                          struct tuned_kernel *kernel)
{
    const struct module *module = kernel->module;

    (void)tuner;
    if (!module->shares_callees || module->kernel_count == 1)
        return;
    if (!kernel_would_change(kernel))
        return;
    kernel->together = *kernel->best;
    want(round, kernel, &kernel->together);
}

enum round_outcome { ROUND_FAILED, ROUND_WAS_EMPTY, ROUND_RAN };

static enum round_outcome run_round(struct tuner *tuner, want_fn *want_rows)
{
    struct round round = {.jobs = buf_new(tuner->memory)};
    enum round_outcome outcome = ROUND_WAS_EMPTY;

    FOR_EACH_ITEM (struct module, module, tuner->modules) {
        const size_t first_job = BUF_COUNT(round.jobs, struct job);
        for (size_t i = 0; i < module->kernel_count; i++) {
            round.next = first_job;
            want_rows(tuner, &round, &module->kernels[i]);
        }
    }
    if (!tuner_has_memory(tuner))
        outcome = ROUND_FAILED;
    else if (round.jobs.length > 0)
        outcome = jobs_run(tuner, &round.jobs) ? ROUND_RAN : ROUND_FAILED;
    FOR_EACH_ITEM (struct job, job, round.jobs)
        lbi_buf_free(&job->trials);
    lbi_buf_free(&round.jobs);
    return outcome;
}

/* ---- The end ---- */

static bool have_equal_figures(const struct measurement *a, const struct measurement *b)
{
    return a->use.registers == b->use.registers && a->spill_cost == b->spill_cost &&
           a->spill_stores == b->spill_stores && a->spilled_vgprs == b->spilled_vgprs;
}

static bool are_equal_rows(const struct row *a, const struct row *b)
{
    return a->search == b->search && have_equal_figures(&a->measured, &b->measured) &&
           a->occupancy.blocks == b->occupancy.blocks && a->occupancy.waves == b->occupancy.waves &&
           a->can_launch == b->can_launch;
}

/* The row that is shown for all that equal `row`: the marked one, or else the first. */
static struct row *representative_of(struct row *row, struct row *best)
{
    if (best && are_equal_rows(best, row))
        return best;
    for (struct row *earlier = row->search->rows; earlier < row; earlier++)
        if (earlier->state == ROW_MEASURED && are_equal_rows(earlier, row))
            return earlier;
    return row;
}

static void mark_best_row(const struct tuner *tuner, struct tuned_kernel *kernel)
{
    for (size_t i = 0; i < kernel->search_count; i++)
        kernel->best = best_of(kernel->best, &kernel->searches[i], spills_allowed(tuner, kernel));
}

static void merge_equal_rows(const struct tuned_kernel *kernel)
{
    for (size_t i = 0; i < kernel->search_count; i++) {
        const struct search *search = &kernel->searches[i];
        for (struct row *row = search->rows; row < search->rows + search->row_count; row++) {
            if (row->state != ROW_MEASURED)
                continue;
            struct row *shown = representative_of(row, kernel->best);
            row->is_merged = shown != row;
            if (row->is_merged)
                shown->merged_count++;
        }
    }
}

/* Tighter candidates fail for the same cause, so only the loosest is named. */
static void warn_of_first_failure(const struct tuner *tuner, const struct tuned_kernel *kernel)
{
    char bounds[BOUNDS_TEXT_BYTES];

    for (size_t i = 0; i < kernel->search_count; i++) {
        const struct search *search = &kernel->searches[i];
        for (const struct row *row = search->rows; row < search->rows + search->row_count; row++) {
            if (!row->failure)
                continue;
            tuner->back_end->describe_bounds(kernel, row, bounds, sizeof bounds);
            report(tuner->reporter, LB_WARNING, "tool", tuner->input.name,
                   "the candidate '%s' of '%.200s' is left out: %s %s", bounds, kernel->label,
                   tuner->back_end->compiler, row->failure);
            return;
        }
    }
}

static bool differs_beside_marked_rows(const struct tuned_kernel *kernel)
{
    const struct row *together = &kernel->together;

    if (together->state == ROW_MEASURED)
        return !have_equal_figures(&together->measured, &kernel->best->measured);
    return together->state == ROW_REFUSED;
}

bool search_run(struct tuner *tuner)
{
    enum round_outcome outcome = ROUND_RAN;

    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
        if (!plan_searches(tuner, kernel))
            return false;
    if (run_round(tuner, want_as_it_stands) == ROUND_FAILED)
        return false;
    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
        if (!plan_rows(tuner, kernel))
            return false;
    while (outcome == ROUND_RAN)
        outcome = run_round(tuner, want_next_rows);
    if (outcome == ROUND_FAILED)
        return false;
    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels) {
        warn_of_first_failure(tuner, kernel);
        mark_best_row(tuner, kernel);
        merge_equal_rows(kernel);
    }
    if (run_round(tuner, want_together) == ROUND_FAILED)
        return false;
    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
        kernel->guesses[GUESS_OTHER_CALLERS] = differs_beside_marked_rows(kernel);
    return true;
}
