/* Which kernels there are, and which bounds to try for each. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "programs/tune/tune.h"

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

static int compare_symbols(const void *left, const void *right)
{
    return strcmp((*(struct tuned_kernel *const *)left)->symbol,
                  (*(struct tuned_kernel *const *)right)->symbol);
}

struct tuned_kernel *tune_find_kernel(const struct tuner *tuner, const char *symbol, size_t length)
{
    for (size_t low = 0, high = tuner->kernel_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        struct tuned_kernel *kernel = tuner->by_symbol[middle];
        const int order = strncmp(kernel->symbol, symbol, length);
        if (order == 0 && kernel->symbol[length] == '\0')
            return kernel;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static bool index_kernels(struct tuner *tuner)
{
    tuner->by_symbol =
        (struct tuned_kernel **)calloc(tuner->kernel_count, sizeof *tuner->by_symbol);
    if (!tuner->by_symbol)
        return report_no_memory(tuner->reporter);
    for (size_t i = 0; i < tuner->kernel_count; i++)
        tuner->by_symbol[i] = &tuner->kernels[i];
    qsort((void *)tuner->by_symbol, tuner->kernel_count, sizeof *tuner->by_symbol, compare_symbols);
    for (size_t i = 0; i < tuner->kernel_count; i++) {
        const char *name = tuner->kernels[i].name;
        struct tuned_kernel *namesake = tune_find_kernel(tuner, name, strcspn(name, "<["));
        if (namesake && namesake != &tuner->kernels[i])
            namesake->is_ambiguous = true;
    }
    return true;
}

/* From fewest directives to most, so that of equal rows the first is the one to keep. */
static bool add_candidates(const struct tuner *tuner, struct tuned_kernel *kernel, uint32_t threads,
                           bool only_as_it_stands)
{
    struct lb_occupancy empty;

    tune_occupancy(tuner, (struct lb_resources){.threads = threads}, &empty);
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

/* An ambiguous kernel's candidates also reach its namesakes, so it gets the rounds after theirs. */
static bool plan_kernels(struct tuner *tuner)
{
    size_t rounds = 1;

    for (size_t i = 0; i < tuner->kernel_count; i++) {
        struct tuned_kernel *kernel = &tuner->kernels[i];
        if (!kernel->is_ambiguous && !plan_kernel(tuner, kernel))
            return false;
        rounds = kernel->round_count > rounds ? kernel->round_count : rounds;
    }
    for (size_t i = 0; i < tuner->kernel_count; i++) {
        struct tuned_kernel *kernel = &tuner->kernels[i];
        if (!kernel->is_ambiguous)
            continue;
        kernel->round_count = rounds;
        if (!plan_kernel(tuner, kernel))
            return false;
    }
    return true;
}

void tune_set_gpu(struct tuner *tuner, const char *target)
{
    (void)snprintf(tuner->arch, sizeof tuner->arch, "sm_%.32s",
                   target + strcspn(target, "0123456789"));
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
        tune_set_gpu(tuner, tuner->target);
    if (collector.out_of_memory)
        ok = report_no_memory(tuner->reporter);
    else if (collector.not_ptx || tuner->kernel_count == 0)
        ok = report_usage(tuner->reporter, "'%s' %s", tuner->input.name,
                          collector.not_ptx ? "is not PTX, and only PTX can be tuned"
                                            : "has no kernels");
    else if (strncmp(tuner->arch, "sm_", 3) != 0 ||
             !tune_occupancy(tuner, (struct lb_resources){.threads = 1}, &probe))
        ok = report_usage(tuner->reporter, "the limits of %s are not known; name a GPU with --arch",
                          tuner->arch);
    return ok && index_kernels(tuner) && plan_kernels(tuner) ? EXIT_CLEAN : EXIT_TROUBLE;
}

void tune_free(struct tuner *tuner)
{
    for (size_t i = 0; i < tuner->kernel_count; i++) {
        free(tuner->kernels[i].symbol);
        free(tuner->kernels[i].name);
        free(tuner->kernels[i].candidates);
    }
    free(tuner->kernels);
    free((void *)tuner->by_symbol);
}
