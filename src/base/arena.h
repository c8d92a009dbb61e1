/* Strings that keep their address, and are freed together. */
#ifndef LB_BASE_ARENA_H
#define LB_BASE_ARENA_H

#include "base/diag.h"
#include "base/slice.h"

struct arena {
    struct lb_ctx *ctx;
    struct arena_block *blocks;
};

/* Returns a NUL-terminated copy, or NULL when out of memory. */
const char *lbi_arena_copy(struct arena *arena, struct slice text);
void lbi_arena_free(struct arena *arena);

#endif
