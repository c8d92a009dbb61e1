/* The launches of one kernel, from the traces and from a rules file, as its rule will list them. */
#include "programs/launches/rules_writer.h"

struct listed_launch {
    struct shape shape;
    uint64_t count, ns;
    enum launch_origin origin;
};

void launch_list_add_traced(struct buf *list, const struct kernel *kernel)
{
    for (size_t i = 0; i < kernel->launch_count; i++) {
        const struct traced_launch *launch = &kernel->launches[i];
        const struct listed_launch entry = {launch->shape, launch->totals.count, launch->totals.ns,
                                            FROM_TRACES};
        lbi_buf_append(list, &entry, sizeof entry);
    }
}

struct shape shape_of_stated(const struct lb_launch *launch)
{
    struct shape shape = {.threads = launch->threads,
                          .cluster_blocks = (uint32_t)smaller(launch->cluster_blocks, UINT32_MAX),
                          .dynamic_shared =
                              launch->has_dynamic_shared ? launch->dynamic_shared : UNKNOWN_BYTES,
                          .shared = launch->shared};

    memcpy(shape.block, launch->block, sizeof shape.block);
    memcpy(shape.cluster, launch->cluster, sizeof shape.cluster);
    return shape;
}

void launch_list_add_stated(struct buf *list, const struct lb_rules *rules, size_t number,
                            enum launch_origin origin)
{
    struct lb_launch launch = {.size = sizeof launch};

    for (size_t i = 0; lb_rules_launch(rules, number, i, &launch) == LB_OK; i++) {
        const struct listed_launch entry = {shape_of_stated(&launch), launch.count, launch.ns,
                                            origin};
        /* The earlier run's doubt is no launch, and this run has its own. */
        if (origin != FROM_EARLIER_RULE || launch.count > 0)
            lbi_buf_append(list, &entry, sizeof entry);
    }
}

static int compare_entries(const void *left, const void *right)
{
    const struct listed_launch *a = left;
    const struct listed_launch *b = right;
    const int order = shapes_compare(&a->shape, &b->shape);

    return order != 0 ? order : compare_numbers(a->origin, b->origin);
}

static bool have_same_sizes(struct shape a, struct shape b)
{
    a.dynamic_shared = b.dynamic_shared;
    a.shared = b.shared;
    return shapes_compare(&a, &b) == 0;
}

/* An earlier launch that does not state its shared memory gives way to a new one that does. */
static bool is_outdated(const struct listed_launch *entry, const struct listed_launch *last_traced)
{
    return entry->origin == FROM_EARLIER_RULE && entry->shape.dynamic_shared == UNKNOWN_BYTES &&
           entry->shape.shared == 0 && have_same_sizes(entry->shape, last_traced->shape) &&
           last_traced->count > 0;
}

struct launch_sizes launch_list_merge(struct buf *list)
{
    struct listed_launch *entries = BUF_ITEMS(*list, struct listed_launch);
    struct listed_launch last_counted = {0};
    struct listed_launch last_traced = {0};
    struct launch_sizes sizes = {0};
    size_t kept = 0;

    lbi_buf_sort(list, sizeof *entries, compare_entries);
    for (size_t i = 0; i < BUF_COUNT(*list, struct listed_launch); i++) {
        const struct listed_launch entry = entries[i];
        sizes.largest = entry.shape.threads;
        if (entry.shape.threads == 0)
            sizes.has_unknown = true;
        if (entry.origin == FROM_TRACES)
            last_traced = entry;
        if (entry.count == 0 || entry.origin == FROM_OTHER_RULE ||
            is_outdated(&entry, &last_traced) ||
            (last_counted.count > 0 && shapes_compare(&entry.shape, &last_counted.shape) == 0))
            continue;
        last_counted = entry;
        if (entry.origin != FROM_EDITED_RULE)
            entries[kept++] = entry;
    }
    list->length = kept * sizeof *entries;
    return sizes;
}

static void write_entry(const struct listed_launch *entry, struct buf *out)
{
    const struct shape *shape = &entry->shape;
    char sides[SIDES_TEXT_BYTES];

    if (shape->block[0] > 0)
        lbi_buf_printf(out, "    - {block: %s", sides_format(shape->block, sides));
    else if (shape->threads > 0)
        lbi_buf_printf(out, "    - {threads: %" PRIu32, shape->threads);
    else
        lbi_buf_append_text(out, "    - {block: unknown");
    if (shape->cluster[0] > 0)
        lbi_buf_printf(out, ", cluster: %s", sides_format(shape->cluster, sides));
    else if (shape->cluster_blocks > 0)
        lbi_buf_printf(out, ", cluster_blocks: %" PRIu32, shape->cluster_blocks);
    if (shape->dynamic_shared != UNKNOWN_BYTES)
        lbi_buf_printf(out, ", dynamic_shared: %" PRIu32, shape->dynamic_shared);
    else if (shape->shared > 0)
        lbi_buf_printf(out, ", shared: %" PRIu32, shape->shared);
    lbi_buf_printf(out, ", count: %" PRIu64, entry->count);
    if (entry->ns > 0)
        lbi_buf_printf(out, ", ns: %" PRIu64, entry->ns);
    lbi_buf_append_text(out, "}\n");
}

void launch_list_write(const struct buf *list, bool adds_unknown, struct buf *out)
{
    if (list->length > 0 || adds_unknown)
        lbi_buf_append_text(out, "  launches:\n");
    FOR_EACH_ITEM (const struct listed_launch, entry, *list)
        write_entry(entry, out);
    if (adds_unknown)
        lbi_buf_append_text(out, "    - {block: unknown}\n");
}
