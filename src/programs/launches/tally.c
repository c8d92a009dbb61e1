#include "programs/launches/tally.h"

#include <stdio.h>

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

struct tally tally_new(struct lb_ctx *ctx)
{
    return (struct tally){.names = buf_new(ctx),
                          .launches = buf_new(ctx),
                          .name_index.ctx = ctx,
                          .launch_index.ctx = ctx,
                          .keys.ctx = ctx};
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
    if (!name.text || !lbi_buf_append(&tally->names, &name, sizeof name))
        return NO_INDEX;
    if (!lbi_table_put(&tally->name_index, slice_make(name.text, text.length), index))
        return NO_INDEX;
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
    if (!kept_key || !lbi_buf_append(&tally->launches, &launch, sizeof launch))
        return NO_INDEX;
    if (!lbi_table_put(&tally->launch_index, slice_make(kept_key, sizeof key), index))
        return NO_INDEX;
    return index;
}
