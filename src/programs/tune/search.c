/* A row is compiled only if it could be marked, or is the next trial worth showing. A search goes
 * through up to three stages:
 *
 *  1. the thread bound alone, and the kernel without its own budget, unless nothing can be gained;
 *  2. if there are spills to remove, the loosest budget, which shows how few are possible;
 *  3. the loosest budget that secures more occupancy than the leading row has, again and again,
 * until one clearly adds spills, is refused, or does not give what it should.
 *
 * The end rests on one assumption: that fewer registers never mean far fewer spills. The runs that
 * it saves are also the slowest, since a compiler takes longest over code that spills.
 *
 * In each round every search names its next row, and one run serves all the kernels of a module. */
#include "programs/tune/search.h"

#include "programs/tune/choice.h"
#include "programs/tune/jobs.h"
#include "programs/tune/plan.h"
#include "programs/tune/together.h"

enum {
    SPILL_NOISE_DIVISOR =
        4, /* of two budgets that both spill, the tighter may spill a quarter less */
    REGISTERS_WORTH_A_TRIAL = 16
};

/* ---- Pruning ---- */

/* Below full occupancy, such a row may give more blocks, or more registers at the same number. */
static bool unbudgeted_is_worth_a_run(const struct row *row)
{
    const struct row *standing = &row->search->rows[0];

    if (row->expected_blocks == 0)
        return false;
    return !row_is_usable(standing) || standing->measured.spill_cost > 0 ||
           standing->occupancy.waves < standing->occupancy.max_waves;
}

/* The row before it may have too little occupancy for a launch, or for a budget in the rules. */
static bool is_loosest_in_reach(const struct row *row)
{
    const struct row *before = &row[-1];

    if (before->kind != ROW_WITH_BUDGET && row->search->first_budget_is_loosest)
        return true;
    return before->state == ROW_MEASURED && !row_is_usable(before);
}

static bool budget_is_worth_a_run(const struct row *row, const struct row *leader)
{
    const struct row *looser = row[-1].kind == ROW_WITH_BUDGET ? &row[-1] : NULL;

    if (row->expected_blocks == 0)
        return false;
    if (!leader || row->expected_blocks > leader->occupancy.blocks)
        return true;
    if (leader->measured.spill_cost > 0 && is_loosest_in_reach(row))
        return true;
    if (row->expected_blocks < leader->occupancy.blocks ||
        (looser && looser->expected_blocks == row->expected_blocks))
        return false;
    return !row_is_secured(leader) || leader->measured.spill_cost > 0 ||
           row->most_registers >= leader->measured.use.registers + REGISTERS_WORTH_A_TRIAL;
}

/* Whether a budget that has been tried shows that no tighter one can win. */
static bool ends_the_search(const struct row *row, const struct row *leader, uint64_t spill_limit)
{
    if (row->state == ROW_REFUSED)
        return true;
    if (!leader)
        return false;
    return row->occupancy.blocks < row->expected_blocks ||
           row->measured.spill_cost > spill_limit + spill_limit / SPILL_NOISE_DIVISOR;
}

/* NULL once the search is over. */
static struct row *next_row(const struct tuner *tuner, const struct search *search)
{
    const struct row *leader = choice_leader(tuner, search);
    const uint64_t spill_limit = choice_spill_limit(tuner, search);

    for (size_t i = 1; i < search->row_count; i++) {
        struct row *row = &search->rows[i];
        const bool has_budget = row->kind == ROW_WITH_BUDGET;

        if (row->state != ROW_UNTRIED) {
            if (has_budget && ends_the_search(row, leader, spill_limit))
                return NULL;
        } else if (has_budget ? budget_is_worth_a_run(row, leader)
                              : unbudgeted_is_worth_a_run(row)) {
            return row;
        }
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
        struct search *search = &kernel->searches[i];

        if (kernel->bound_refusal && search->sets_thread_bound &&
            !plan_without_new_bound(tuner, kernel, search))
            return;
        choice_judge_rows(tuner, kernel, search);
        if (tuner->tries_all) {
            for (size_t row = 0; row < search->row_count; row++)
                if (search->rows[row].state == ROW_UNTRIED)
                    want(round, kernel, &search->rows[row]);
            continue;
        }
        struct row *row = next_row(tuner, search);
        if (row)
            want(round, kernel, row);
    }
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

static bool are_equal_rows(const struct row *a, const struct row *b)
{
    return a->search == b->search && have_equal_figures(&a->measured, &b->measured) &&
           a->occupancy.blocks == b->occupancy.blocks && a->occupancy.waves == b->occupancy.waves &&
           a->can_launch == b->can_launch && a->is_over_budget == b->is_over_budget &&
           a->victim == b->victim;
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

bool search_run(struct tuner *tuner)
{
    enum round_outcome outcome = ROUND_RAN;

    if (run_round(tuner, want_as_it_stands) == ROUND_FAILED)
        return false;
    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
        if (!plan_kernel(tuner, kernel))
            return false;
    while (outcome == ROUND_RAN)
        outcome = run_round(tuner, want_next_rows);
    if (outcome == ROUND_FAILED || !together_mark_rows(tuner))
        return false;
    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels) {
        warn_of_first_failure(tuner, kernel);
        merge_equal_rows(kernel);
    }
    return true;
}
