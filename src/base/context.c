/* The public functions of the context: making one, and setting its warnings. */
#include <stdlib.h>

#include "base/diag.h"
#include "base/typo.h"

struct lb_ctx *lb_ctx_new(lb_diag_fn *on_diag, void *user)
{
    return lbi_context_new(on_diag, user);
}

void lb_ctx_free(struct lb_ctx *ctx)
{
    free(ctx);
}

/* DIAG_COUNT if there is none of that name. */
static enum diag_id find_diagnostic(struct slice name)
{
    for (size_t id = 0; id < DIAG_COUNT; id++)
        if (slice_is(name, lbi_diag_names[id]))
            return (enum diag_id)id;
    return DIAG_COUNT;
}

static void set_by_name(struct lb_ctx *ctx, struct slice name, bool on)
{
    const bool is_promotion = slice_take_prefix(&name, "error=");
    const enum diag_id id = find_diagnostic(name);

    if (id == DIAG_COUNT) {
        /* As in gcc, an unknown -Wno-NAME passes: it may be meant for a later release. */
        if (on || is_promotion)
            diag_report(ctx, AS_FATAL, DIAG_USAGE, at_nowhere(), "unknown warning '%.*s'%s",
                        SLICE_ARGS(name), lbi_suggest(name, lbi_diag_names, DIAG_COUNT).text);
        return;
    }
    if (is_promotion)
        ctx->promote[id] = on ? PROMOTE_ALWAYS : PROMOTE_NEVER;
    if (on || !is_promotion) {
        ctx->enabled[id] = on;
        ctx->was_named[id] = true;
    }
}

/* As in gcc, a warning's own option wins over "all", whichever comes first. */
static void set_all(struct lb_ctx *ctx, bool on)
{
    ctx->wants_all = on;
    for (size_t id = 0; id < DIAG_COUNT; id++)
        if (!ctx->was_named[id])
            ctx->enabled[id] = on;
}

enum lb_status lb_ctx_set_warning(struct lb_ctx *ctx, const char *option)
{
    if (!ctx)
        return LB_ERR_USAGE;
    ctx_start_call(ctx);
    if (!option) {
        diag_report(ctx, AS_FATAL, DIAG_USAGE, at_nowhere(), "the warning's option is NULL");
        return ctx->status;
    }
    struct slice name = slice_of(option);
    const bool on = !slice_take_prefix(&name, "no-");
    if (slice_is(name, "error"))
        ctx->warnings_are_errors = on;
    else if (slice_is(name, "all"))
        set_all(ctx, on);
    else
        set_by_name(ctx, name, on);
    return ctx->status;
}
