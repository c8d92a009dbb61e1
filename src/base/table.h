/* A hash table from borrowed byte strings to indices. */
#ifndef LB_BASE_TABLE_H
#define LB_BASE_TABLE_H

#include "base/diag.h"
#include "base/slice.h"

#define NO_INDEX SIZE_MAX

struct table {
    struct lb_ctx *ctx;
    struct table_slot *slots;
    struct table_entry *entries;
    size_t count, capacity;
};

uint64_t lbi_table_hash(struct slice key);
/* NO_INDEX if the key is absent. */
size_t lbi_table_get(const struct table *table, struct slice key);
/* The same, for keys that mostly repeat or come in the order in which they were added. It tries the
 * key numbered *near and the next before it hashes. *near becomes the number that the key has, or
 * would get. */
size_t lbi_table_get_near(const struct table *table, struct slice key, size_t *near);
/* The keys are numbered from 0 to `count`, in the order in which they were added. */
struct slice lbi_table_key(const struct table *table, size_t number);
/* Makes room for `count` keys in all. */
bool lbi_table_reserve(struct table *table, size_t count);
/* Adds or replaces. The key's bytes must outlive the table. */
bool lbi_table_put(struct table *table, struct slice key, size_t value);
/* The same. *old is what lbi_table_get would have given before. */
bool lbi_table_exchange(struct table *table, struct slice key, size_t value, size_t *old);
void lbi_table_free(struct table *table);

#endif
