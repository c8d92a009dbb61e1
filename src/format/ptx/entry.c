#include "format/ptx/entry.h"

#include "base/limit.h"
#include "policy/extern_callee.h"
#include "policy/setmaxnreg.h"

/* The whole header has to be in view. It nearly always is; if not, it is parsed again with more. */
static bool read_header(struct entry_rewriter *rewriter, struct lb_location start)
{
    struct cursor *cursor = rewriter->cursor;

    for (;;) {
        const struct slice rest = cursor_rest(cursor);
        const size_t visible = (size_t)smaller(rest.length, LIMIT_HEADER);
        struct lexer lexer = {.text = slice_range(rest, 0, visible),
                              .complete = cursor->complete && visible < LIMIT_HEADER,
                              .scan = rewriter->scan,
                              .line = start.line,
                              .column = start.column};
        const enum header_result result = lbi_header_parse(&rewriter->header, &lexer, start);
        if (result != HEADER_INCOMPLETE)
            return result == HEADER_PARSED;
        if (visible == LIMIT_HEADER)
            return diag_fail(cursor->ctx, DIAG_LIMIT, start,
                             "the kernel header is longer than the limit of 4 MiB");
        if (cursor->complete)
            return lbi_ptx_fail_at_end(cursor, start, "kernel header");
        if (!cursor_need(cursor, (size_t)smaller(2 * visible, LIMIT_HEADER)))
            return false;
    }
}

static struct lb_location place_of(const struct lb_kernel *kernel,
                                   const struct directive *directive)
{
    return at_line(kernel->place, directive->name.line, directive->name.column);
}

static bool decide_kernel(struct entry_rewriter *rewriter, struct lb_kernel *kernel)
{
    const struct directive *directives = BUF_ITEMS(rewriter->header.directives, struct directive);
    const size_t count = BUF_COUNT(rewriter->header.directives, struct directive);

    for (size_t i = 0; i < count; i++) {
        const struct lb_location at = place_of(kernel, &directives[i]);
        if (directives[i].kind == DIRECTIVE_BOUND)
            lbi_kernel_declare(kernel, directives[i].key, directives[i].value, directives[i].form,
                               at);
        else if (directives[i].kind == DIRECTIVE_EXPLICIT_CLUSTER)
            kernel->explicit_cluster = (struct flag_directive){true, at};
        else if (directives[i].kind == DIRECTIVE_BLOCKS_ARE_CLUSTERS)
            kernel->blocks_are_clusters = (struct flag_directive){true, at};
    }
    if (!lbi_run_decide(rewriter->run, kernel))
        return false;
    for (size_t i = 0; i < count && kernel->selected; i++) {
        const struct slice name = slice_range(cursor_rest(rewriter->cursor),
                                              directives[i].name.start, directives[i].name.end);
        if (directives[i].kind == DIRECTIVE_UNKNOWN)
            diag_report(rewriter->run->ctx, AS_WARNING, DIAG_UNKNOWN_DIRECTIVE,
                        place_of(kernel, &directives[i]),
                        "unknown directive '%.*s' of '%s' is left as it is", SLICE_ARGS(name),
                        kernel_label(kernel));
    }
    return true;
}

static void write_header(struct entry_rewriter *rewriter, const struct lb_kernel *kernel)
{
    struct cursor *cursor = rewriter->cursor;
    const struct token closing = rewriter->header.closing;

    lbi_splice_clear(&rewriter->splice);
    lbi_header_edit(&rewriter->header, slice_range(cursor_rest(cursor), 0, closing.end), kernel,
                    &rewriter->splice);
    if (splice_is_empty(&rewriter->splice))
        return;
    lbi_cursor_send(cursor);
    lbi_splice_to_sink(&rewriter->splice, slice_range(cursor_rest(cursor), 0, closing.start),
                       cursor->sink);
    cursor->sent += closing.start;
}

static void pass_header(struct entry_rewriter *rewriter)
{
    rewriter->cursor->at += rewriter->header.closing.start;
    rewriter->cursor->line = rewriter->header.closing.line;
}

static bool check_body(struct entry_rewriter *rewriter, struct lb_kernel *kernel)
{
    struct run *run = rewriter->run;
    struct kernel_body body = {0};
    scan_fn *scan = rewriter->scan;

    if (!externs_are_empty(&rewriter->externs) &&
        lbi_extern_callee_is_at_risk(kernel, &run->target)) {
        body.externs = &rewriter->externs;
        scan = lbi_scan_with_calls;
    }
    if (!lbi_ptx_skip_brackets(rewriter->cursor, scan, &body))
        return false;
    if (kernel->selected) {
        if (!lbi_setmaxnreg_check(run->ctx, kernel, &run->target, &body.facts.register_changes))
            lbi_run_show_refusal(run, kernel, "its setmaxnreg instructions need other bounds");
        lbi_extern_callee_check(run->ctx, kernel, &run->target, &body.facts.extern_call);
    }
    return true;
}

bool lbi_entry_rewrite(struct entry_rewriter *rewriter, bool is_extern)
{
    struct cursor *cursor = rewriter->cursor;
    const struct header *header = &rewriter->header;
    const struct lb_location start = lbi_cursor_place(cursor);
    struct lb_kernel kernel;

    if (!read_header(rewriter, start))
        return false;
    if (!header->has_body) {
        pass_header(rewriter);
        return true;
    }
    if (is_extern)
        return diag_fail(cursor->ctx, DIAG_SYNTAX, start,
                         "kernel '%.*s' is .extern, so it cannot have a body",
                         SLICE_ARGS(header->symbol));
    if (!lbi_run_start_kernel(rewriter->run, &kernel, rewriter->module, header->symbol, start))
        return false;
    if (!decide_kernel(rewriter, &kernel))
        return false;
    write_header(rewriter, &kernel);
    pass_header(rewriter);
    return check_body(rewriter, &kernel);
}
