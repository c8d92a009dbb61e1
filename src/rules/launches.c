/* Reads the `launches` of a rule in a rules file. */
#include "base/typo.h"
#include "rules/fields.h"

enum launch_field {
    LAUNCH_BLOCK,
    LAUNCH_THREADS,
    LAUNCH_CLUSTER,
    LAUNCH_CLUSTER_BLOCKS,
    LAUNCH_DYNAMIC_SHARED,
    LAUNCH_SHARED,
    LAUNCH_COUNT,
    LAUNCH_NS,
    LAUNCH_FIELDS
};

static const char *const launch_field_names[LAUNCH_FIELDS] = {
    [LAUNCH_BLOCK] = "block",
    [LAUNCH_THREADS] = "threads",
    [LAUNCH_CLUSTER] = "cluster",
    [LAUNCH_CLUSTER_BLOCKS] = "cluster_blocks",
    [LAUNCH_DYNAMIC_SHARED] = "dynamic_shared",
    [LAUNCH_SHARED] = "shared",
    [LAUNCH_COUNT] = "count",
    [LAUNCH_NS] = "ns"};

static bool fail_on_unknown_launch_key(struct rules_file *file, const struct node *map,
                                       const struct node *previous, const struct node *key)
{
    const struct suggestion nearest = lbi_suggest(key->text, launch_field_names, LAUNCH_FIELDS);

    if (nearest.text[0] != '\0')
        return lbi_field_fail_unknown(file, map, previous, key, nearest.text);
    return lbi_field_fail_unknown(
        file, map, previous, key,
        "; a launch has block or threads, and may have cluster, cluster_blocks, "
        "dynamic_shared, shared, count and ns");
}

static bool sort_launch_entries(struct rules_file *file, const struct node *map,
                                const struct node *entries[LAUNCH_FIELDS])
{
    const struct node *previous = NULL;

    for (const struct node *key = node_first(map); key; key = node_next_key(key)) {
        const size_t field = lbi_field_find(key, launch_field_names, LAUNCH_FIELDS);
        if (field == NO_INDEX)
            return fail_on_unknown_launch_key(file, map, previous, key);
        if (!lbi_field_take(file, key, &entries[field]))
            return false;
        previous = key;
    }
    return true;
}

static bool read_size(struct rules_file *file, const struct node *key, bool sycl_order,
                      struct bound *size)
{
    struct slice text;

    if (!key)
        return true;
    if (!lbi_field_join(file, key, &text))
        return false;
    return lbi_size_parse(file->ctx, file_place(file, node_value(key)),
                          (const char *)key->text.data, text, sycl_order, size);
}

static bool read_numbers(struct rules_file *file, const struct node *const entries[LAUNCH_FIELDS],
                         struct launch *launch)
{
    static const struct number_range ranges[LAUNCH_FIELDS] = {
        [LAUNCH_THREADS] = {.least = 1, .most = UINT32_MAX},
        [LAUNCH_CLUSTER_BLOCKS] = {.least = 1, .most = UINT32_MAX},
        [LAUNCH_DYNAMIC_SHARED] = {.most = UINT32_MAX},
        [LAUNCH_SHARED] = {.most = UINT32_MAX},
        [LAUNCH_COUNT] = {.most = INT64_MAX},
        [LAUNCH_NS] = {.most = INT64_MAX}};
    uint64_t values[LAUNCH_FIELDS] = {0};

    for (size_t field = 0; field < LAUNCH_FIELDS; field++) {
        if (field == LAUNCH_BLOCK || field == LAUNCH_CLUSTER)
            continue;
        if (!lbi_field_read_number(file, entries[field], ranges[field], &values[field]))
            return false;
    }
    launch->threads = (uint32_t)values[LAUNCH_THREADS];
    launch->cluster_blocks = values[LAUNCH_CLUSTER_BLOCKS];
    launch->dynamic_shared = (uint32_t)values[LAUNCH_DYNAMIC_SHARED];
    launch->has_dynamic_shared = entries[LAUNCH_DYNAMIC_SHARED] != NULL ||
                                 (entries[LAUNCH_SHARED] && values[LAUNCH_SHARED] == 0);
    launch->shared = (uint32_t)values[LAUNCH_SHARED];
    launch->count = values[LAUNCH_COUNT];
    launch->ns = values[LAUNCH_NS];
    return true;
}

static bool read_launch(struct rules_file *file, const struct node *map, bool sycl_order,
                        struct rule *rule)
{
    const struct node *entries[LAUNCH_FIELDS] = {0};
    struct launch launch = {.place = file_place(file, map)};

    if (map->kind != NODE_MAP)
        return diag_fail(file->ctx, DIAG_SYNTAX, launch.place,
                         "expected a launch, such as '- {block: 16x8}' or '- {threads: 128}'");
    if (!sort_launch_entries(file, map, entries))
        return false;
    const struct node *block = entries[LAUNCH_BLOCK];
    if (!block && !entries[LAUNCH_THREADS])
        return diag_fail(file->ctx, DIAG_SYNTAX, launch.place,
                         "this launch has neither 'block' nor 'threads'; if its size is not known, "
                         "write block: unknown");
    if (block && lbi_is_one_of(node_value(block)->text, "unknown"))
        block = NULL;
    if (!read_size(file, block, sycl_order, &launch.block))
        return false;
    if (!read_size(file, entries[LAUNCH_CLUSTER], sycl_order, &launch.cluster))
        return false;
    if (!read_numbers(file, entries, &launch))
        return false;
    return lbi_rule_add_launch(file->rules, launch, rule);
}

bool lbi_field_read_launches(struct rules_file *file, const struct node *key, bool sycl_order,
                             struct rule *rule)
{
    if (!key)
        return true;
    const struct node *list = node_value(key);
    if (list->kind != NODE_LIST)
        return diag_fail(file->ctx, DIAG_SYNTAX, file_place(file, list),
                         "'launches' takes a list; start each launch with '- ', as in "
                         "'- {block: 16x8}'");
    for (const struct node *map = node_first(list); map; map = node_next(map))
        if (!read_launch(file, map, sycl_order, rule))
            return false;
    return true;
}
