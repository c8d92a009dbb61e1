#include "model/calls.h"

#include <stdlib.h>

#include "base/sized.h"

struct use {
    size_t used, previous;
};

struct lb_calls *lbi_calls_new(struct lb_ctx *ctx)
{
    struct lb_calls *calls = lbi_ctx_allocate(ctx, 1, sizeof *calls);

    if (calls)
        *calls = (struct lb_calls){.ctx = ctx,
                                   .names = {.ctx = ctx},
                                   .by_name = {.ctx = ctx},
                                   .globals = buf_new(ctx),
                                   .uses = buf_new(ctx),
                                   .queue = buf_new(ctx),
                                   .callees = buf_new(ctx)};
    return calls;
}

void lb_calls_free(struct lb_calls *calls)
{
    if (!calls)
        return;
    lbi_arena_free(&calls->names);
    lbi_table_free(&calls->by_name);
    lbi_buf_free(&calls->globals);
    lbi_buf_free(&calls->uses);
    lbi_buf_free(&calls->queue);
    lbi_buf_free(&calls->callees);
    free(calls);
}

size_t lbi_calls_add(struct lb_calls *calls, struct slice name)
{
    const size_t known = lbi_table_get(&calls->by_name, name);
    const size_t next = BUF_COUNT(calls->globals, struct global);

    if (known != NO_INDEX)
        return known;
    const struct global added = {.name = lbi_arena_copy(&calls->names, name), .last_use = NO_INDEX};
    if (!added.name || !lbi_buf_append(&calls->globals, &added, sizeof added) ||
        !lbi_table_put(&calls->by_name, slice_make(added.name, name.length), next))
        return NO_INDEX;
    return next;
}

void lbi_calls_add_use(struct lb_calls *calls, size_t user, size_t used)
{
    if (user == NO_INDEX || used == NO_INDEX)
        return;
    const struct use use = {used, calls_at(calls, user)->last_use};
    if (lbi_buf_append(&calls->uses, &use, sizeof use))
        calls_at(calls, user)->last_use = BUF_COUNT(calls->uses, struct use) - 1;
}

/* clang gives a static kernel external linkage, but an L before its name, as in _ZL1kPf. An
 * enumerator among template arguments looks the same, so this errs towards yes. */
static bool symbol_may_be_local(const char *symbol)
{
    if (strstr(symbol, "_GLOBAL__N_") || lb_symbol_depends_on_checkout(symbol))
        return true;
    for (const char *at = strchr(symbol, 'L'); at; at = strchr(at + 1, 'L'))
        if (slice_starts(slice_of(symbol), "_Z") && is_digit((uint8_t)at[1]))
            return true;
    return false;
}

static void visit(struct lb_calls *calls, size_t index, struct lb_reach *reach)
{
    struct global *global = calls_at(calls, index);

    if (global->last_walk == calls->walk)
        return;
    global->last_walk = calls->walk;
    if (global->is_function && calls->queue.length > 0)
        lbi_buf_append(&calls->callees, (const void *)&global->name, sizeof global->name);
    lbi_buf_append(&calls->queue, &index, sizeof index);
    reach->calls_external |= global->is_function && !global->is_defined;
    reach->uses_dynamic_shared |= global->is_dynamic_shared;
    reach->has_register_limit |= global->has_register_limit;
}

enum lb_status lb_calls_reach(struct lb_calls *calls, const char *symbol, struct lb_reach *reach)
{
    const size_t start =
        calls && symbol ? lbi_table_get(&calls->by_name, slice_of(symbol)) : NO_INDEX;

    if (start == NO_INDEX)
        return LB_ERR_USAGE;
    const struct use *uses = BUF_ITEMS(calls->uses, struct use);
    struct lb_reach found = {.makes_calls = calls_at(calls, start)->has_call,
                             .may_be_local =
                                 calls_at(calls, start)->is_local || symbol_may_be_local(symbol)};

    ctx_start_call(calls->ctx);
    calls->walk++;
    calls->queue.length = calls->callees.length = 0;
    visit(calls, start, &found);
    for (size_t next = 0; next < BUF_COUNT(calls->queue, size_t); next++) {
        const struct global *user = calls_at(calls, BUF_ITEMS(calls->queue, size_t)[next]);
        for (size_t i = user->last_use; i != NO_INDEX; i = uses[i].previous)
            visit(calls, uses[i].used, &found);
    }
    if (calls->ctx->status != LB_OK)
        return calls->ctx->status;
    found.callees = BUF_ITEMS(calls->callees, const char *);
    found.callee_count = BUF_COUNT(calls->callees, const char *);
    return sized_write(reach, &found, sizeof found) ? LB_OK : LB_ERR_USAGE;
}
