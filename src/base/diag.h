/* The context: the status of the current call, and the diagnostics that set it.
 * Reporting never allocates, so it also works when memory has run out. */
#ifndef LB_BASE_DIAG_H
#define LB_BASE_DIAG_H

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#include "base/remedy.h"
#include "launchbounds.h"

#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

enum diag_id {
#define X(constant, name, on) DIAG_##constant,
#include "base/diag_names.def"
#undef X
    DIAG_COUNT
};

extern const char *const lbi_diag_names[DIAG_COUNT];

enum diag_level {
    AS_NOTE,
    AS_WARNING,
    AS_ERROR, /* a finding: the run goes on, to report the others */
    AS_FATAL  /* the run cannot go on */
};

enum { DIAG_PARTS = 6, DIAG_MESSAGE_BYTES = 2048 };

struct diag_part {
    struct lb_diag diag;
    struct lb_location location;
    char message[DIAG_MESSAGE_BYTES];
};

struct lb_ctx {
    lb_diag_fn *on_diag;
    void *user;
    enum lb_status status;
    bool enabled[DIAG_COUNT];
    bool was_named[DIAG_COUNT]; /* turned on or off by its own name, which "all" yields to */
    bool wants_all;             /* "all" is on */
    enum { PROMOTE_DEFAULT, PROMOTE_ALWAYS, PROMOTE_NEVER } promote[DIAG_COUNT];
    bool warnings_are_errors;
    bool errors_are_warnings; /* for as long as the findings are about nothing that was asked for */
    bool muted[DIAG_COUNT];   /* during this call, even as errors */
    enum diag_level least_level; /* what is below it is neither shown nor counted */
    size_t scanner;              /* which PTX scanner to use, best first; only tests change it */
    size_t part_count;
    struct diag_part parts[DIAG_PARTS];
};

static inline struct lb_location at_nowhere(void)
{
    return (struct lb_location){0};
}

static inline struct lb_location at_line(struct lb_location file, uint64_t line, uint64_t column)
{
    return (struct lb_location){
        .file = file.file, .member = file.member, .line = line, .column = column};
}

static inline struct lb_location at_offset(struct lb_location file, uint64_t offset)
{
    return (struct lb_location){
        .file = file.file, .member = file.member, .offset = offset, .has_offset = 1};
}

static inline void ctx_start_call(struct lb_ctx *ctx)
{
    ctx->status = LB_OK;
    ctx->errors_are_warnings = false;
    memset(ctx->muted, 0, sizeof ctx->muted);
}

static inline bool ctx_can_go_on(const struct lb_ctx *ctx)
{
    return ctx->status <= LB_ERR_FINDING;
}

/* A diagnostic with notes: lbi_diag_begin, any lbi_diag_note, lbi_diag_end. */
void lbi_diag_begin(struct lb_ctx *ctx, enum diag_level level, enum diag_id id,
                    struct lb_location at, const char *format, ...) PRINTF_LIKE(5, 6);
void lbi_diag_note(struct lb_ctx *ctx, struct lb_location at, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Names the remedy, from base/remedy.h, for the message or note that was last added.
 * `subject` is our own text, and must last until the diagnostic ends. */
void lbi_diag_remedy(struct lb_ctx *ctx, const char *remedy, const char *subject);
void lbi_diag_end(struct lb_ctx *ctx);

#define diag_report(ctx, ...) (lbi_diag_begin((ctx), __VA_ARGS__), lbi_diag_end(ctx))

static inline bool diag_end_false(struct lb_ctx *ctx)
{
    lbi_diag_end(ctx);
    return false;
}

/* These are false, so that a caller can return them. */
#define diag_fail(ctx, ...) (lbi_diag_begin((ctx), AS_FATAL, __VA_ARGS__), diag_end_false(ctx))
bool lbi_diag_no_memory(struct lb_ctx *ctx);
bool lbi_diag_io(struct lb_ctx *ctx, const char *file, const char *action, int error);

/* As lb_ctx_new, in one block that free releases. */
struct lb_ctx *lbi_context_new(lb_diag_fn *on_diag, void *user);
/* calloc that reports its failure. */
void *lbi_ctx_allocate(struct lb_ctx *ctx, size_t count, size_t size);

#endif
