#include "base/table.h"

#include <stdlib.h>

/* Slots are probed at random, so they are kept small enough to stay in the cache. */
struct table_slot {
    uint32_t hash;
    uint32_t entry; /* from 1; 0 marks a free slot */
};

struct table_entry {
    struct slice key;
    size_t value;
};

/* A word at a time, because mangled names are long. */
uint64_t lbi_table_hash(struct slice key)
{
    uint64_t hash = key.length;
    for (size_t at = 0; at < key.length; at += 8) {
        uint64_t word = 0;
        if (key.length - at >= 8)
            memcpy(&word, key.data + at, 8);
        else
            word = slice_le(key, at, key.length - at);
        hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
        hash ^= hash >> 32;
    }
    hash *= 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 32;
}

/* With no key, finds a free slot. */
static struct table_slot *find_slot(const struct table *table, const struct slice *key,
                                    uint32_t hash)
{
    for (size_t i = hash;; i++) {
        struct table_slot *slot = &table->slots[i & (table->capacity - 1)];
        if (slot->entry == 0 ||
            (key && slot->hash == hash && slice_equal(table->entries[slot->entry - 1].key, *key)))
            return slot;
    }
}

bool lbi_table_reserve(struct table *table, size_t count)
{
    struct table grown = *table;

    if (count <= table->capacity / 2)
        return true;
    if (count > UINT32_MAX / 64)
        return lbi_diag_no_memory(table->ctx);
    for (grown.capacity = 16; count > grown.capacity / 2;)
        grown.capacity *= 2;
    grown.entries = realloc(table->entries, grown.capacity / 2 * sizeof *grown.entries);
    if (!grown.entries)
        return lbi_diag_no_memory(table->ctx);
    table->entries = grown.entries;
    grown.slots = lbi_ctx_allocate(table->ctx, grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].entry != 0)
            *find_slot(&grown, NULL, table->slots[i].hash) = table->slots[i];
    free(table->slots);
    *table = grown;
    return true;
}

static size_t number_of(const struct table *table, struct slice key, size_t near)
{
    for (size_t i = near; i < table->count && i - near < 2; i++)
        if (slice_equal(table->entries[i].key, key))
            return i;
    if (table->count == 0)
        return 0;
    const struct table_slot *slot = find_slot(table, &key, (uint32_t)lbi_table_hash(key));
    return slot->entry != 0 ? slot->entry - 1 : table->count;
}

size_t lbi_table_get_near(const struct table *table, struct slice key, size_t *near)
{
    *near = number_of(table, key, *near);
    return *near < table->count ? table->entries[*near].value : NO_INDEX;
}

size_t lbi_table_get(const struct table *table, struct slice key)
{
    size_t none = NO_INDEX;

    return lbi_table_get_near(table, key, &none);
}

bool lbi_table_exchange(struct table *table, struct slice key, size_t value, size_t *old)
{
    *old = NO_INDEX;
    if (!lbi_table_reserve(table, table->count + 1))
        return false;
    const uint32_t hash = (uint32_t)lbi_table_hash(key);
    struct table_slot *slot = find_slot(table, &key, hash);
    if (slot->entry == 0)
        *slot = (struct table_slot){hash, (uint32_t)++table->count};
    else
        *old = table->entries[slot->entry - 1].value;
    table->entries[slot->entry - 1] = (struct table_entry){key, value};
    return true;
}

bool lbi_table_put(struct table *table, struct slice key, size_t value)
{
    size_t old = NO_INDEX;

    return lbi_table_exchange(table, key, value, &old);
}

void lbi_table_free(struct table *table)
{
    free(table->slots);
    free(table->entries);
    *table = (struct table){.ctx = table->ctx};
}

struct slice lbi_table_key(const struct table *table, size_t number)
{
    return table->entries[number].key;
}
