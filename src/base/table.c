#include "base/table.h"

#include <stdlib.h>

struct table_slot {
    struct slice key;
    uint64_t hash; /* 0 marks a free slot */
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
    return (hash ^ hash >> 32) | (uint64_t)1 << 63;
}

static struct table_slot *find_slot(const struct table *table, struct slice key, uint64_t hash)
{
    for (uint64_t i = hash;; i++) {
        struct table_slot *slot = &table->slots[i & (table->capacity - 1)];
        if (slot->hash == 0 || (slot->hash == hash && slice_equal(slot->key, key)))
            return slot;
    }
}

static bool grow(struct table *table)
{
    struct table grown = *table;

    grown.capacity = table->capacity ? table->capacity * 2 : 16;
    grown.slots = lbi_ctx_allocate(table->ctx, grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].hash != 0)
            *find_slot(&grown, table->slots[i].key, table->slots[i].hash) = table->slots[i];
    free(table->slots);
    *table = grown;
    return true;
}

size_t lbi_table_get(const struct table *table, struct slice key)
{
    if (table->count == 0)
        return NO_INDEX;
    const struct table_slot *slot = find_slot(table, key, lbi_table_hash(key));
    return slot->hash != 0 ? slot->value : NO_INDEX;
}

bool lbi_table_put(struct table *table, struct slice key, size_t value)
{
    if (table->count >= table->capacity - table->capacity / 4 && !grow(table))
        return false;
    const uint64_t hash = lbi_table_hash(key);
    struct table_slot *slot = find_slot(table, key, hash);
    table->count += slot->hash == 0;
    *slot = (struct table_slot){key, hash, value};
    return true;
}

void lbi_table_free(struct table *table)
{
    free(table->slots);
    *table = (struct table){.ctx = table->ctx};
}
