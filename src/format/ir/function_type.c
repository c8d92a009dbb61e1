/* A parameter is a type, then attributes and a name. The type is one word or one bracketed
 * aggregate, and then any of "addrspace(N)", "*" and a parameter list. */
#include "format/ir/function_type.h"

static bool opens(struct ir_token token)
{
    return token.kind == IR_MARK && strchr("([{<", token.text.data[0]) != NULL;
}

static bool closes(struct ir_token token)
{
    return token.kind == IR_MARK && strchr(")]}>", token.text.data[0]) != NULL;
}

/* Takes one token or, from an opening bracket, all up to its partner. */
static void skip_item(struct ir_lexer *lexer)
{
    size_t depth = 0;

    do {
        const struct ir_token token = lbi_ir_next(lexer);
        if (token.kind == IR_END)
            return;
        if (opens(token))
            depth++;
        else if (closes(token) && depth > 0)
            depth--;
    } while (depth > 0);
}

static bool continues_type(struct ir_token token)
{
    return ir_is_word(token, "addrspace") || ir_is_mark(token, '*') || ir_is_mark(token, '(');
}

static bool ends_parameter(struct ir_token token)
{
    return token.kind == IR_END || ir_is_mark(token, ',') || ir_is_mark(token, ')');
}

void lbi_ir_append_function_pointer_type(struct buf *out, struct ir_lexer lexer)
{
    lbi_buf_append_text(out, "void (");
    lbi_ir_accept(&lexer, '(');
    while (!ends_parameter(ir_peek(lexer))) {
        const size_t start = ir_peek(lexer).start;
        do
            skip_item(&lexer);
        while (continues_type(ir_peek(lexer)));
        lbi_buf_append_slice(out, slice_range(lexer.text, start, lexer.at));
        while (!ends_parameter(ir_peek(lexer)))
            skip_item(&lexer);
        if (lbi_ir_accept(&lexer, ','))
            lbi_buf_append_text(out, ", ");
    }
    lbi_buf_append_text(out, ")*");
}
