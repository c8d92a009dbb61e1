/* What the unlinked cubins of one request define and call. policy/linkage.h fills and judges it. */
#ifndef LB_MODEL_LINKAGE_H
#define LB_MODEL_LINKAGE_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/table.h"

struct linkage {
    struct arena strings;
    struct buf functions, calls; /* their types are the policy's */
    struct table by_name;        /* "SM SYMBOL" -> the function that stands for that name */
};

static inline struct linkage linkage_new(struct lb_ctx *ctx)
{
    return (struct linkage){.strings = {.ctx = ctx},
                            .functions = buf_new(ctx),
                            .calls = buf_new(ctx),
                            .by_name = {.ctx = ctx}};
}

static inline void linkage_free(struct linkage *linkage)
{
    lbi_arena_free(&linkage->strings);
    lbi_buf_free(&linkage->functions);
    lbi_buf_free(&linkage->calls);
    lbi_table_free(&linkage->by_name);
}

#endif
