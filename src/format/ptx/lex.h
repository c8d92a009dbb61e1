/* PTX tokens, as ptxas reads them, in text that may be only the start of the input. */
#ifndef LB_FORMAT_PTX_LEX_H
#define LB_FORMAT_PTX_LEX_H

#include "base/text.h"
#include "format/ptx/scan.h"

enum token_kind {
    TOKEN_DIRECTIVE, /* with its dot */
    TOKEN_NAME,
    TOKEN_NUMBER, /* starts with a digit; not yet known to be valid */
    TOKEN_STRING,
    TOKEN_PUNCTUATION,
    TOKEN_END /* the text ran out before a token was certainly complete */
};

struct token {
    enum token_kind kind;
    size_t start, end;
    uint64_t line, column;
};

struct lexer {
    struct slice text;
    bool complete; /* no input follows the text */
    scan_fn *scan;
    size_t at;
    /* The line and column at offset `anchor`, which is on the current line. */
    uint64_t line, column;
    size_t anchor;
};

static inline bool ptx_is_space(uint8_t c)
{
    return c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == '\f' || c == 0x1A;
}

static inline size_t ptx_word_end(struct slice text, size_t at)
{
    while (at < text.length && is_word_character(text.data[at]))
        at++;
    return at;
}

static inline struct slice token_text(const struct lexer *lexer, struct token token)
{
    return slice_range(lexer->text, token.start, token.end);
}

static inline bool token_is(const struct lexer *lexer, struct token token, const char *text)
{
    return token.kind != TOKEN_END && slice_is(token_text(lexer, token), text);
}

/* Whether the '#' at `at` starts a line marker, the only use of it that ptxas allows. */
bool lbi_ptx_is_line_marker(struct slice text, size_t at);
/* Reads an operand: decimal, hex, octal or binary with an optional U, or WARP_SZ. */
bool lbi_ptx_integer(struct slice text, uint64_t *value);

struct token lbi_lexer_next(struct lexer *lexer);
/* From after a parameter list's "(": returns the next parenthesis, or TOKEN_END. */
struct token lbi_lexer_skip_parameters(struct lexer *lexer);

#endif
