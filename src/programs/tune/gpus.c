/* One PTX may stand behind cubins for several GPUs, as with code=[sm_80,sm_90,compute_80]. Its
 * kernels are then tuned for each of them, as twins. A rule reaches the PTX, and so every twin:
 * they must end with the same bounds. */
#include "programs/tune/tuner.h"

/* ---- Making twins ---- */

static struct tuned_kernel *kernel_at(const struct tuner *tuner, size_t index)
{
    return &BUF_ITEMS(tuner->kernels, struct tuned_kernel)[index];
}

/* It has the text of `last`, and a twin of each kernel that is not yet chosen. */
static void add_twin_module(struct tuner *tuner, struct module *last, const struct version *code)
{
    const size_t end = BUF_COUNT(tuner->kernels, struct tuned_kernel);
    struct module *added = allocate(1, sizeof *added);

    *added = *last;
    added->gpu = code->gpu;
    added->code_arch = code->arch;
    added->first_kernel = end;
    added->is_clone = true;
    last->next = last->next_gpu = added;
    for (size_t i = last->first_kernel; i < end && kernel_at(tuner, i)->module == last; i++) {
        struct tuned_kernel twin = *kernel_at(tuner, i);
        twin.module = added;
        twin.is_chosen = false;
        twin.failing_arch = NULL;
        twin.built_registers = 0;
        twin.stated = new_buf();
        lbi_buf_append_slice(&twin.stated, buf_slice(&kernel_at(tuner, i)->stated));
        lbi_buf_append(&tuner->kernels, &twin, sizeof twin);
    }
}

struct tuned_kernel *gpus_add_twin(struct tuner *tuner, size_t kernel, const struct version *code)
{
    struct module *module = kernel_at(tuner, kernel)->module;
    const size_t place = kernel - module->first_kernel;

    for (module = module->first_gpu; strcmp(module->gpu.name, code->gpu.name) != 0;
         module = module->next_gpu)
        if (!module->next_gpu)
            add_twin_module(tuner, module, code);
    struct tuned_kernel *twin = kernel_at(tuner, module->first_kernel + place);
    twin->is_chosen = true;
    return twin;
}

/* ---- Finding them ---- */

struct tuned_kernel *gpus_twin(const struct tuned_kernel *kernel, const struct module *module)
{
    return module_find(module, slice_of(kernel->symbol));
}

/* From `module` on; NULL after the last. */
static struct tuned_kernel *next_twin(const struct tuned_kernel *kernel,
                                      const struct module *module)
{
    while (module && !gpus_twin(kernel, module))
        module = module->next_gpu;
    return module ? gpus_twin(kernel, module) : NULL;
}

/* The kernel itself is among them. */
#define FOR_EACH_TWIN(item, kernel)                                           \
    for (struct tuned_kernel *item = /* NOLINT(bugprone-macro-parentheses) */ \
         next_twin(kernel, (kernel)->module->first_gpu);                      \
         (item); (item) = next_twin(kernel, (item)->module->next_gpu))

static bool is_first_of_twins(const struct tuned_kernel *kernel)
{
    return kernel->module == kernel->module->first_gpu &&
           next_twin(kernel, kernel->module->next_gpu);
}

/* The twin's usable candidate with the same bounds, or NULL. */
static struct candidate *counterpart(const struct tuned_kernel *twin,
                                     const struct candidate *wanted)
{
    FOR_EACH_SWEEP (sweep, twin)
        FOR_EACH_CANDIDATE (candidate, sweep)
            if (have_same_rule(candidate, wanted) && is_usable(candidate))
                return candidate;
    return NULL;
}

static bool is_usable_on_all(const struct candidate *wanted)
{
    FOR_EACH_TWIN (twin, wanted->kernel)
        if (!counterpart(twin, wanted))
            return false;
    return true;
}

/* ---- Measuring what another twin wants ---- */

/* Where a launch cannot run, the thread bound alone is the likeliest to suit all GPUs. */
static bool is_proposed(const struct candidate *candidate)
{
    FOR_EACH_TWIN (twin, candidate->kernel) {
        if (kernel_would_change(twin) &&
            (have_same_rule(candidate, twin->best) ||
             (candidate->kind == THREAD_BOUND_ALONE && sets_thread_bound(twin->best) &&
              !is_usable(original_of(twin->best)))))
            return true;
        for (size_t i = 0; i < twin->trial_count; i++)
            if (have_same_rule(candidate, twin->trials[i]))
                return true;
    }
    return false;
}

