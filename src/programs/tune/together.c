/* A shared callee gets the registers that suit all its callers. So a row that was measured beside
 * other kernels' candidates may not hold beside their marked rows, and it may change a kernel that
 * gets no rule. Which calls are left after inlining is known only to the compiler, so it is asked.
 */
#include "programs/tune/together.h"

#include "programs/tune/choice.h"
#include "programs/tune/jobs.h"

/* ---- Harm ---- */

static bool has_grown(uint32_t before, uint32_t now, uint32_t tolerance)
{
    return before != LB_NOT_RECORDED && now > (uint64_t)before + tolerance;
}

/* Occupancy that is lost with spills is a cure, as it would be by a rule of the kernel's own. */
static bool is_worse_in(const struct tuner *tuner, const struct tuned_kernel *kernel,
                        const struct neighbour *neighbour, const struct row *before)
{
    const bool is_cured =
        !kernel->has_authors_budget && neighbour->before.stack_bytes != LB_NOT_RECORDED &&
        has_grown(neighbour->now.stack_bytes, neighbour->before.stack_bytes, SPILL_TOLERANCE);
    struct row now = *before;

    now.measured.use.registers = neighbour->now.registers;
    now.measured.stack_bytes = neighbour->now.stack_bytes;
    if (now.measured.spill_count != LB_NOT_RECORDED && neighbour->now.spills != LB_NOT_RECORDED &&
        neighbour->now.spills > neighbour->before.spills)
        now.measured.spill_count += neighbour->now.spills - neighbour->before.spills;
    choice_judge_row(tuner, kernel, &now);
    if (now.state == ROW_REFUSED || (before->can_launch && !now.can_launch) ||
        (!before->is_over_budget && now.is_over_budget))
        return true;
    return now.occupancy.blocks < before->occupancy.blocks && !is_cured;
}

/* `kernel` is NULL for one that is not tuned, whose launches and budgets are not known. */
static bool is_worse(const struct tuner *tuner, const struct tuned_kernel *kernel,
                     const struct neighbour *neighbour)
{
    if (has_grown(neighbour->before.stack_bytes, neighbour->now.stack_bytes, SPILL_TOLERANCE))
        return true;
    if (!kernel)
        return has_grown(neighbour->before.registers, neighbour->now.registers, 0);
    if (neighbour->now.registers == neighbour->before.registers &&
        neighbour->now.stack_bytes == neighbour->before.stack_bytes)
        return false;
    for (size_t i = 0; i < kernel->search_count; i++)
        if (is_worse_in(tuner, kernel, neighbour, &kernel->searches[i].rows[0]))
            return true;
    return false;
}

/* The name of a kernel that gets no rule and was worse in the latest run; or NULL. */
static const char *find_victim(const struct tuner *tuner, const struct module *module)
{
    FOR_EACH_ITEM (const struct neighbour, neighbour, module->neighbours) {
        const struct tuned_kernel *kernel = module_find_kernel(module, slice_of(neighbour->symbol));
        if (!(kernel && kernel_would_change(kernel)) && is_worse(tuner, kernel, neighbour))
            return kernel ? kernel->label : neighbour->name;
    }
    return NULL;
}

/* ---- Runs ---- */

/* Adds a job with the marked rows of the module's first `count` kernels, if any is a change.
 * Without a run, the neighbours are as they were. */
static void add_job(struct buf *jobs, struct module *module, size_t count)
{
    struct job job = {.module = module, .trials = buf_new(jobs->ctx)};

    for (size_t i = 0; i < count; i++) {
        struct tuned_kernel *kernel = &module->kernels[i];
        const struct trial trial = {kernel, &kernel->together};
        if (!kernel_would_change(kernel))
            continue;
        kernel->together = *kernel->best;
        kernel->together.state = ROW_WANTED;
        lbi_buf_append(&job.trials, &trial, sizeof trial);
    }
    FOR_EACH_ITEM (struct neighbour, neighbour, module->neighbours)
        neighbour->now = neighbour->before;
    if (job.trials.length == 0 || !lbi_buf_append(jobs, &job, sizeof job))
        lbi_buf_free(&job.trials);
}

static bool run_and_free(struct tuner *tuner, struct buf *jobs)
{
    const bool ok = tuner_has_memory(tuner) && (jobs->length == 0 || jobs_run(tuner, jobs));

    FOR_EACH_ITEM (struct job, job, *jobs)
        lbi_buf_free(&job->trials);
    lbi_buf_free(jobs);
    return ok;
}

static bool may_share_callees(const struct module *module)
{
    return module->shares_callees &&
           larger(module->kernel_count, BUF_COUNT(module->neighbours, struct neighbour)) > 1;
}

static bool run_all_marked_rows(struct tuner *tuner)
{
    struct buf jobs = buf_new(tuner->memory);

    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
        kernel->together.state = ROW_UNTRIED;
    FOR_EACH_ITEM (struct module, module, tuner->modules)
        add_job(&jobs, module, may_share_callees(module) ? module->kernel_count : 0);
    return run_and_free(tuner, &jobs);
}

/* The last kernel before `end` that would change. There is one, or no other could be worse. */
static size_t last_change(const struct module *module, size_t end)
{
    size_t last = end - 1;

    while (last > 0 && !kernel_would_change(&module->kernels[last]))
        last--;
    return last;
}

/* Bisects for the first marked row that does harm along with those before it. */
static bool withdraw_a_row(struct tuner *tuner, struct module *module, const char *victim)
{
    size_t harmless = 0; /* a number of kernels */
    size_t culprit = last_change(module, module->kernel_count);

    while (harmless < culprit) {
        const size_t middle = (harmless + culprit + 1) / 2;
        struct buf jobs = buf_new(tuner->memory);

        add_job(&jobs, module, middle);
        if (!run_and_free(tuner, &jobs))
            return false;
        const char *found = find_victim(tuner, module);
        if (found) {
            victim = found;
            culprit = last_change(module, middle);
        } else {
            harmless = middle;
        }
    }
    module->kernels[culprit].best->victim = victim;
    return true;
}

/* Gives the marked row the figures that it has beside the other marked rows, and returns whether
 * they were news. A row whose figures change twice is dropped, so that the choice comes to an end.
 */
static bool take_figures_together(struct tuned_kernel *kernel)
{
    const struct row together = kernel->together;
    struct row *best = kernel->best;

    if (together.state == ROW_UNTRIED ||
        (together.state == ROW_MEASURED && have_equal_figures(&together.measured, &best->measured)))
        return false;
    best->state = best->was_remeasured ? ROW_REFUSED : together.state;
    best->failure = together.failure;
    best->measured = together.measured;
    best->is_judged = false;
    best->was_remeasured = true;
    return true;
}

bool together_mark_rows(struct tuner *tuner)
{
    for (bool has_news = true; has_news;) {
        FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
            choice_mark(tuner, kernel);
        if (!run_all_marked_rows(tuner))
            return false;
        has_news = false;
        FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
            has_news = take_figures_together(kernel) || has_news;
        if (has_news)
            continue;
        FOR_EACH_ITEM (struct module, module, tuner->modules) {
            const char *victim = find_victim(tuner, module);
            if (victim && !withdraw_a_row(tuner, module, victim))
                return false;
            has_news = has_news || victim;
        }
    }
    return true;
}
