/* Which bounds to try, and which of the results is best. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tune/tune.h"

struct collector {
    struct tuner *tuner;
    bool out_of_memory, not_ptx;
};

static uint32_t threads_of(const struct lb_kernel *kernel, enum lb_key key)
{
    uint32_t size[3];
    uint64_t threads = lb_kernel_bound(kernel, LB_AFTER, key, size) == LB_PRESENT;

    for (size_t i = 0; i < COUNT_OF(size); i++)
        threads = threads * size[i] < MOST_BLOCK_THREADS ? threads * size[i] : MOST_BLOCK_THREADS;
    return (uint32_t)threads;
}

static void collect_kernel(void *user, struct lb_kernel *kernel)
{
    struct collector *collector = user;
    struct tuner *tuner = collector->tuner;

    collector->not_ptx |=
        strcmp(lb_kernel_format(kernel), "ptx") != 0 || lb_kernel_location(kernel)->member;
    if (tuner->kernel_count == tuner->kernel_capacity) {
        struct tuned_kernel *grown =
            realloc(tuner->kernels, (2 * tuner->kernel_capacity + 8) * sizeof *grown);
        collector->out_of_memory |= !grown;
        if (!grown)
            return;
        tuner->kernels = grown;
        tuner->kernel_capacity = 2 * tuner->kernel_capacity + 8;
    }
    const uint32_t required = threads_of(kernel, LB_REQUIRED_THREADS);
    struct tuned_kernel *added = &tuner->kernels[tuner->kernel_count++];
    *added = (struct tuned_kernel){.symbol = strdup(lb_kernel_symbol(kernel)),
                                   .name = strdup(lb_kernel_name(kernel)),
                                   .own_threads =
                                       required > 0 ? required : threads_of(kernel, LB_MAX_THREADS),
                                   .is_required = required > 0,
                                   .has_min_blocks = threads_of(kernel, LB_MIN_BLOCKS) > 0,
                                   .round_count = 1};
    collector->out_of_memory |= !added->symbol || !added->name;
    (void)snprintf(tuner->target, sizeof tuner->target, "%s", lb_kernel_arch(kernel));
}

static bool compute(const struct tuner *tuner, struct lb_resources resources,
                    struct lb_occupancy *occupancy)
{
    resources.size = sizeof resources;
    *occupancy = (struct lb_occupancy){.size = sizeof *occupancy};
    return lb_occupancy_compute(tuner->arch, &resources, occupancy) == LB_OK;
}

/* From fewest directives to most, so that of equal rows the first is the one to keep. */
static bool add_candidates(const struct tuner *tuner, struct tuned_kernel *kernel, uint32_t threads,
                           bool only_as_it_stands)
{
    struct lb_occupancy empty;

    compute(tuner, (struct lb_resources){.threads = threads}, &empty);
    struct candidate *grown =
        realloc(kernel->candidates, (kernel->candidate_count + empty.blocks + 2) * sizeof *grown);
    if (!grown)
        return report_no_memory(tuner->reporter);
    kernel->candidates = grown;
    grown[kernel->candidate_count++] = (struct candidate){.threads = threads, .as_it_stands = true};
    const bool alone_is_new = threads != kernel->own_threads || kernel->has_min_blocks;
    for (uint32_t blocks = alone_is_new ? 0 : 1; !only_as_it_stands && blocks <= empty.blocks;
         blocks++)
        grown[kernel->candidate_count++] = (struct candidate){
            .threads = threads, .min_blocks = blocks, .round = kernel->round_count++};
    return true;
}

static bool plan_kernel(const struct tuner *tuner, struct tuned_kernel *kernel)
{
    static const uint32_t usual[] = {128, 256, 512};
    const uint32_t *counts = tuner->thread_counts;
    size_t count = tuner->thread_count_count;

    if (count == 0) {
        counts = kernel->own_threads > 0 ? &kernel->own_threads : usual;
        count = kernel->own_threads > 0 ? 1 : COUNT_OF(usual);
    }
    for (size_t i = 0; i < count; i++) {
        if (kernel->own_threads > 0 && (kernel->is_required ? counts[i] != kernel->own_threads
                                                            : counts[i] > kernel->own_threads))
            report(tuner->reporter, LB_NOTE, "loosen", tuner->input.name,
                   "not trying %" PRIu32
                   " threads for '%.200s', which was compiled for %s %" PRIu32,
                   counts[i], kernel->name, kernel->is_required ? "exactly" : "at most",
                   kernel->own_threads);
        else if (!add_candidates(tuner, kernel, counts[i], false))
            return false;
    }
    return kernel->candidate_count > 0 || add_candidates(tuner, kernel, kernel->own_threads, true);
}

enum exit_status tune_plan(struct tuner *tuner, struct lb_rules *selection)
{
    struct collector collector = {.tuner = tuner};
    const struct lb_options options = {.size = sizeof options,
                                       .vendor = LB_NVIDIA,
                                       .on_kernel = collect_kernel,
                                       .user = &collector};
    const struct lb_input input = input_for_library(&tuner->input);
    const enum exit_status status =
        exit_status_of(lb_process(selection, &input, NULL, &options, NULL));
    struct lb_occupancy probe;
    bool ok = true;

    if (status != EXIT_CLEAN)
        return status;
    if (tuner->arch[0] == '\0')
        (void)snprintf(tuner->arch, sizeof tuner->arch, "sm_%.32s",
                       tuner->target + strcspn(tuner->target, "0123456789"));
    if (collector.out_of_memory)
        ok = report_no_memory(tuner->reporter);
    else if (collector.not_ptx || tuner->kernel_count == 0)
        ok = report_usage(tuner->reporter, "'%s' %s", tuner->input.name,
                          collector.not_ptx ? "is not PTX, and only PTX can be tuned"
                                            : "has no kernels");
    else if (strncmp(tuner->arch, "sm_", 3) != 0 ||
             !compute(tuner, (struct lb_resources){.threads = 1}, &probe))
        ok = report_usage(tuner->reporter, "the limits of %s are not known; name a GPU with --arch",
                          tuner->arch);
    for (size_t i = 0; ok && i < tuner->kernel_count; i++)
        ok = plan_kernel(tuner, &tuner->kernels[i]);
    return ok ? EXIT_CLEAN : EXIT_TROUBLE;
}

void tune_free(struct tuner *tuner)
{
    for (size_t i = 0; i < tuner->kernel_count; i++) {
        free(tuner->kernels[i].symbol);
        free(tuner->kernels[i].name);
        free(tuner->kernels[i].candidates);
    }
    free(tuner->kernels);
}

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
                      !compute(tuner,
                               (struct lb_resources){.threads = row->threads,
                                                     .registers = use->registers,
                                                     .shared_bytes =
                                                         use->shared_bytes + tuner->dynamic_shared,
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
