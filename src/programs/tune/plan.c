#include "programs/tune/plan.h"

/* A search whose `thread_bound` is 0 only shows the kernel as it stands. */
static void add_search(const struct tuner *tuner, struct tuned_kernel *kernel, struct block block,
                       uint32_t thread_bound)
{
    const uint32_t present =
        kernel->own_threads > 0 ? kernel->own_threads : tuner->back_end->default_threads;

    kernel->searches[kernel->search_count++] = (struct search){
        .block = block, .thread_bound = thread_bound, .sets_thread_bound = thread_bound != present};
}

/* A launch that gives no size for it looks like one that needs none. The option fills that gap, but
 * only for a kernel that can use it. */
static void complete_block(const struct tuner *tuner, struct tuned_kernel *kernel,
                           struct block *block)
{
    if (block->dynamic_shared > 0 || !kernel->uses_dynamic_shared)
        return;
    block->dynamic_shared = tuner->dynamic_shared;
    if (!tuner->has_dynamic_shared)
        kernel->guesses[GUESS_DYNAMIC_SHARED] = true;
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

/* One bound has to hold for every launch, so there is one search. */
static void plan_for_launches(const struct tuner *tuner, struct tuned_kernel *kernel)
{
    uint32_t largest = 0;

    complete_block(tuner, kernel, &kernel->hottest);
    FOR_EACH_ITEM (struct block, launch, kernel->launches) {
        complete_block(tuner, kernel, launch);
        largest = (uint32_t)larger(largest, launch->threads);
    }
    sort_launches(&kernel->launches);
    const bool keeps_its_bound = kernel->is_required || kernel->has_unknown_launch;
    add_search(tuner, kernel, kernel->hottest, keeps_its_bound ? kernel->own_threads : largest);
}

static bool would_loosen(const struct tuned_kernel *kernel, uint32_t threads)
{
    if (kernel->own_threads == 0)
        return false;
    return kernel->is_required ? threads != kernel->own_threads : threads > kernel->own_threads;
}

static void plan_for_block_sizes(const struct tuner *tuner, struct tuned_kernel *kernel)
{
    for (size_t i = 0; i < tuner->block_size_count; i++) {
        const uint32_t threads = tuner->block_sizes[i];
        if (would_loosen(kernel, threads))
            report(tuner->reporter, LB_NOTE, "loosen", tuner->input.name,
                   "not trying %" PRIu32
                   " threads for '%.200s', which was compiled for %s %" PRIu32,
                   threads, kernel->label, kernel->is_required ? "exactly" : "at most",
                   kernel->own_threads);
        else
            add_search(tuner, kernel, (struct block){threads, tuner->dynamic_shared},
                       kernel->has_unknown_launch ? kernel->own_threads : threads);
    }
    if (kernel->search_count == 0)
        add_search(tuner, kernel, (struct block){kernel->own_threads, tuner->dynamic_shared}, 0);
}

bool plan_searches(struct tuner *tuner, struct tuned_kernel *kernel)
{
    static const uint32_t usual[] = {128, 256, 512};

    kernel->searches = lbi_ctx_allocate(
        tuner->memory, larger(tuner->block_size_count, COUNT_OF(usual)), sizeof(struct search));
    if (!kernel->searches)
        return false;
    if (kernel->hottest.threads > 0) {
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
                       tuner->has_launch_files ? 0 : usual[i]);
    }
    return true;
}

static void add_row(struct search *search, enum row_kind kind, uint32_t budget, uint32_t waves)
{
    search->rows[search->row_count++] =
        (struct row){.search = search, .kind = kind, .budget = budget, .expected_waves = waves};
}

bool plan_rows(struct tuner *tuner, struct tuned_kernel *kernel)
{
    for (size_t i = 0; i < kernel->search_count; i++) {
        struct search *search = &kernel->searches[i];
        struct steps steps = {0};

        if (search->thread_bound > 0)
            tuner->back_end->list_steps(kernel, search, &steps);
        search->first_budget_is_loosest = steps.first_is_loosest;
        search->rows = lbi_ctx_allocate(tuner->memory, steps.count + 2, sizeof *search->rows);
        if (!search->rows)
            return false;
        add_row(search, ROW_AS_IT_STANDS, 0, 0);
        search->rows[0].measured = kernel->standing.measured;
        search->rows[0].state = ROW_MEASURED;
        if (search->thread_bound > 0 && (search->sets_thread_bound || kernel->own_budget > 0))
            add_row(search, ROW_BOUND_ALONE, 0, steps.most_waves);
        for (size_t step = 0; step < steps.count; step++)
            add_row(search, ROW_WITH_BUDGET, steps.list[step].budget, steps.list[step].waves);
    }
    return true;
}
