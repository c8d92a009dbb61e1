/* PTX declares a function before any call to it, so one pass finds both:
 *
 *   .extern .func (.param .b32 result) name (.param .b32 x);
 *   call.uni (result), name, (x);
 *
 * A function that returns nothing has no list before its name. A call through a pointer names a
 * register there, and so matches nothing. */
#include "format/ptx/externs.h"

#include "base/limit.h"
#include "format/ptx/lex.h"
#include "policy/extern_callee.h"

/* Far more than any compiler writes between "call" and the callee. */
enum { LONGEST_CALL_START = 1024 };

struct externs lbi_externs_new(struct lb_ctx *ctx)
{
    return (struct externs){
        .strings = {.ctx = ctx}, .names = buf_new(ctx), .by_name = {.ctx = ctx}};
}

void lbi_externs_free(struct externs *externs)
{
    lbi_table_free(&externs->by_name);
    lbi_buf_free(&externs->names);
    lbi_arena_free(&externs->strings);
}

bool lbi_externs_read_name(struct externs *externs, struct cursor *cursor)
{
    if (!cursor_need(cursor, LIMIT_NAME))
        return false;
    const struct slice rest = cursor_peek(cursor, LIMIT_NAME);
    const struct slice name = slice_range(rest, 0, ptx_word_end(rest, 1));

    cursor->at += name.length;
    if (!lbi_extern_callee_is_linked(name) || lbi_table_get(&externs->by_name, name) != NO_INDEX)
        return true;
    const size_t index = BUF_COUNT(externs->names, const char *);
    const char *copy = lbi_arena_copy(&externs->strings, name);
    if (!copy)
        return false;
    if (!lbi_buf_append(&externs->names, (const void *)&copy, sizeof copy))
        return false;
    externs->longest_name = (size_t)larger(externs->longest_name, name.length);
    return lbi_table_put(&externs->by_name, slice_make(copy, name.length), index);
}

/* Empty unless the text starts with a call. */
static struct slice callee_of(struct lexer *lexer)
{
    const struct slice none = slice_of("");
    struct token token = lbi_lexer_next(lexer);

    if (!token_is(lexer, token, "call"))
        return none;
    do
        token = lbi_lexer_next(lexer);
    while (token.kind == TOKEN_DIRECTIVE);
    if (token_is(lexer, token, "(")) {
        while (token.kind != TOKEN_END && !token_is(lexer, token, ","))
            token = lbi_lexer_next(lexer);
        token = lbi_lexer_next(lexer);
    }
    return token.kind == TOKEN_NAME ? token_text(lexer, token) : none;
}

bool lbi_externs_read_call(const struct externs *externs, struct cursor *cursor,
                           struct extern_call *call)
{
    const size_t longest = LONGEST_CALL_START + externs->longest_name;

    if (!cursor_need(cursor, longest))
        return false;
    struct lexer lexer = {.text = cursor_peek(cursor, longest), .complete = true};
    const size_t index = lbi_table_get(&externs->by_name, callee_of(&lexer));
    if (index != NO_INDEX)
        *call = (struct extern_call){BUF_ITEMS(externs->names, const char *)[index],
                                     lbi_cursor_place(cursor)};
    return true;
}
