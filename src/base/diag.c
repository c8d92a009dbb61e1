#include "base/diag.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const lbi_diag_names[DIAG_COUNT] = {
#define X(constant, name, on) name,
#include "base/diag_names.def"
#undef X
};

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
    /* What is wrong in no file came from an option or an argument. */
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
    ctx->parts[0].message[0] = '\0';
    const bool is_warning = level == AS_WARNING || (level == AS_ERROR && ctx->errors_are_warnings);
    /* Whatever follows a fatal error is its echo. */
    if (!ctx_can_go_on(ctx) || ctx->muted[id] || (is_warning && !ctx->enabled[id]))
        return;
    if (level == AS_WARNING && is_promoted(ctx, id))
        level = AS_ERROR;
    if (level == AS_ERROR && ctx->errors_are_warnings)
        level = AS_WARNING;
    if (level < ctx->least_level)
        return;
    if (level == AS_ERROR)
        ctx->status = LB_ERR_FINDING;
    else if (level == AS_FATAL)
        ctx->status = fatal_status(id, at);

    va_list arguments;
    va_start(arguments, format);
    add_part(ctx, at, format, arguments);
    va_end(arguments);
    ctx->parts[0].diag.id = lbi_diag_names[id];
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

struct lb_ctx *lbi_context_new(lb_diag_fn *on_diag, void *user)
{
    struct lb_ctx *ctx = malloc(sizeof *ctx);
    if (!ctx)
        return NULL;
    /* Most runs need no message, and would pay for each page of the parts that was touched. */
    memset(ctx, 0, offsetof(struct lb_ctx, parts[1]));
    ctx->on_diag = on_diag;
    ctx->user = user;
#define X(constant, name, on) ctx->enabled[DIAG_##constant] = (on);
#include "base/diag_names.def"
#undef X
    return ctx;
}

void *lbi_ctx_allocate(struct lb_ctx *ctx, size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        lbi_diag_no_memory(ctx);
    return memory;
}
