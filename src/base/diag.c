#include "base/diag.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/typo.h"

static const char *const diag_names[DIAG_COUNT] = {
#define X(constant, name, on) name,
#include "base/diag_names.def"
#undef X
};

struct lb_ctx *lb_ctx_new(lb_diag_fn *on_diag, void *user)
{
    struct lb_ctx *ctx = calloc(1, sizeof *ctx);
    if (!ctx)
        return NULL;
    ctx->on_diag = on_diag;
    ctx->user = user;
#define X(constant, name, on) ctx->enabled[DIAG_##constant] = (on);
#include "base/diag_names.def"
#undef X
    return ctx;
}

void lb_ctx_free(struct lb_ctx *ctx)
{
    free(ctx);
}

static bool take_prefix(struct slice *text, const char *prefix)
{
    if (!slice_starts(*text, prefix))
        return false;
    *text = slice_from(*text, strlen(prefix));
    return true;
}

/* DIAG_COUNT if there is none of that name. */
static enum diag_id find_diagnostic(struct slice name)
{
    for (size_t id = 0; id < DIAG_COUNT; id++)
        if (slice_is(name, diag_names[id]))
            return (enum diag_id)id;
    return DIAG_COUNT;
}

static void set_by_name(struct lb_ctx *ctx, struct slice name, bool on)
{
    const bool is_promotion = take_prefix(&name, "error=");
    const enum diag_id id = find_diagnostic(name);

    if (id == DIAG_COUNT) {
        /* As in gcc, an unknown -Wno-NAME passes: it may be meant for a later release. */
        if (on || is_promotion)
            diag_report(ctx, AS_FATAL, DIAG_USAGE, at_nowhere(), "unknown warning '%.*s'%s",
                        SLICE_ARGS(name), lbi_suggest(name, diag_names, DIAG_COUNT).text);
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
    const bool on = !take_prefix(&name, "no-");
    if (slice_is(name, "error"))
        ctx->warnings_are_errors = on;
    else if (slice_is(name, "all"))
        set_all(ctx, on);
    else
        set_by_name(ctx, name, on);
    return ctx->status;
}

PRINTF_LIKE(3, 0)
static void add_part(struct lb_ctx *ctx, struct lb_location at, const char *format,
                     va_list arguments)
{
    struct diag_part *part = &ctx->parts[ctx->part_count];
    char raw[DIAG_MESSAGE_BYTES];

    (void)vsnprintf(raw, sizeof raw, format, arguments);
    lb_escape(raw, part->message, sizeof part->message);
    part->location = at;
    part->diag = (struct lb_diag){.severity = LB_NOTE,
                                  .id = ctx->parts[0].diag.id,
                                  .message = part->message,
                                  .location = &part->location,
                                  .remedy_subject = ""};
    if (ctx->part_count > 0)
        part[-1].diag.next_note = &part->diag;
    ctx->part_count++;
}

static enum lb_status fatal_status(enum diag_id id, struct lb_location at)
{
    if (id == DIAG_OUT_OF_MEMORY)
        return LB_ERR_MEMORY;
    if (id == DIAG_IO)
        return LB_ERR_IO;
    return id == DIAG_USAGE || !at.file ? LB_ERR_USAGE : LB_ERR_INPUT;
}

static bool is_promoted(const struct lb_ctx *ctx, enum diag_id id)
{
    if (ctx->promote[id] == PROMOTE_DEFAULT)
        return ctx->warnings_are_errors;
    return ctx->promote[id] == PROMOTE_ALWAYS;
}

void lbi_diag_begin(struct lb_ctx *ctx, enum diag_level level, enum diag_id id,
                    struct lb_location at, const char *format, ...)
{
    ctx->part_count = 0;
    /* Whatever follows a fatal error is its echo. */
    if (!ctx_can_go_on(ctx) || (level == AS_WARNING && !ctx->enabled[id]))
        return;
    if (level == AS_WARNING && is_promoted(ctx, id))
        level = AS_ERROR;
    if (level == AS_ERROR && ctx->errors_are_warnings)
        level = AS_WARNING;
    if (level == AS_ERROR)
        ctx->status = LB_ERR_FINDING;
    else if (level == AS_FATAL)
        ctx->status = fatal_status(id, at);

    va_list arguments;
    va_start(arguments, format);
    add_part(ctx, at, format, arguments);
    va_end(arguments);
    ctx->parts[0].diag.id = diag_names[id];
    if (level != AS_NOTE)
        ctx->parts[0].diag.severity = level == AS_WARNING ? LB_WARNING : LB_ERROR;
}

void lbi_diag_note(struct lb_ctx *ctx, struct lb_location at, const char *format, ...)
{
    if (ctx->part_count == 0 || ctx->part_count == DIAG_PARTS)
        return;
    va_list arguments;
    va_start(arguments, format);
    add_part(ctx, at, format, arguments);
    va_end(arguments);
}

void lbi_diag_remedy(struct lb_ctx *ctx, const char *remedy, const char *subject)
{
    if (ctx->part_count == 0)
        return;
    struct lb_diag *last = &ctx->parts[ctx->part_count - 1].diag;
    last->remedy = remedy;
    last->remedy_subject = subject;
}

void lbi_diag_end(struct lb_ctx *ctx)
{
    if (ctx->part_count > 0 && ctx->on_diag)
        ctx->on_diag(ctx->user, &ctx->parts[0].diag);
    ctx->part_count = 0;
}

bool lbi_diag_no_memory(struct lb_ctx *ctx)
{
    return diag_fail(ctx, DIAG_OUT_OF_MEMORY, at_nowhere(), "out of memory");
}

bool lbi_diag_io(struct lb_ctx *ctx, const char *file, const char *action, int error)
{
    char cause[128];
    if (strerror_r(error, cause, sizeof cause) != 0)
        (void)snprintf(cause, sizeof cause, "error %d", error);
    return diag_fail(ctx, DIAG_IO, (struct lb_location){.file = file}, "cannot %s: %s", action,
                     cause);
}

void *lbi_ctx_allocate(struct lb_ctx *ctx, size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        lbi_diag_no_memory(ctx);
    return memory;
}
