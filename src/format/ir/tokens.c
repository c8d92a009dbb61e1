#include "format/ir/tokens.h"

static bool is_name_character(uint8_t c)
{
    return is_word_character(c) || c == '.' || c == '-';
}

static void advance(struct ir_lexer *lexer, size_t end)
{
    if (end > lexer->text.length)
        lexer->unclosed_line = lexer->line;
    for (; lexer->at < end && lexer->at < lexer->text.length; lexer->at++) {
        if (lexer->text.data[lexer->at] == '\n') {
            lexer->line++;
            lexer->line_start = lexer->at + 1;
        }
    }
}

/* LLVM ends a comment at a bare CR too. */
static size_t comment_end(const struct ir_lexer *lexer)
{
    size_t end = lexer->at;

    while (end < lexer->text.length && lexer->text.data[end] != '\n' &&
           lexer->text.data[end] != '\r')
        end++;
    return end;
}

static void skip_trivia(struct ir_lexer *lexer)
{
    for (;;) {
        const uint8_t c = slice_at(lexer->text, lexer->at);
        if (is_space(c))
            advance(lexer, lexer->at + 1);
        else if (c == ';')
            lexer->at = comment_end(lexer);
        else if (c == '/' && slice_at(lexer->text, lexer->at + 1) == '*')
            advance(lexer, lbi_text_search(lexer->text, lexer->at + 2, "*/") + 2);
        else
            return;
    }
}

static enum ir_token_kind kind_of_sigil(uint8_t c, uint8_t next)
{
    switch (c) {
    case '@':
        return IR_GLOBAL;
    case '%':
    case '$':
        return IR_LOCAL;
    case '#':
        return IR_GROUP;
    case '!':
        if (next == '{')
            return IR_TUPLE;
        return next == '"' ? IR_STRING : IR_META;
    default:
        return IR_MARK;
    }
}

struct ir_token lbi_ir_next(struct ir_lexer *lexer)
{
    skip_trivia(lexer);

    const struct slice text = lexer->text;
    const size_t start = lexer->at;
    const uint8_t c = slice_at(text, start);
    struct ir_token token = {kind_of_sigil(c, slice_at(text, start + 1)),
                             slice_range(text, start, start),
                             start,
                             start,
                             lexer->line,
                             (uint32_t)(start - lexer->line_start + 1)};
    const size_t name = token.kind == IR_MARK ? start : start + 1;

    if (start == text.length) {
        token.kind = IR_END;
    } else if (slice_at(text, name) == '"') {
        const size_t close = slice_find(text, name + 1, '"');
        token.kind = token.kind == IR_MARK ? IR_STRING : token.kind;
        token.text = slice_range(text, name + 1, close);
        advance(lexer, close + 1);
    } else if (token.kind == IR_TUPLE || (token.kind == IR_MARK && !is_name_character(c))) {
        token.text = slice_range(text, name, name + 1);
        lexer->at = name + 1;
    } else {
        for (lexer->at = name; is_name_character(slice_at(text, lexer->at));)
            lexer->at++;
        token.kind = token.kind == IR_MARK ? IR_WORD : token.kind;
        token.text = slice_range(text, name, lexer->at);
    }
    token.end = lexer->at;
    if (c == 'p' && ir_is_word(token, "ptr") && slice_at(text, token.end) != ':')
        lexer->saw_ptr = true;
    return token;
}

bool lbi_ir_accept(struct ir_lexer *lexer, uint8_t mark)
{
    struct ir_lexer ahead = *lexer;
    if (!ir_is_mark(lbi_ir_next(&ahead), mark))
        return false;
    *lexer = ahead;
    return true;
}

/* From after "define" or "declare". */
static bool names_a_function(struct ir_lexer lexer)
{
    enum { MOST_TOKENS = 1024 };

    for (size_t i = 0; i < MOST_TOKENS; i++) {
        const struct ir_token token = lbi_ir_next(&lexer);
        if (token.kind == IR_GLOBAL && token.text.length > 0)
            return true;
    }
    return false;
}

/* One word is not enough: MLIR starts with "module" too, and a makefile may with "define". */
bool lbi_ir_recognise(struct slice text)
{
    struct ir_lexer lexer = ir_lexer_new(text);
    const struct ir_token first = lbi_ir_next(&lexer);

    if (ir_is_word(first, "define") || ir_is_word(first, "declare"))
        return !lbi_ir_accept(&lexer, ':') && names_a_function(lexer);
    const struct ir_token second = lbi_ir_next(&lexer);
    const struct ir_token third = lbi_ir_next(&lexer);
    if (ir_is_word(first, "module"))
        return ir_is_word(second, "asm");
    if (ir_is_word(first, "attributes"))
        return second.kind == IR_GROUP;
    if (ir_is_word(first, "target"))
        return second.kind == IR_WORD && ir_is_mark(third, '=');
    if (!ir_is_mark(second, '='))
        return false;
    if (first.kind == IR_LOCAL)
        return ir_is_word(third, "type") || ir_is_word(third, "comdat");
    return first.kind == IR_GLOBAL || first.kind == IR_META || ir_is_word(first, "source_filename");
}

void lbi_ir_skip_tuple(struct ir_lexer *lexer)
{
    for (size_t depth = 1; depth > 0;) {
        const struct ir_token token = lbi_ir_next(lexer);
        if (token.kind == IR_END)
            return;
        depth = ir_depth_after(depth, token);
    }
}
