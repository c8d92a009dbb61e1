#include "base/arena.h"

#include <stdlib.h>

struct arena_block {
    struct arena_block *next;
    size_t used, capacity;
    char text[];
};

const char *lbi_arena_copy(struct arena *arena, struct slice text)
{
    struct arena_block *block = arena->blocks;

    if (!block || block->capacity - block->used <= text.length) {
        const size_t capacity = (size_t)larger(4000, text.length + 1);
        block = lbi_ctx_allocate(arena->ctx, 1, sizeof *block + capacity);
        if (!block)
            return NULL;
        block->next = arena->blocks;
        block->capacity = capacity;
        arena->blocks = block;
    }
    char *copy = block->text + block->used;
    if (text.length > 0)
        memcpy(copy, text.data, text.length);
    block->used += text.length + 1;
    return copy;
}

void lbi_arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}
