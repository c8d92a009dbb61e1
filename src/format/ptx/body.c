#include "format/ptx/body.h"

#include "format/ptx/lex.h"

enum { LONGEST_INSTRUCTION = 128 };

bool lbi_ptx_fail_at_end(struct cursor *cursor, struct lb_location start, const char *what)
{
    return diag_fail(cursor->ctx, DIAG_SYNTAX, start, "%s inside the %s that starts here%s",
                     lbi_cursor_at_nul(cursor) ? "a NUL byte ends the text" : "the input ends",
                     what, lbi_cursor_at_nul(cursor) ? "" : "; was it cut short?");
}

bool lbi_ptx_skip_opaque(struct cursor *cursor)
{
    if (!cursor_need(cursor, 2))
        return false;
    const bool is_string = slice_starts(cursor_rest(cursor), "\"");
    if (is_string || slice_starts(cursor_rest(cursor), "/*")) {
        const struct lb_location start = lbi_cursor_place(cursor);
        cursor->at += is_string ? 1 : 2;
        return lbi_cursor_skip_past(cursor, is_string ? "\"" : "*/") ||
               lbi_ptx_fail_at_end(cursor, start, is_string ? "string" : "comment");
    }
    if (slice_starts(cursor_rest(cursor), "//"))
        lbi_cursor_skip_past(cursor, "\n");
    else
        cursor->at++;
    return ctx_can_go_on(cursor->ctx);
}

static bool note_register_change(struct cursor *cursor, struct register_changes *changes)
{
    if (!cursor_need(cursor, LONGEST_INSTRUCTION))
        return false;
    struct lexer lexer = {.text = cursor_rest(cursor), .complete = true};
    lexer.text.length = (size_t)smaller(lexer.text.length, LONGEST_INSTRUCTION);
    if (!slice_starts(lexer.text, "setmaxnreg."))
        return true;

    bool decreases = false;
    uint64_t count = 0;
    struct token token;
    lbi_lexer_next(&lexer);
    while ((token = lbi_lexer_next(&lexer)).kind == TOKEN_DIRECTIVE)
        decreases |= slice_is(token_text(&lexer, token), ".dec");
    if (token.kind == TOKEN_END || !lbi_ptx_integer(token_text(&lexer, token), &count))
        count = 0;
    if (!changes->present)
        changes->first = lbi_cursor_place(cursor);
    changes->present = true;
    if (!decreases) {
        changes->largest_increase = larger(changes->largest_increase, count);
    } else if (count > changes->largest_decrease) {
        changes->largest_decrease = count;
        changes->decrease_place = lbi_cursor_place(cursor);
    }
    return true;
}

bool lbi_ptx_skip_brackets(struct cursor *cursor, scan_fn *scan_code,
                           struct register_changes *changes)
{
    const struct lb_location start = lbi_cursor_place(cursor);
    const uint8_t open = cursor->text.data[cursor->at++];
    const uint8_t close = open == '{' ? '}' : ')';

    for (uint64_t depth = 1; depth > 0;) {
        if (!cursor_need(cursor, SCAN_LOOKAHEAD + 1))
            return false;
        struct scan scan = {cursor->text,
                            cursor->text.length - (cursor->complete ? 0 : SCAN_LOOKAHEAD), 0};
        cursor->at = scan_code(&scan, cursor->at);
        cursor->line += scan.lines;
        if (cursor->at == scan.limit) {
            if (cursor->complete)
                return lbi_ptx_fail_at_end(cursor, start, open == '{' ? "body" : "list");
            continue;
        }
        const uint8_t c = cursor->text.data[cursor->at];
        if (c == '/' || c == '"') {
            if (!lbi_ptx_skip_opaque(cursor))
                return false;
            continue;
        }
        if (c == 's' && changes && !note_register_change(cursor, changes))
            return false;
        depth += c == open;
        depth -= c == close;
        cursor->line += c == '\n';
        cursor->at++;
    }
    return true;
}
