#include "programs/tune/plan.h"

/* 0 without one. */
static uint32_t present_bound(const struct tuner *tuner, const struct tuned_kernel *kernel)
{
    return kernel->own_threads > 0 ? kernel->own_threads : tuner->back_end->default_threads;
}

/* A search whose `thread_bound` is 0 only shows the kernel as it stands. */
static void add_search(const struct tuner *tuner, struct tuned_kernel *kernel, struct block block,
                       uint32_t thread_bound)
{
    kernel->searches[kernel->search_count++] =
        (struct search){.block = block,
                        .thread_bound = thread_bound,
                        .sets_thread_bound = thread_bound != present_bound(tuner, kernel)};
}

/* Where a launch does not say how much dynamic shared memory it has, the option does. */
static struct block block_of(const struct tuner *tuner, struct tuned_kernel *kernel,
                             const struct lb_launch *launch)
{
    const uint32_t static_bytes = kernel->standing.measured.use.shared_bytes;

    if (launch->shared > static_bytes)
        return (struct block){launch->threads, launch->shared - static_bytes};
    if (launch->shared > 0 || launch->dynamic_shared > 0 || launch->has_dynamic_shared ||
        !kernel->uses_dynamic_shared)
        return (struct block){launch->threads, launch->dynamic_shared};
    if (!tuner->has_dynamic_shared)
        kernel->guesses[GUESS_DYNAMIC_SHARED] = true;
    return (struct block){launch->threads, tuner->dynamic_shared};
}

static uint32_t bound_for(const struct tuner *tuner, const struct tuned_kernel *kernel,
                          uint32_t threads)
{
    const bool keeps_its_bound =
        kernel->is_required || kernel->has_unknown_launch || kernel->keeps_threads;

    return keeps_its_bound ? present_bound(tuner, kernel) : threads;
}

static int compare_blocks(const void *left, const void *right)
{
    const struct block *a = left;
    const struct block *b = right;

    if (a->threads != b->threads)
        return compare_numbers(a->threads, b->threads);
    return compare_numbers(a->dynamic_shared, b->dynamic_shared);
}

/* Leaves them from the smallest to the largest, each once. */
static void sort_launches(struct buf *launches)
{
    struct block *blocks = BUF_ITEMS(*launches, struct block);
    size_t kept = 0;

    lbi_buf_sort(launches, sizeof *blocks, compare_blocks);
    for (size_t i = 0; i < BUF_COUNT(*launches, struct block); i++)
        if (kept == 0 || compare_blocks(&blocks[kept - 1], &blocks[i]) != 0)
            blocks[kept++] = blocks[i];
    launches->length = kept * sizeof *blocks;
}

/* One bound has to hold for every launch, so there is one search. Its block is the one that
 * lb_kernel_occupancy takes: by time, then by count, then the first. */
static void plan_for_launches(const struct tuner *tuner, struct tuned_kernel *kernel)
{
    const struct lb_launch *hottest = BUF_ITEMS(kernel->stated, struct lb_launch);
    uint32_t largest = 0;

    FOR_EACH_ITEM (const struct lb_launch, launch, kernel->stated) {
        const struct block block = block_of(tuner, kernel, launch);
        lbi_buf_append(&kernel->launches, &block, sizeof block);
        largest = (uint32_t)larger(largest, launch->threads);
        if (launch->ns > hottest->ns ||
            (launch->ns == hottest->ns && launch->count > hottest->count))
            hottest = launch;
    }
    kernel->hottest = block_of(tuner, kernel, hottest);
    sort_launches(&kernel->launches);
    add_search(tuner, kernel, kernel->hottest, bound_for(tuner, kernel, largest));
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

    report(tuner->reporter, is_launch ? LB_ERROR : LB_NOTE, is_launch ? "breaks-launch" : "loosen",
           tuner->input.name,
           "%s %" PRIu32 " threads for '%.200s', which was compiled for %s %" PRIu32,
           is_launch ? "cannot launch" : "not trying", threads, kernel->label,
           kernel->is_required ? "exactly" : "at most", kernel->own_threads);
    if (is_launch)
        tuner->has_finding = true;
}

