/* Which block sizes a kernel is tuned for, and which candidates each of them has. */
#include <stdlib.h>

#include "programs/tune/tuner.h"

/* ---- Candidates ---- */

static void add_candidate(struct tuned_kernel *kernel, struct sweep *sweep,
                          enum candidate_kind kind, struct step step)
{
    sweep->candidates[sweep->count++] = (struct candidate){.kernel = kernel,
                                                           .sweep = sweep,
                                                           .kind = kind,
                                                           .min_resident = step.min_resident,
                                                           .expected_blocks = step.blocks,
                                                           .most_registers = step.registers};
    if (need_rules_out(&sweep->candidates[sweep->count - 1]))
        sweep->candidates[sweep->count - 1].state = REFUSED;
}

/* 0 without one. */
static uint32_t present_bound(const struct tuned_kernel *kernel)
{
    return kernel->own_threads > 0 ? kernel->own_threads
                                   : kernel->module->back_end->default_threads;
}

/* With a `thread_bound` of 0, it only shows the kernel as it stands, or raises a refused cap. */
static void fill_sweep(struct tuned_kernel *kernel, struct sweep *sweep,
                       struct launch_config config, uint32_t thread_bound)
{
    struct steps steps = {0};

    *sweep = (struct sweep){.config = config,
                            .thread_bound = thread_bound,
                            .sets_thread_bound = thread_bound != present_bound(kernel),
                            .count = 1};
    if (thread_bound > 0)
        kernel->module->back_end->list_steps(kernel, sweep, &steps);
    sweep->candidates = allocate(WITH_MIN_RESIDENT + steps.count, sizeof *sweep->candidates);
    sweep->candidates[0] = kernel->original;
    sweep->candidates[0].sweep = sweep;
    if (thread_bound == 0 && kernel->need.refuser && !kernel->keeps_min_resident)
        add_candidate(kernel, sweep, WITHOUT_OWN_LIMITS, (struct step){.blocks = 1});
    if (thread_bound == 0)
        return;
    if (sweep->sets_thread_bound)
        add_candidate(kernel, sweep, THREAD_BOUND_ALONE,
                      (struct step){.blocks = steps.most_blocks});
    if (kernel->keeps_min_resident)
        return;
    if (kernel->own_min_resident > 0 || kernel->has_register_cap)
        add_candidate(kernel, sweep, WITHOUT_OWN_LIMITS,
                      (struct step){.blocks = steps.most_blocks});
    for (size_t i = 0; i < steps.count; i++)
        add_candidate(kernel, sweep, WITH_MIN_RESIDENT, steps.list[i]);
}

void plan_without_new_bound(struct tuned_kernel *kernel, struct sweep *sweep)
{
    free(sweep->candidates);
    fill_sweep(kernel, sweep, sweep->config, present_bound(kernel));
}

/* ---- Block sizes ---- */

static void add_sweep(struct tuned_kernel *kernel, struct launch_config config, uint32_t bound)
{
    fill_sweep(kernel, &kernel->sweeps[kernel->sweep_count++], config, bound);
}

static bool has_sweep(const struct tuned_kernel *kernel, uint32_t threads)
{
    FOR_EACH_SWEEP (sweep, kernel)
        if (sweep->config.threads == threads)
            return true;
    return false;
}

static uint32_t bound_for(const struct tuned_kernel *kernel, uint32_t threads)
{
    const bool keeps_its_bound =
        kernel->is_required || kernel->has_unknown_launch || kernel->keeps_threads;

    return keeps_its_bound ? present_bound(kernel) : threads;
}

/* Where a launch does not say how much dynamic shared memory it has, the option does. */
static struct launch_config config_of(const struct tuner *tuner, struct tuned_kernel *kernel,
                                      const struct lb_launch *launch)
{
    const uint32_t static_bytes = figure(&kernel->original, LB_FIELD_SHARED_BYTES);

    if (launch->shared > static_bytes)
        return (struct launch_config){launch->threads, launch->shared - static_bytes};
    if (launch->shared > 0 || launch->dynamic_shared > 0 || launch->has_dynamic_shared ||
        !kernel->reach.uses_dynamic_shared)
        return (struct launch_config){launch->threads, launch->dynamic_shared};
    if (!tuner->has_dynamic_shared)
        kernel->caveats[CAVEAT_DYNAMIC_SHARED] = true;
    return (struct launch_config){launch->threads, tuner->dynamic_shared};
}

