/* Which functions and arrays each function of a module names. A format fills it in. */
#ifndef LB_MODEL_CALLS_H
#define LB_MODEL_CALLS_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/table.h"

struct global {
    const char *name;
    bool is_function, is_defined;
    bool is_local;           /* no other module can name it */
    bool has_call;           /* direct or not */
    bool is_dynamic_shared;  /* an array whose size the launch gives */
    bool has_register_limit; /* an attribute of IR states a number of registers */
    size_t last_use;         /* a chain through `uses`, back to NO_INDEX */
    size_t last_walk;
};

struct lb_calls {
    struct lb_ctx *ctx;
    struct arena names;
    struct table by_name;
    struct buf globals, uses;

    /* Of the latest lb_calls_reach. */
    size_t walk;
    struct buf queue, callees;
};

/* NULL when out of memory. */
struct lb_calls *lbi_calls_new(struct lb_ctx *ctx);
/* The index of the global, which is added if it is new. NO_INDEX when out of memory. */
size_t lbi_calls_add(struct lb_calls *calls, struct slice name);
/* Does nothing if either is NO_INDEX. */
void lbi_calls_add_use(struct lb_calls *calls, size_t user, size_t used);

static inline struct global *calls_at(const struct lb_calls *calls, size_t index)
{
    return &BUF_ITEMS(calls->globals, struct global)[index];
}

#endif
