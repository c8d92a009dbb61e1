/* Nothing is timed here, so by default only a cure is marked: a row that lets a known launch run,
 * or that removes spills from a kernel whose author set no register budget. Published timings show
 * large gains for those two. Every other change has made some kernel slower, so it is a trial,
 * which only --goal marks. */
#include "programs/tune/choice.h"

/* ---- Judging ---- */

static bool can_run(const struct tuner *tuner, const struct module *module,
                    const struct measurement *measured, struct block block)
{
    if (module_occupancy(module, measured->use, block).blocks == 0)
        return false;
    return !tuner->back_end->fits || tuner->back_end->fits(module, measured, block);
}

static bool exceeds(uint32_t figure, uint32_t limit)
{
    return figure != LB_NOT_RECORDED && figure > limit;
}

static bool keeps_limits(const struct tuned_kernel *kernel, const struct row *row)
{
    if (exceeds(row->measured.spill_count, kernel->limits.max_spills) ||
        exceeds(row->measured.stack_bytes, kernel->limits.max_stack_bytes))
        return false;
    return kernel->guesses[GUESS_BLOCK_SIZE] ||
           row->occupancy.percent >= kernel->limits.min_occupancy;
}

/* A callee that other kernels share may take more registers than this one's budget allows. */
static bool misses_budget(const struct tuner *tuner, const struct tuned_kernel *kernel,
                          const struct row *row)
{
    const struct back_end *back_end = tuner->back_end;
    const uint32_t budget = row_budget(kernel, row);

    if (!back_end->meets_budget || back_end->meets_budget(kernel->module, &row->measured, budget))
        return false;
    return row->kind == ROW_WITH_BUDGET ||
           back_end->meets_budget(kernel->module, &kernel->standing.measured, budget);
}

void choice_judge_row(const struct tuner *tuner, const struct tuned_kernel *kernel, struct row *row)
{
    const struct block block = row->search->block;

    row->is_judged = true;
    row->occupancy = module_occupancy(kernel->module, row->measured.use, block);
    row->can_launch = can_run(tuner, kernel->module, &row->measured, block);
    FOR_EACH_ITEM (const struct block, launch, kernel->launches)
        if (!can_run(tuner, kernel->module, &row->measured, *launch))
            row->can_launch = false;
    row->is_over_budget = !keeps_limits(kernel, row);
    if (misses_budget(tuner, kernel, row))
        row->state = ROW_REFUSED;
}

void choice_judge_rows(const struct tuner *tuner, const struct tuned_kernel *kernel,
                       const struct search *search)
{
    for (struct row *row = search->rows; row < search->rows + search->row_count; row++)
        if (row->state == ROW_MEASURED && !row->is_judged)
            choice_judge_row(tuner, kernel, row);
}

/* ---- Ranking ---- */

/* A set of a search's rows, in which bit N stands for row N. */
typedef uint64_t row_set;
_Static_assert(MOST_STEPS + ROW_WITH_BUDGET <= 64, "a set has a bit for each row");

static bool has_row(row_set rows, size_t index)
{
    return (rows >> index & 1) != 0;
}

static row_set usable_rows(const struct search *search)
{
    row_set rows = 0;

    for (size_t i = 0; i < search->row_count; i++)
        if (row_is_usable(&search->rows[i]))
            rows |= (row_set)1 << i;
    return rows;
}

static uint64_t spill_limit(const struct tuner *tuner, const struct search *search, row_set rows)
{
    const struct row *standing = &search->rows[0];
    const uint64_t present = standing->measured.spill_cost;
    uint64_t fewest = UINT64_MAX - SPILL_TOLERANCE;

    for (size_t i = 0; i < search->row_count; i++)
        if (has_row(rows, i))
            fewest = smaller(fewest, search->rows[i].measured.spill_cost);
    if (tuner->goal == GOAL_OCCUPANCY)
        return larger(fewest, present) + SPILL_TOLERANCE;
    /* A row between the two may equal the fewest, and also the spills that it is meant to remove.
     */
    if (row_is_usable(standing) && present > fewest + SPILL_TOLERANCE)
        return smaller(fewest + SPILL_TOLERANCE, present - SPILL_TOLERANCE - 1);
    return fewest + SPILL_TOLERANCE;
}