static int compare_configs(const void *left, const void *right)
{
    const struct launch_config *a = left;
    const struct launch_config *b = right;

    if (a->threads != b->threads)
        return compare_numbers(a->threads, b->threads);
    return compare_numbers(a->dynamic_shared, b->dynamic_shared);
}

/* One bound has to hold for every launch, so there is one sweep. It is judged at the hottest. */
static void plan_for_launches(const struct tuner *tuner, struct tuned_kernel *kernel)
{
    size_t kept = 0;

    FOR_EACH_ITEM (const struct lb_launch, launch, kernel->stated) {
        const struct launch_config config = config_of(tuner, kernel, launch);
        lbi_buf_append(&kernel->launches, &config, sizeof config);
    }
    struct launch_config *configs = BUF_ITEMS(kernel->launches, struct launch_config);
    lbi_buf_sort(&kernel->launches, sizeof *configs, compare_configs);
    FOR_EACH_ITEM (const struct launch_config, config, kernel->launches)
        if (kept == 0 || compare_configs(&configs[kept - 1], config) != 0)
            configs[kept++] = *config;
    kernel->launches.length = kept * sizeof *configs;
    add_sweep(kernel, config_of(tuner, kernel, &kernel->hottest),
              bound_for(kernel, configs[kept - 1].threads));
}

static bool would_loosen(const struct tuned_kernel *kernel, uint32_t threads)
{
    if (kernel->own_threads == 0)
        return false;
    return kernel->is_required ? threads != kernel->own_threads : threads > kernel->own_threads;
}

/* A size that is only explored may be left out, but one that stands for a launch has to run. */
static void report_beyond_bound(struct tuner *tuner, const struct tuned_kernel *kernel,
                                uint32_t threads)
{
    const bool is_launch = kernel->knows_launches;

    report(&tuner->reporter, is_launch ? LB_ERROR : LB_NOTE, is_launch ? "breaks-launch" : "loosen",
           kernel->module->file,
           "%s %" PRIu32 " threads for '%.200s', which was compiled for %s %" PRIu32,
           is_launch ? "cannot launch" : "not trying", threads, kernel_title(kernel),
           kernel->is_required ? "exactly" : "at most", kernel->own_threads);
    tuner->has_finding |= is_launch;
}

/* A new thread bound cannot be marked without launches, so a cure has to keep the kernel's own. */
static void plan_for_refusal(struct tuned_kernel *kernel, uint32_t shared)
{
    const uint32_t largest = need_largest_block(kernel);
    const uint32_t own = kernel->own_threads;

    add_sweep(kernel, (struct launch_config){own > 0 ? own : largest, shared}, own);
    if (need_rules_out_own_size(kernel) && bound_for(kernel, largest) == largest)
        add_sweep(kernel, (struct launch_config){largest, shared}, largest);
}

void plan_kernel(struct tuner *tuner, struct tuned_kernel *kernel)
{
    static const uint32_t usual[] = {128, 256, 512};
    const uint32_t shared = tuner->dynamic_shared;

    kernel->sweeps = allocate(tuner->block_size_count + COUNT_OF(usual), sizeof(struct sweep));
    if (kernel->stated.length > 0) {
        plan_for_launches(tuner, kernel);
        return;
    }
    kernel->caveats[CAVEAT_DYNAMIC_SHARED] =
        kernel->reach.uses_dynamic_shared && !tuner->has_dynamic_shared;
    if (kernel->need.refuser && !kernel->knows_launches)
        plan_for_refusal(kernel, shared);
    for (size_t i = 0; i < tuner->block_size_count; i++) {
        const uint32_t threads = tuner->block_sizes[i];
        if (would_loosen(kernel, threads))
            report_beyond_bound(tuner, kernel, threads);
        else if (!has_sweep(kernel, threads))
            add_sweep(kernel, (struct launch_config){threads, shared}, bound_for(kernel, threads));
    }
    if (kernel->sweep_count > 0)
        return;
    kernel->knows_launches = false;
    if (kernel->own_threads > 0) {
        add_sweep(kernel, (struct launch_config){kernel->own_threads, shared}, kernel->own_threads);
        return;
    }
    /* Rules with launches are taken to state all, so a kernel with none is not compiled again. Nor
     * is it where no table would show the guesses. */
    kernel->caveats[CAVEAT_BLOCK_SIZE] = true;
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        add_sweep(kernel, (struct launch_config){usual[i], shared},
                  tuner->has_launches || tuner->is_brief ? 0 : bound_for(kernel, usual[i]));
}
