#include "programs/launches/tally.h"

#include <stdio.h>

const char *time_format(uint64_t ns, char text[TIME_TEXT_BYTES])
{
    static const char *const units[] = {"us", "ms", "s"};
    double time = (double)ns / 1000;
    size_t unit = 0;

    for (; time >= 999.995 && unit + 1 < COUNT_OF(units); unit++)
        time /= 1000;
    (void)snprintf(text, TIME_TEXT_BYTES, "%.2f %s", time, units[unit]);
    return text;
}

const char *sides_format(const uint32_t sides[3], char text[SIDES_TEXT_BYTES])
{
    if (sides[2] != 1)
        (void)snprintf(text, SIDES_TEXT_BYTES, "%" PRIu32 "x%" PRIu32 "x%" PRIu32, sides[0],
                       sides[1], sides[2]);
    else if (sides[1] != 1)
        (void)snprintf(text, SIDES_TEXT_BYTES, "%" PRIu32 "x%" PRIu32, sides[0], sides[1]);
    else
        (void)snprintf(text, SIDES_TEXT_BYTES, "%" PRIu32, sides[0]);
    return text;
}

static int compare_sides(const uint32_t a[3], const uint32_t b[3])
{
    size_t i = 0;

    while (i < 2 && a[i] == b[i])
        i++;
    return compare_numbers(a[i], b[i]);
}

int shapes_compare(const struct shape *a, const struct shape *b)
{
    int order = compare_numbers(a->threads, b->threads);

    if (order == 0)
        order = compare_sides(a->block, b->block);
    if (order == 0)
        order = compare_numbers(a->cluster_blocks, b->cluster_blocks);
    if (order == 0)
        order = compare_sides(a->cluster, b->cluster);
    if (order == 0)
        order = compare_numbers(a->dynamic_shared, b->dynamic_shared);
    if (order == 0)
        order = compare_numbers(a->shared > 0 ? a->shared : UNKNOWN_BYTES,
                                b->shared > 0 ? b->shared : UNKNOWN_BYTES);
    return order;
}

static uint64_t saturated_sum(uint64_t a, uint64_t b)
{
    return smaller(smaller(a, INT64_MAX) + smaller(b, INT64_MAX), INT64_MAX);
}

void totals_add(struct totals *sum, struct totals more)
{
    sum->count = saturated_sum(sum->count, more.count);
    sum->ns = saturated_sum(sum->ns, more.ns);
    if (more.has_time)
        sum->has_time = true;
}

struct tally tally_new(void)
{
    struct lb_ctx *memory = program_memory();

    return (struct tally){.names = new_buf(),
                          .launches = new_buf(),
                          .name_index.ctx = memory,
                          .launch_index.ctx = memory,
                          .keys.ctx = memory};
}

void tally_free(struct tally *tally)
{
    lbi_buf_free(&tally->names);
    lbi_buf_free(&tally->launches);
    lbi_table_free(&tally->name_index);
    lbi_table_free(&tally->launch_index);
    lbi_arena_free(&tally->keys);
}

size_t tally_find_name(struct tally *tally, struct slice text)
{
    size_t index = lbi_table_get(&tally->name_index, text);

    if (index != NO_INDEX)
        return index;
    index = BUF_COUNT(tally->names, struct traced_name);
    const struct traced_name name = {.text = lbi_arena_copy(&tally->keys, text)};
    lbi_buf_append(&tally->names, &name, sizeof name);
    lbi_table_put(&tally->name_index, slice_make(name.text, text.length), index);
    tally->name_bytes += text.length;
    return index;
}

size_t tally_find_launch(struct tally *tally, size_t name, const struct shape *shape)
{
    uint8_t key[sizeof name + sizeof *shape];

    memcpy(key, &name, sizeof name);
    memcpy(key + sizeof name, shape, sizeof *shape);
    size_t index = lbi_table_get(&tally->launch_index, slice_make(key, sizeof key));
    if (index != NO_INDEX)
        return index;

    index = BUF_COUNT(tally->launches, struct traced_launch);
    const struct traced_launch launch = {.name = name, .shape = *shape};
    const char *kept_key = lbi_arena_copy(&tally->keys, slice_make(key, sizeof key));
    lbi_buf_append(&tally->launches, &launch, sizeof launch);
    lbi_table_put(&tally->launch_index, slice_make(kept_key, sizeof key), index);
    return index;
}

void tally_merge(struct tally *tally, const struct tally *more)
{
    FOR_EACH_ITEM (const struct traced_launch, launch, more->launches) {
        const struct traced_name *from = tally_name(more, launch->name);
        const size_t name = tally_find_name(tally, slice_of(from->text));
        const size_t index = tally_find_launch(tally, name, &launch->shape);

        tally_name(tally, name)->may_be_short |= from->may_be_short;
        tally_name(tally, name)->may_lack_launches |= from->may_lack_launches;
        totals_add(&tally_launch(tally, index)->totals, launch->totals);
    }
}
