/* The streaming walk never tokenises a body, so the names in bodies are read in a pass of their
 * own, and only on request. PTX declares a name before any use of it. Nothing is judged here: what
 * is not understood is passed over. */
#include "format/ptx/lex.h"
#include "format/ptx/ptx.h"

/* What has been read of one declaration outside any function. */
struct declaration {
    bool is_extern, is_visible, is_shared, is_function;
    size_t parentheses;
    size_t function;
};

/* From behind the opening brace to behind the closing one. An initialiser has no `function`. */
static void read_body(struct lb_calls *calls, struct lexer *lexer, size_t function)
{
    for (size_t depth = 1; depth > 0;) {
        const struct token token = lbi_lexer_next(lexer);
        if (token.kind == TOKEN_END)
            return;
        if (token_is(lexer, token, "{"))
            depth++;
        else if (token_is(lexer, token, "}"))
            depth--;
        else if (token_is(lexer, token, "call") && function != NO_INDEX)
            calls_at(calls, function)->has_call = true;
        else if (token.kind == TOKEN_NAME)
            lbi_calls_add_use(calls, function,
                              lbi_table_get(&calls->by_name, token_text(lexer, token)));
    }
}

static void take_name(struct lb_calls *calls, struct declaration *declaration, struct slice name)
{
    const bool names_function = declaration->is_function && declaration->function == NO_INDEX;

    if (!names_function && !(declaration->is_extern && declaration->is_shared))
        return;
    const size_t index = lbi_calls_add(calls, name);
    if (index == NO_INDEX)
        return;
    calls_at(calls, index)->is_function = names_function;
    calls_at(calls, index)->is_dynamic_shared = !names_function;
    if (names_function)
        declaration->function = index;
}

static void take_word(struct declaration *declaration, struct slice word)
{
    if (slice_is(word, ".entry") || slice_is(word, ".func"))
        declaration->is_function = true;
    else if (slice_is(word, ".extern"))
        declaration->is_extern = true;
    else if (slice_is(word, ".visible") || slice_is(word, ".weak"))
        declaration->is_visible = true;
    else if (slice_is(word, ".shared"))
        declaration->is_shared = true;
    else if (slice_is(word, "("))
        declaration->parentheses++;
    else if (slice_is(word, ")") && declaration->parentheses > 0)
        declaration->parentheses--;
}

void lbi_ptx_read_calls(struct lb_calls *calls, struct slice text)
{
    const struct declaration fresh = {.function = NO_INDEX};
    struct declaration declaration = fresh;
    struct lexer lexer = {.text = lbi_text_without_mark(text), .complete = true};
    bool in_pragma = false; /* a kernel's header may hold one, which ends with its own semicolon */

    for (struct token token; (token = lbi_lexer_next(&lexer)).kind != TOKEN_END;) {
        if (token_is(&lexer, token, "{")) {
            if (declaration.function != NO_INDEX) {
                calls_at(calls, declaration.function)->is_defined = true;
                calls_at(calls, declaration.function)->is_local = !declaration.is_visible;
            }
            read_body(calls, &lexer, declaration.function);
            declaration = fresh;
        } else if (token_is(&lexer, token, ";")) {
            if (!in_pragma)
                declaration = fresh;
            in_pragma = false;
        } else if (token_is(&lexer, token, ".pragma")) {
            in_pragma = true;
        } else if (token.kind != TOKEN_NAME) {
            take_word(&declaration, token_text(&lexer, token));
        } else if (declaration.parentheses == 0) {
            take_name(calls, &declaration, token_text(&lexer, token));
        }
    }
}
