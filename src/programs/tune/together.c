/* A shared callee gets the registers that suit all its callers. So a candidate that was measured
 * beside other kernels' trials may not hold beside their best ones, and it may change a kernel that
 * gets no rule. Which calls are left after inlining is known only to the compiler, so it is asked.
 */
#include "programs/tune/tuner.h"

/* ---- Harm ---- */

static bool has_grown(uint32_t before, uint32_t now, uint32_t tolerance)
{
    return before != LB_NOT_RECORDED && now > (uint64_t)before + tolerance;
}

/* Occupancy that is lost with spills is a cure, as it would be by a rule of the kernel's own. */
static bool is_worse_than(const struct candidate *original, const struct neighbour *neighbour)
{
    const bool is_cured =
        !original->kernel->author_chose_registers &&
        neighbour->before.stack_bytes != LB_NOT_RECORDED &&
        has_grown(neighbour->now.stack_bytes, neighbour->before.stack_bytes, SPILL_TOLERANCE);
    struct candidate now = *original;

    now.measured.record.figures[LB_FIELD_REGISTERS] = neighbour->now.registers;
    now.measured.record.figures[LB_FIELD_STACK_BYTES] = neighbour->now.stack_bytes;
    if (now.measured.spill_count != LB_NOT_RECORDED && neighbour->now.spills != LB_NOT_RECORDED &&
        neighbour->now.spills > neighbour->before.spills)
        now.measured.spill_count += neighbour->now.spills - neighbour->before.spills;
    choice_judge(&now);
    if (now.state == REFUSED || (original->can_launch && !now.can_launch) ||
        (!original->is_over_budget && now.is_over_budget))
        return true;
    return blocks_of(&now) < blocks_of(original) && !is_cured;
}

/* `kernel` is NULL for one that is not tuned, whose launches and budgets are not known. */
static bool is_worse(const struct tuned_kernel *kernel, const struct neighbour *neighbour)
{
    if (has_grown(neighbour->before.stack_bytes, neighbour->now.stack_bytes, SPILL_TOLERANCE))
        return true;
    if (!kernel)
        return has_grown(neighbour->before.registers, neighbour->now.registers, 0);
    if (neighbour->now.registers == neighbour->before.registers &&
        neighbour->now.stack_bytes == neighbour->before.stack_bytes)
        return false;
    FOR_EACH_SWEEP (sweep, kernel)
        if (is_worse_than(&sweep->candidates[0], neighbour))
            return true;
    return false;
}

/* The name of a kernel that gets no rule and was worse in the latest run; or NULL. */
static const char *find_victim(const struct module *module)
{
    FOR_EACH_ITEM (const struct neighbour, neighbour, module->neighbours) {
        const struct tuned_kernel *kernel = module_find(module, slice_of(neighbour->symbol));
        if (!(kernel && kernel_would_change(kernel)) && is_worse(kernel, neighbour))
            return kernel ? kernel_title(kernel) : neighbour->name;
    }
    return NULL;
}

/* ---- Runs ---- */

/* Queues a variant with the best candidates of the module's first `count` kernels, if any is a
 * change. Without a run, the neighbours are as they were. */
static void queue_best(struct buf *variants, struct module *module, size_t count)
{
    const size_t index = BUF_COUNT(*variants, struct variant);

    for (size_t i = 0; i < count; i++) {
        struct tuned_kernel *kernel = &module->kernels[i];
        if (!kernel_would_change(kernel))
            continue;
        kernel->together = *kernel->best;
        compile_queue(variants, index, &kernel->together);
    }
    FOR_EACH_ITEM (struct neighbour, neighbour, module->neighbours)
        neighbour->now = neighbour->before;
}

static bool compile_all_best(struct tuner *tuner)
{
    struct buf variants = new_buf();

    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
        kernel->together.state = UNTRIED;
    for (struct module *module = tuner->modules; module; module = module->next) {
        const bool has_several =
            larger(module->kernel_count, BUF_COUNT(module->neighbours, struct neighbour)) > 1;
        queue_best(&variants, module,
                   module->shares_callees && has_several ? module->kernel_count : 0);
    }
    return compile_variants(tuner, &variants);
}

/* The last kernel before `end` that would change. There is one, or no other could be worse. */
static size_t last_change(const struct module *module, size_t end)
{
    size_t last = end - 1;

    while (last > 0 && !kernel_would_change(&module->kernels[last]))
        last--;
    return last;
}

/* Bisects for the first best candidate that does harm along with those before it. */
static bool withdraw_culprit(struct tuner *tuner, struct module *module, const char *victim)
{
    size_t harmless = 0; /* a number of kernels */
    size_t culprit = last_change(module, module->kernel_count);

    while (harmless < culprit) {
        const size_t middle = (harmless + culprit + 1) / 2;
        struct buf variants = new_buf();

        queue_best(&variants, module, middle);
        if (!compile_variants(tuner, &variants))
            return false;
        const char *found = find_victim(module);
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

/* Gives the best candidate the figures that it has beside the others, and returns whether they were
 * news. One whose figures change twice is dropped, so that the choice comes to an end. */
static bool take_figures_together(struct tuned_kernel *kernel)
{
    const struct candidate *together = &kernel->together;
    struct candidate *best = kernel->best;

    if (together->state == UNTRIED ||
        (together->state == MEASURED && have_equal_figures(together, best)))
        return false;
    best->state = best->was_remeasured ? REFUSED : together->state;
    best->failure = together->failure;
    best->measured = together->measured;
    best->is_judged = false;
    best->was_remeasured = true;
    return true;
}

/* New figures or a withdrawn candidate may change the choice, so it is made again until it holds.
 * Harm is judged only once the figures are settled. */
bool together_mark(struct tuner *tuner)
{
    for (bool has_news = true; has_news;) {
        FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
            choice_mark(tuner, kernel);
        if (!compile_all_best(tuner))
            return false;
        has_news = false;
        FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
            has_news = take_figures_together(kernel) || has_news;
        if (has_news)
            continue;
        for (struct module *module = tuner->modules; module; module = module->next) {
            const char *victim = find_victim(module);
            if (victim && !withdraw_culprit(tuner, module, victim))
                return false;
            has_news = has_news || victim;
        }
    }
    return true;
}
