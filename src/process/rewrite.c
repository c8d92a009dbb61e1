/* The calls that need no structs. */
#include <errno.h>
#include <stdlib.h>

#include "base/buf.h"

const char *lb_version(void)
{
    return PACKAGE_VERSION;
}

const char *lb_status_string(enum lb_status status)
{
    static const char *const strings[] = {
        [LB_OK] = "success",
        [LB_ERR_FINDING] = "an error finding or a refused edit",
        [LB_ERR_USAGE] = "bad usage",
        [LB_ERR_INPUT] = "input that cannot be parsed",
        [LB_ERR_IO] = "a failed read or write",
        [LB_ERR_MEMORY] = "out of memory",
    };
    return (size_t)status < COUNT_OF(strings) ? strings[status] : "unknown status";
}

void lb_free(void *buffer)
{
    free(buffer);
}

static void collect_diagnostic(void *user, const struct lb_diag *first)
{
    static const char *const severities[] = {
        [LB_NOTE] = "note", [LB_WARNING] = "warning", [LB_ERROR] = "error"};

    for (const struct lb_diag *diag = first; diag; diag = diag->next_note) {
        char place[1024];
        const bool has_place = lb_location_format(diag->location, place, sizeof place) > 0;
        lbi_buf_printf(user, "%s%s%s: %s", place, has_place ? ": " : "", severities[diag->severity],
                       diag->message);
        if (diag == first)
            lbi_buf_printf(user, " [%s]", diag->id);
        lbi_buf_append_text(user, "\n");
    }
}

static int collect_output(void *user, const struct lb_span *spans, size_t count, int changed)
{
    (void)changed;
    for (size_t i = 0; i < count; i++)
        if (!lbi_buf_append(user, spans[i].data, spans[i].length))
            return ENOMEM;
    return 0;
}

static enum lb_status rewrite(struct slice bytes, const char *rules_text, struct buf *output,
                              struct buf *messages)
{
    const struct lb_input rules_input = {.size = sizeof rules_input,
                                         .name = "<rules>",
                                         .data = rules_text,
                                         .length = rules_text ? strlen(rules_text) : 0};
    const struct lb_input input = {
        .size = sizeof input, .data = bytes.data, .length = bytes.length};
    const struct lb_output sink = {.size = sizeof sink, .write = collect_output, .user = output};
    struct lb_ctx *ctx = lb_ctx_new(collect_diagnostic, messages);
    struct lb_rules *rules = lb_rules_new(ctx);
    enum lb_status status = rules ? lb_rules_read_yaml(rules, &rules_input) : LB_ERR_MEMORY;

    if (status == LB_OK) {
        lb_ctx_set_warning(ctx, "no-stray-bytes");
        status = lb_process(rules, &input, &sink, NULL, NULL);
    }
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    return status;
}

/* Hands the buffer over as a C string, or frees it. */
static void give(struct buf *buf, bool wanted, char **to)
{
    if (wanted && to && buf->data) {
        lbi_buf_string(buf);
        *to = (char *)buf->data;
        return;
    }
    lbi_buf_free(buf);
    if (to)
        *to = NULL;
}

enum lb_status lb_rewrite(const void *input, size_t length, const char *rules, char **output,
                          size_t *output_length, char **diagnostics)
{
    /* These buffers grow inside the callbacks of another context, so they need one of their own. */
    struct lb_ctx *own = lb_ctx_new(NULL, NULL);
    struct buf bytes = buf_new(own);
    struct buf messages = buf_new(own);
    enum lb_status status = LB_ERR_MEMORY;

    if (!output || (!input && length > 0))
        status = LB_ERR_USAGE;
    else if (own && lbi_buf_reserve(&bytes, length + length / 64) && lbi_buf_reserve(&messages, 0))
        status = rewrite(slice_make(input, length), rules, &bytes, &messages);
    if (own && own->status != LB_OK)
        status = own->status;
    if (output_length)
        *output_length = status == LB_OK ? bytes.length : 0;
    give(&bytes, status == LB_OK, output);
    give(&messages, status != LB_ERR_MEMORY, diagnostics);
    lb_ctx_free(own);
    return status;
}