/* Of equal rows, the earlier wins. */
static bool is_better(const struct row *a, const struct row *b)
{
    if (a->occupancy.blocks != b->occupancy.blocks)
        return a->occupancy.blocks > b->occupancy.blocks;
    if (a->kind != b->kind)
        return a->kind < b->kind;
    if (a->measured.spill_cost != b->measured.spill_cost)
        return a->measured.spill_cost < b->measured.spill_cost;
    return row_is_secured(a) && !row_is_secured(b);
}

static struct row *leader_of(const struct tuner *tuner, const struct search *search, row_set rows)
{
    const uint64_t limit = spill_limit(tuner, search, rows);
    struct row *leader = NULL;

    for (size_t i = 0; i < search->row_count; i++) {
        struct row *row = &search->rows[i];
        if (has_row(rows, i) && row->measured.spill_cost <= limit &&
            (!leader || is_better(row, leader)))
            leader = row;
    }
    return leader;
}

uint64_t choice_spill_limit(const struct tuner *tuner, const struct search *search)
{
    return spill_limit(tuner, search, usable_rows(search));
}

const struct row *choice_leader(const struct tuner *tuner, const struct search *search)
{
    return leader_of(tuner, search, usable_rows(search));
}

/* ---- What may be marked ---- */

/* Scratch also holds a kernel's private arrays. So it can shrink where nothing spills, and stay
 * level while more registers do. */
static bool removes_spills(const struct measurement *from, const struct measurement *to)
{
    if (from->spilled_vgprs == 0)
        return false;
    if (from->spilled_vgprs != LB_NOT_RECORDED && to->spilled_vgprs != LB_NOT_RECORDED &&
        to->spilled_vgprs >= from->spilled_vgprs)
        return false;
    return to->spill_cost < from->spill_cost;
}

static bool spills_more_vgprs(const struct measurement *from, const struct measurement *to)
{
    return to->spilled_vgprs != LB_NOT_RECORDED &&
           to->spilled_vgprs > (uint64_t)from->spilled_vgprs + SPILL_TOLERANCE / VGPR_BYTES;
}

static bool may_mark(const struct tuner *tuner, const struct tuned_kernel *kernel,
                     const struct row *row)
{
    const struct row *standing = &row->search->rows[0];

    if (row == standing)
        return true;
    if (kernel->guesses[GUESS_BLOCK_SIZE] ||
        (row_sets_thread_bound(row) && !kernel->knows_launches))
        return false;
    if (!standing->can_launch)
        return kernel_must_launch(kernel) || tuner->goal != GOAL_DEFAULT;
    if (tuner->goal == GOAL_OCCUPANCY)
        return !spills_more_vgprs(&standing->measured, &row->measured);
    if (tuner->goal == GOAL_SPILLS)
        return true;
    return !kernel->has_authors_budget && removes_spills(&standing->measured, &row->measured);
}

static struct row *mark_in(const struct tuner *tuner, const struct tuned_kernel *kernel,
                           const struct search *search)
{
    row_set rows = usable_rows(search);

    for (size_t i = 0; i < search->row_count; i++)
        if (has_row(rows, i) && !may_mark(tuner, kernel, &search->rows[i]))
            rows &= ~((row_set)1 << i);
    if (has_row(rows, 0) && tuner->goal != GOAL_OCCUPANCY &&
        search->rows[0].measured.spill_cost <= spill_limit(tuner, search, rows))
        return &search->rows[0];
    /* The author's budget gives way only where a launch cannot run with it. */
    if (tuner->goal == GOAL_DEFAULT && kernel->has_authors_budget && has_row(rows, 1) &&
        search->rows[1].kind == ROW_BOUND_ALONE &&
        (kernel->own_budget > 0 || kernel->has_register_cap))
        return &search->rows[1];
    return leader_of(tuner, search, rows);
}

/* Of several block sizes, only the kernel's own can have a row that changes it. */
void choice_mark(const struct tuner *tuner, struct tuned_kernel *kernel)
{
    kernel->best = NULL;
    for (size_t i = 0; i < kernel->search_count; i++) {
        choice_judge_rows(tuner, kernel, &kernel->searches[i]);
        struct row *row = mark_in(tuner, kernel, &kernel->searches[i]);
        if (row && (!kernel->best || row->kind != ROW_AS_IT_STANDS))
            kernel->best = row;
    }
}
