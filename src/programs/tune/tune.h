/* ptx-tune: what ptxas makes of each candidate bound of each kernel. */
#ifndef LB_PROGRAMS_TUNE_TUNE_H
#define LB_PROGRAMS_TUNE_TUNE_H

#include "programs/cli/input.h"

enum { MOST_THREAD_COUNTS = 32, MOST_BLOCK_THREADS = 1024 };

struct measurement {
    bool done;
    uint32_t registers, shared_bytes, barriers;
    uint64_t spill_stores, spill_loads;
};

struct candidate {
    uint32_t threads; /* the block size that it is judged at */
    bool as_it_stands;
    uint32_t min_blocks; /* 0: none */
    size_t round;        /* which ptxas run measures it */

    struct measurement measured;
    struct lb_occupancy occupancy;
    bool hidden;   /* equal to an earlier row */
    size_t merged; /* how many later rows equal this one */
};

struct tuned_kernel {
    char *symbol, *name;
    uint32_t own_threads; /* 0 without a thread bound */
    bool is_required, has_min_blocks;
    bool is_ambiguous; /* as a pattern, its symbol also matches a C++ kernel of that name */
    struct candidate *candidates;
    size_t candidate_count;
    size_t round_count;
    const struct candidate *best; /* NULL if none can launch without more spills */
};

struct tuner {
    struct reporter *reporter;
    struct input input;
    const char *ptxas;
    const char **ptxas_options;
    size_t ptxas_option_count;
    bool is_relocatable; /* ptxas gets -c */
    char arch[64], target[64];
    uint32_t thread_counts[MOST_THREAD_COUNTS];
    size_t thread_count_count;
    uint32_t dynamic_shared;
    size_t jobs;

    struct tuned_kernel *kernels;
    size_t kernel_count, kernel_capacity;
    struct tuned_kernel **by_symbol; /* sorted */
};

/* candidates.c: finds the selected kernels, and lists what to try for each. */
enum exit_status tune_plan(struct tuner *tuner, struct lb_rules *selection);
/* To the GPU that `target` names: sm_90 for sm_90 and for compute_90. */
void tune_set_gpu(struct tuner *tuner, const char *target);
void tune_free(struct tuner *tuner);
/* The kernel whose symbol is the first `length` bytes of `symbol`, or NULL. */
struct tuned_kernel *tune_find_kernel(const struct tuner *tuner, const char *symbol, size_t length);
/* choose.c: works out occupancy, merges equal rows and marks the best. */
void tune_choose(struct tuner *tuner);
/* measure.c: runs ptxas. */
bool tune_measure(struct tuner *tuner);
/* ptxas_log.c: gives the candidates of `round` the figures that `ptxas -v` wrote to `log`. */
bool tune_read_log(struct tuner *tuner, int log, size_t round, const struct tuned_kernel *only);
/* results.c */
void tune_print(const struct tuner *tuner);
/* Fails for a file that holds something other than an earlier result. */
bool tune_check_may_replace(struct reporter *reporter, const char *path);
bool tune_write_rules(const struct tuner *tuner, const char *path);

static inline bool tune_occupancy(const struct tuner *tuner, struct lb_resources resources,
                                  struct lb_occupancy *occupancy)
{
    resources.size = sizeof resources;
    *occupancy = (struct lb_occupancy){.size = sizeof *occupancy};
    return lb_occupancy_compute(tuner->arch, &resources, occupancy) == LB_OK;
}

/* The first candidate that `round` measures, or NULL. */
static inline struct candidate *candidate_in_round(const struct tuned_kernel *kernel, size_t round)
{
    for (size_t i = 0; i < kernel->candidate_count; i++)
        if (kernel->candidates[i].round == round)
            return &kernel->candidates[i];
    return NULL;
}

static inline bool candidate_sets_threads(const struct tuned_kernel *kernel,
                                          const struct candidate *candidate)
{
    return !candidate->as_it_stands && candidate->threads != kernel->own_threads;
}

#endif