static void queue_proposed(struct buf *variants, size_t index, const struct tuned_kernel *kernel)
{
    FOR_EACH_SWEEP (sweep, kernel)
        FOR_EACH_CANDIDATE (candidate, sweep)
            if (candidate->state == UNTRIED && is_proposed(candidate))
                compile_queue(variants, index++, candidate);
}

bool gpus_agree(struct tuner *tuner, void (*agree)(const struct tuned_kernel *first))
{
    struct buf variants = new_buf();

    for (const struct module *module = tuner->modules; module; module = module->next) {
        const size_t first_index = BUF_COUNT(variants, struct variant);
        for (size_t i = 0; module->first_gpu->next_gpu && i < module->kernel_count; i++)
            queue_proposed(&variants, first_index, &module->kernels[i]);
    }
    if (!compile_variants(tuner, &variants))
        return false;
    FOR_EACH_ITEM (const struct tuned_kernel, kernel, tuner->kernels)
        FOR_EACH_SWEEP (sweep, kernel)
            choice_judge_sweep(sweep);
    FOR_EACH_ITEM (const struct tuned_kernel, kernel, tuner->kernels)
        if (is_first_of_twins(kernel))
            agree(kernel);
    return true;
}

/* ---- The best candidate ---- */

/* Occupancy may be lost only with spills, as in any cure. */
static bool may_be_slower(const struct candidate *candidate)
{
    const struct candidate *original = original_of(candidate);
    const uint64_t before = original->measured.spill_cost;
    const uint64_t after = candidate->measured.spill_cost;

    return after > before + SPILL_TOLERANCE ||
           (blocks_of(candidate) < blocks_of(original) && after + SPILL_TOLERANCE >= before);
}

/* The spills on all GPUs, or UINT64_MAX if it does not suit one. */
static uint64_t cost_on_all(const struct candidate *wanted, bool must_change)
{
    uint64_t cost = 0;

    FOR_EACH_TWIN (twin, wanted->kernel) {
        const struct candidate *own = counterpart(twin, wanted);
        if (!own || (!must_change && own != twin->best && may_be_slower(own)))
            return UINT64_MAX;
        cost += own->measured.spill_cost;
    }
    return cost;
}

/* A cure of spills that may slow another GPU is only a trial. Twins that cannot agree on what a
 * launch needs stay as they are, and so get no rule. */
void gpus_share_best(const struct tuned_kernel *kernel)
{
    const struct candidate *chosen = NULL;
    uint64_t least = UINT64_MAX;
    bool must_change = false;
    bool disagree = false;

    FOR_EACH_TWIN (twin, kernel) {
        if (!twin->best)
            return;
        must_change |= !is_usable(original_of(twin->best));
        disagree |= !have_same_rule(twin->best, kernel->best);
    }
    /* together.c has checked the other kernels only beside the present choices. */
    if (!disagree || (kernel->module->shares_callees && kernel->reach.makes_calls))
        return;
    FOR_EACH_SWEEP (sweep, kernel) {
        FOR_EACH_CANDIDATE (candidate, sweep) {
            if (is_proposed(candidate) && cost_on_all(candidate, must_change) < least) {
                least = cost_on_all(candidate, must_change);
                chosen = candidate;
            }
        }
    }
    if (!chosen && must_change)
        return;
    FOR_EACH_TWIN (twin, kernel) {
        twin->follows_twin = chosen && !kernel_would_change(twin);
        twin->best = chosen ? counterpart(twin, chosen) : &twin->best->sweep->candidates[0];
    }
}

/* ---- Trials ---- */

/* It is not known which GPU will time them, so each one's first comes before any second. */
void gpus_share_trials(const struct tuned_kernel *kernel)
{
    const struct candidate *chosen[MOST_TRIALS];
    size_t count = 0;

    for (size_t turn = 0; turn < MOST_TRIALS; turn++) {
        FOR_EACH_TWIN (twin, kernel) {
            bool is_new = turn < twin->trial_count && count < MOST_TRIALS;
            for (size_t i = 0; is_new && i < count; i++)
                is_new = !have_same_rule(chosen[i], twin->trials[turn]);
            if (is_new && is_usable_on_all(twin->trials[turn]))
                chosen[count++] = twin->trials[turn];
        }
    }
    FOR_EACH_TWIN (twin, kernel) {
        twin->trial_count = count;
        for (size_t i = 0; i < count; i++)
            twin->trials[i] = counterpart(twin, chosen[i]);
    }
}
