#include "programs/edit/name_cache.h"

#include <stdlib.h>

#include "base/table.h"

/* So the cache holds at most 16 MiB. */
enum { LARGEST_ENTRY = 4096 };

const char *name_cache_get(struct name_cache *cache, struct lb_kernel *kernel)
{
    const char *symbol = lb_kernel_symbol(kernel);
    const size_t symbol_size = strlen(symbol) + 1;
    char **entry = &cache->entries[lbi_table_hash(slice_make(symbol, symbol_size)) % CACHED_NAMES];

    if (*entry && strcmp(*entry, symbol) == 0)
        return *entry + symbol_size;
    const char *name = lb_kernel_name(kernel);
    const size_t name_size = strlen(name) + 1;
    if (symbol_size + name_size > LARGEST_ENTRY)
        return name;
    free(*entry);
    /* Without memory, the name is just not remembered. */
    *entry = malloc(symbol_size + name_size);
    if (*entry) {
        memcpy(*entry, symbol, symbol_size);
        memcpy(*entry + symbol_size, name, name_size);
    }
    return name;
}

void name_cache_free(struct name_cache *cache)
{
    for (size_t i = 0; i < CACHED_NAMES; i++) {
        free(cache->entries[i]);
        cache->entries[i] = NULL;
    }
}
