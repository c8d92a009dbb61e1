/* How much a comparison has compared. */
#include <stdlib.h>

#include "compare/compare.h"

/* Copies agree in all of these. Source code has no records here, since its figures are none. */
struct identity {
    size_t symbol, gpu, records[SIDES];
};

static bool is_compiled(const struct lb_diff *diff, const struct diff_kernel *kernel)
{
    return (diff_record(diff, kernel)->flags & LB_COMPILED) != 0;
}

static struct identity source_identity(struct lb_diff *diff, const struct diff_kernel *after)
{
    return (struct identity){
        after->symbol, lbi_keys_get(diff, LB_AFTER, after, KEY_GPU), {NO_INDEX, NO_INDEX}};
}

/* Source code counts only where there is no compiled code of it. */
static void count_distinct(struct lb_diff *diff, struct lb_diff_result *result)
{
    enum { ALONE, WITH_CODE };
    const size_t count = diff_count(diff, LB_AFTER);
    struct identity *keys = count > 0 ? lbi_ctx_allocate(&diff->ctx, count, sizeof *keys) : NULL;
    struct table sources = {.ctx = &diff->ctx};
    struct table compiled = {.ctx = &diff->ctx};
    size_t with_code = 0;

    for (size_t i = 0; keys && i < count; i++) {
        const struct diff_kernel *kernel = diff_kernel_at(diff, LB_AFTER, i);
        keys[i] = source_identity(diff, kernel);
        if (kernel->partner && !is_compiled(diff, kernel))
            lbi_table_put(&sources, slice_make(&keys[i], sizeof *keys), ALONE);
    }
    for (size_t i = 0; keys && i < count; i++) {
        const struct diff_kernel *kernel = diff_kernel_at(diff, LB_AFTER, i);
        const struct slice key = slice_make(&keys[i], sizeof *keys);
        if (!kernel->partner || !is_compiled(diff, kernel))
            continue;
        if (lbi_table_get(&sources, key) == ALONE && lbi_table_put(&sources, key, WITH_CODE))
            with_code++;
        keys[i].records[LB_BEFORE] = kernel->partner->record;
        keys[i].records[LB_AFTER] = kernel->record;
        lbi_table_put(&compiled, key, 0);
    }
    result->distinct = compiled.count + sources.count - with_code;
    result->distinct_compiled = compiled.count;
    lbi_table_free(&sources);
    lbi_table_free(&compiled);
    free(keys);
}

struct lb_diff_result lbi_count_pairs(struct lb_diff *diff)
{
    struct lb_diff_result result = {0};
    bool had_figures = false;

    for (size_t i = 0; i < diff_count(diff, LB_BEFORE); i++) {
        const struct diff_kernel *kernel = diff_kernel_at(diff, LB_BEFORE, i);
        had_figures |= is_compiled(diff, kernel);
        result.paired += kernel->partner != NULL;
        result.compiled += kernel->partner && is_compiled(diff, kernel);
    }
    if (result.paired == 0)
        result.unchecked = "nothing was compared: the two builds have no kernel with the same "
                           "name, format and GPU";
    else if (result.compiled == 0 && had_figures)
        result.unchecked = "no figure was compared: the new build has none of the old one's "
                           "compiled kernels";
    count_distinct(diff, &result);
    return result;
}