static void plan_for_block_sizes(struct tuner *tuner, struct tuned_kernel *kernel)
{
    for (size_t i = 0; i < tuner->block_size_count; i++) {
        const uint32_t threads = tuner->block_sizes[i];
        if (would_loosen(kernel, threads))
            report_beyond_bound(tuner, kernel, threads);
        else
            add_search(tuner, kernel, (struct block){threads, tuner->dynamic_shared},
                       bound_for(tuner, kernel, threads));
    }
    if (kernel->search_count > 0)
        return;
    add_search(tuner, kernel, (struct block){kernel->own_threads, tuner->dynamic_shared},
               kernel->own_threads);
    kernel->knows_launches = false;
}

static bool plan_searches(struct tuner *tuner, struct tuned_kernel *kernel)
{
    static const uint32_t usual[] = {128, 256, 512};

    kernel->searches = lbi_ctx_allocate(
        tuner->memory, larger(tuner->block_size_count, COUNT_OF(usual)), sizeof(struct search));
    if (!kernel->searches)
        return false;
    if (kernel->stated.length > 0) {
        plan_for_launches(tuner, kernel);
        return true;
    }
    if (kernel->uses_dynamic_shared && !tuner->has_dynamic_shared)
        kernel->guesses[GUESS_DYNAMIC_SHARED] = true;
    if (tuner->block_size_count > 0) {
        plan_for_block_sizes(tuner, kernel);
    } else if (kernel->own_threads > 0) {
        add_search(tuner, kernel, (struct block){kernel->own_threads, tuner->dynamic_shared},
                   kernel->own_threads);
    } else {
        /* Where other kernels have launches, one that has none is not worth three searches. */
        kernel->guesses[GUESS_BLOCK_SIZE] = true;
        for (size_t i = 0; i < COUNT_OF(usual); i++)
            add_search(tuner, kernel, (struct block){usual[i], tuner->dynamic_shared},
                       tuner->has_launch_files ? 0 : bound_for(tuner, kernel, usual[i]));
    }
    return true;
}

static void add_row(struct search *search, struct row row)
{
    row.search = search;
    search->rows[search->row_count++] = row;
}

static bool plan_rows(const struct tuner *tuner, const struct tuned_kernel *kernel,
                      struct search *search)
{
    struct steps steps = {0};

    if (search->thread_bound > 0)
        tuner->back_end->list_steps(kernel, search, &steps);
    search->first_budget_is_loosest = steps.first_is_loosest;
    search->rows =
        lbi_ctx_allocate(tuner->memory, ROW_WITH_BUDGET + steps.count, sizeof *search->rows);
    if (!search->rows)
        return false;
    add_row(search, kernel->standing);
    if (search->thread_bound == 0)
        return true;
    if (search->sets_thread_bound)
        add_row(search,
                (struct row){.kind = ROW_BOUND_ALONE, .expected_blocks = steps.most_blocks});
    if (kernel->keeps_budget)
        return true;
    if (kernel->own_budget > 0 || kernel->has_register_cap)
        add_row(search,
                (struct row){.kind = ROW_WITHOUT_BUDGET, .expected_blocks = steps.most_blocks});
    for (size_t step = 0; step < steps.count; step++)
        add_row(search, (struct row){.kind = ROW_WITH_BUDGET,
                                     .budget = steps.list[step].budget,
                                     .expected_blocks = steps.list[step].blocks,
                                     .most_registers = steps.list[step].registers});
    return true;
}

bool plan_kernel(struct tuner *tuner, struct tuned_kernel *kernel)
{
    if (!plan_searches(tuner, kernel))
        return false;
    for (size_t i = 0; i < kernel->search_count; i++)
        if (!plan_rows(tuner, kernel, &kernel->searches[i]))
            return false;
    return true;
}

bool plan_without_new_bound(const struct tuner *tuner, const struct tuned_kernel *kernel,
                            struct search *search)
{
    free(search->rows);
    *search = (struct search){.block = search->block, .thread_bound = present_bound(tuner, kernel)};
    return plan_rows(tuner, kernel, search);
}
