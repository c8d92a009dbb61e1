/* Nearly all of a module is the code of its functions, and none of that is parsed. A scanner
 * (scan.h) runs to the next byte that could matter. A comment or a string is then skipped whole,
 * since it may hold any bracket; the brackets themselves are counted until the first one closes.
 * On the way, the two instructions that the policy asks about are noted. */
#include "format/ptx/body.h"

#include <stdio.h>

#include "format/ptx/lex.h"
#include "policy/setmaxnreg.h"

enum { LONGEST_INSTRUCTION = 128 };

bool lbi_ptx_fail_at_end(struct cursor *cursor, struct lb_location start, const char *what)
{
    if (lbi_cursor_at_nul(cursor))
        return diag_fail(cursor->ctx, DIAG_SYNTAX, start,
                         "a NUL byte ends the text inside the %s that starts here", what);
    if (cursor->line == 1 && slice_find(cursor->text, 0, '\r') < cursor->text.length)
        return diag_fail(cursor->ctx, DIAG_SYNTAX, start,
                         "the input ends inside the %s that starts here; its lines end with a bare "
                         "CR, which ends no // comment, so convert them to LF or CRLF",
                         what);
    return diag_fail(cursor->ctx, DIAG_SYNTAX, start,
                     "the input ends inside the %s that starts here; was it cut short?", what);
}

bool lbi_ptx_skip_enclosed(struct cursor *cursor, const char *open, const char *close,
                           const char *what)
{
    const struct lb_location start = lbi_cursor_place(cursor);

    cursor->at += strlen(open);
    switch (lbi_cursor_skip_past(cursor, close)) {
    case SEARCH_FOUND:
        return true;
    case SEARCH_TEXT_ENDED:
        return lbi_ptx_fail_at_end(cursor, start, what);
    case SEARCH_FAILED:
        break;
    }
    return false;
}

bool lbi_ptx_skip_opaque(struct cursor *cursor)
{
    if (!cursor_need(cursor, 2))
        return false;
    const struct slice rest = cursor_rest(cursor);
    if (slice_starts(rest, "//"))
        return lbi_cursor_skip_past(cursor, "\n") != SEARCH_FAILED;
    if (slice_starts(rest, "/*"))
        return lbi_ptx_skip_enclosed(cursor, "/*", "*/", "comment");
    if (slice_starts(rest, "\""))
        return lbi_ptx_skip_enclosed(cursor, "\"", "\"", "string");
    cursor->at++;
    return true;
}

/* An operand of one token, with or without a minus sign. Empty for any other expression, which only
 * ptxas evaluates. */
static struct slice read_simple_operand(struct lexer *lexer, struct token first)
{
    const struct token last = token_is(lexer, first, "-") ? lbi_lexer_next(lexer) : first;
    const struct token after = lbi_lexer_next(lexer);

    if (!token_is(lexer, after, ";"))
        return slice_of("");
    return slice_range(lexer->text, first.start, last.end);
}

static void note_count(struct register_changes *changes, struct slice operand, bool decreases,
                       struct lb_location place)
{
    uint64_t count = 0;
    const bool is_integer = lbi_ptx_integer(operand, &count);

    if (!is_integer || !lbi_setmaxnreg_is_valid_count(count)) {
        if (changes->invalid_count[0] != '\0')
            return;
        (void)snprintf(changes->invalid_count, sizeof changes->invalid_count, "%.*s",
                       SLICE_ARGS(operand));
        changes->invalid_place = place;
    } else if (!decreases) {
        changes->largest_increase = larger(changes->largest_increase, count);
    } else if (count > changes->largest_decrease) {
        changes->largest_decrease = count;
        changes->decrease_place = place;
    }
}

/* The cursor stands at what may be "setmaxnreg.dec.sync.aligned.u32 96;", and stays there. */
static bool read_register_change(struct cursor *cursor, struct register_changes *changes)
{
    if (!cursor_need(cursor, LONGEST_INSTRUCTION))
        return false;
    struct lexer lexer = {.text = cursor_peek(cursor, LONGEST_INSTRUCTION), .complete = true};
    if (!slice_starts(lexer.text, "setmaxnreg."))
        return true;

    const struct lb_location place = lbi_cursor_place(cursor);
    if (!changes->present)
        changes->first = place;
    changes->present = true;

    bool decreases = false;
    lbi_lexer_next(&lexer);
    struct token token = lbi_lexer_next(&lexer);
    for (; token.kind == TOKEN_DIRECTIVE; token = lbi_lexer_next(&lexer))
        if (token_is(&lexer, token, ".dec"))
            decreases = true;
    const struct slice operand = read_simple_operand(&lexer, token);
    if (operand.length > 0)
        note_count(changes, operand, decreases, place);
    else if (!decreases)
        changes->largest_increase = UINT64_MAX; /* it may cover any decrease */
    return true;
}

/* The cursor stands at the byte `first`, where the scanner stopped. */
static bool read_instruction(struct cursor *cursor, uint8_t first, struct kernel_body *body)
{
    if (first == 's')
        return read_register_change(cursor, &body->facts.register_changes);
    if (first == 'c' && body->externs && !body->facts.extern_call.callee)
        return lbi_externs_read_call(body->externs, cursor, &body->facts.extern_call);
    return true;
}

bool lbi_ptx_skip_brackets(struct cursor *cursor, scan_fn *scan_code, struct kernel_body *body)
{
    const struct lb_location start = lbi_cursor_place(cursor);
    const uint8_t open = cursor->text.data[cursor->at];
    const uint8_t close = open == '{' ? '}' : ')';
    uint64_t inner_braces = 0; /* the scanner counts these, and never stops at them */

    cursor->at++;
    for (uint64_t depth = 1; depth > 0;) {
        const enum search_result result = lbi_cursor_scan(cursor, scan_code, &inner_braces);
        if (result == SEARCH_FAILED)
            return false;
        if (result == SEARCH_TEXT_ENDED)
            return lbi_ptx_fail_at_end(cursor, start, open == '{' ? "body" : "list");
        const uint8_t c = cursor->text.data[cursor->at];
        if (c == '/' || c == '"') {
            if (!lbi_ptx_skip_opaque(cursor))
                return false;
            continue;
        }
        if (c == open)
            depth++;
        else if (c == close)
            depth--;
        else if (c == '\n')
            cursor->line++;
        else if (body && !read_instruction(cursor, c, body))
            return false;
        cursor->at++;
    }
    return true;
}
