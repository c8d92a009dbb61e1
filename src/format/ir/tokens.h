/* The tokens of textual LLVM IR. Private to ir/. */
#ifndef LB_FORMAT_IR_TOKENS_H
#define LB_FORMAT_IR_TOKENS_H

#include "base/text.h"

enum ir_token_kind {
    IR_END,
    IR_WORD,   /* a keyword, a type or a number */
    IR_STRING, /* "text" or !"text" */
    IR_GLOBAL, /* @name */
    IR_LOCAL,  /* %name or $name */
    IR_META,   /* !name or !0 */
    IR_GROUP,  /* #0 */
    IR_TUPLE,  /* !{ */
    IR_MARK    /* any other character */
};

struct ir_token {
    enum ir_token_kind kind;
    struct slice text; /* without its sigil and quotes; escapes are not read */
    size_t start, end;
    uint32_t line, column;
};

/* Copy it to come back to a place. */
struct ir_lexer {
    struct slice text;
    size_t at, line_start;
    uint32_t line;
    bool saw_ptr;           /* the type of an opaque pointer */
    uint32_t unclosed_line; /* of a string or comment that the text ends in, or 0 */
};

static inline struct ir_lexer ir_lexer_new(struct slice text)
{
    const size_t start = text.length - lbi_text_without_mark(text).length;
    return (struct ir_lexer){.text = text, .at = start, .line_start = start, .line = 1};
}

struct ir_token lbi_ir_next(struct ir_lexer *lexer);

static inline struct ir_token ir_peek(struct ir_lexer lexer)
{
    return lbi_ir_next(&lexer);
}

static inline bool ir_is_word(struct ir_token token, const char *word)
{
    return token.kind == IR_WORD && slice_is(token.text, word);
}

static inline bool ir_is_mark(struct ir_token token, uint8_t mark)
{
    return token.kind == IR_MARK && token.text.data[0] == mark;
}

/* The depth of braces after `token`. */
static inline size_t ir_depth_after(size_t depth, struct ir_token token)
{
    if (token.kind == IR_TUPLE || ir_is_mark(token, '{'))
        return depth + 1;
    return ir_is_mark(token, '}') ? depth - 1 : depth;
}

/* From after a "!{" to after its closing brace. */
void lbi_ir_skip_tuple(struct ir_lexer *lexer);
/* Takes the next token if it is `mark`. */
bool lbi_ir_accept(struct ir_lexer *lexer, uint8_t mark);

/* Whether the text starts as a module does. */
bool lbi_ir_recognise(struct slice text);

#endif
