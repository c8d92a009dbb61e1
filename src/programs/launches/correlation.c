/* Joins kernels with the calls that launched them. */
#include <stdlib.h>

#include "programs/launches/kineto.h"

#define NO_TIME UINT64_MAX

struct call {
    uint32_t id, shape;
};

struct waiting_kernel {
    uint32_t id, shape;
    uint64_t ns;
};

struct correlation correlation_new(struct trace *trace)
{
    return (struct correlation){trace, tally_new(), new_buf(), new_buf()};
}

void correlation_free(struct correlation *correlation)
{
    tally_free(&correlation->shapes);
    lbi_buf_free(&correlation->calls);
    lbi_buf_free(&correlation->kernels);
}

void correlation_add_call(struct correlation *correlation, uint32_t id, const struct shape *shape)
{
    const size_t index = tally_find_launch(&correlation->shapes, NO_INDEX, shape);
    const struct call call = {id, (uint32_t)index};

    lbi_buf_append(&correlation->calls, &call, sizeof call);
}

void correlation_add_kernel(struct correlation *correlation, uint32_t id,
                            const struct traced_launch *launch)
{
    const size_t index = tally_find_launch(&correlation->shapes, launch->name, &launch->shape);
    const struct waiting_kernel kernel = {id, (uint32_t)index,
                                          launch->totals.has_time ? launch->totals.ns : NO_TIME};

    lbi_buf_append(&correlation->kernels, &kernel, sizeof kernel);
}

static int compare_calls(const void *left, const void *right)
{
    const struct call *a = left;
    const struct call *b = right;

    return a->id != b->id ? compare_numbers(a->id, b->id) : compare_numbers(a->shape, b->shape);
}

/* Leaves one call for each id, in order. Where calls with one id disagree, as when the traces of
 * several processes were merged, nothing says which one launched the kernel, and none is left. */
static void sort_calls(struct correlation *correlation)
{
    struct call *calls = BUF_ITEMS(correlation->calls, struct call);
    const size_t count = BUF_COUNT(correlation->calls, struct call);
    size_t kept = 0;

    lbi_buf_sort(&correlation->calls, sizeof *calls, compare_calls);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && calls[end].id == calls[first].id)
            end++;
        if (calls[first].shape == calls[end - 1].shape)
            calls[kept++] = calls[first];
    }
    correlation->calls.length = kept * sizeof *calls;
}

static int compare_ids(const void *left, const void *right)
{
    return compare_numbers(((const struct call *)left)->id, ((const struct call *)right)->id);
}

/* NULL if there is none. Kernels mostly run in the order of their calls, so *next is tried first.
 */
static const struct shape *shape_of_call(const struct correlation *correlation, uint32_t id,
                                         size_t *next)
{
    const struct call *calls = BUF_ITEMS(correlation->calls, struct call);
    const size_t count = BUF_COUNT(correlation->calls, struct call);
    const struct call *call = NULL;

    if (*next < count && calls[*next].id == id)
        call = &calls[*next];
    else if (count > 0)
        call = bsearch(&(struct call){.id = id}, calls, count, sizeof *calls, compare_ids);
    if (!call)
        return NULL;
    *next = (size_t)(call - calls) + 1;
    return &tally_launch(&correlation->shapes, call->shape)->shape;
}

static void complete_shape(struct shape *shape, const struct shape *called)
{
    if (shape->threads == 0) {
        shape->threads = called->threads;
        memcpy(shape->block, called->block, sizeof shape->block);
    }
    if (shape->threads == called->threads && called->dynamic_shared != UNKNOWN_BYTES) {
        shape->dynamic_shared = called->dynamic_shared;
        shape->shared = 0;
    }
}

void correlation_finish(struct correlation *correlation)
{
    size_t next_call = 0;

    sort_calls(correlation);
    FOR_EACH_ITEM (const struct waiting_kernel, kernel, correlation->kernels) {
        const struct shape *called = shape_of_call(correlation, kernel->id, &next_call);
        struct traced_launch launch = *tally_launch(&correlation->shapes, kernel->shape);

        if (called)
            complete_shape(&launch.shape, called);
        launch.totals.count = 1;
        if (kernel->ns != NO_TIME)
            launch_set_time(&launch, kernel->ns);
        trace_add(correlation->trace, &launch);
    }
}
