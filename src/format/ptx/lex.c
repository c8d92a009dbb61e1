#include "format/ptx/lex.h"

bool lbi_ptx_is_line_marker(struct slice text, size_t at)
{
    at = lbi_text_skip_blanks(text, at + 1);
    return is_digit(slice_at(text, at)) || slice_starts(slice_from(text, at), "line");
}

bool lbi_ptx_integer(struct slice text, uint64_t *value)
{
    if (slice_is(text, "WARP_SZ")) {
        *value = 32;
        return true;
    }
    if (slice_ends(text, "U"))
        text.length--;
    return lbi_text_integer(text, value);
}

/* Moves to `end`, over `lines` newlines. */
static void advance(struct lexer *lexer, size_t end, uint64_t lines)
{
    if (lines > 0) {
        lexer->line += lines;
        lexer->column = 1;
        for (lexer->anchor = end; lexer->text.data[lexer->anchor - 1] != '\n';)
            lexer->anchor--;
    }
    lexer->at = end;
}

static void advance_counting(struct lexer *lexer, size_t end)
{
    end = (size_t)smaller(end, lexer->text.length);
    advance(lexer, end, lbi_text_count_lines(slice_range(lexer->text, lexer->at, end)));
}

/* Skips spaces, comments and line markers. A comment with no end takes the rest of the text. */
static void skip_trivia(struct lexer *lexer)
{
    for (;;) {
        const struct slice rest = slice_from(lexer->text, lexer->at);
        const uint8_t c = slice_at(rest, 0);
        if (ptx_is_space(c))
            advance(lexer, lexer->at + 1, c == '\n' ? 1 : 0);
        else if (slice_starts(rest, "//") || (c == '#' && lbi_ptx_is_line_marker(rest, 0)))
            lexer->at = slice_find(lexer->text, lexer->at, '\n');
        else if (slice_starts(rest, "/*"))
            advance_counting(lexer, lbi_text_search(lexer->text, lexer->at + 2, "*/") + 2);
        else
            return;
    }
}

static enum token_kind classify_token(struct slice text, size_t start, size_t *end)
{
    const uint8_t c = text.data[start];

    if (c == '"') {
        /* A string has no escapes, and may span lines. */
        *end = slice_find(text, start + 1, '"') + 1;
        return *end > text.length ? TOKEN_END : TOKEN_STRING;
    }
    *end = ptx_word_end(text, start + 1);
    if (is_digit(c)) {
        /* "128." is a float, but a dot after "0x80" or "128U" starts a directive. */
        uint64_t ignored = 0;
        if (slice_at(text, *end) == '.' &&
            lbi_text_digits(slice_range(text, start, *end), 10, &ignored))
            (*end)++;
        return TOKEN_NUMBER;
    }
    if (c == '.' && *end > start + 1)
        return TOKEN_DIRECTIVE;
    if (is_letter(c) || ((is_word_character(c) || c == '%') && *end > start + 1))
        return TOKEN_NAME;
    *end = start + 1;
    return TOKEN_PUNCTUATION;
}

struct token lbi_lexer_next(struct lexer *lexer)
{
    skip_trivia(lexer);

    const size_t start = lexer->at;
    struct token token = {TOKEN_END, start, start, lexer->line,
                          lexer->column + (start - lexer->anchor)};
    if (start == lexer->text.length)
        return token;
    token.kind = classify_token(lexer->text, start, &token.end);
    /* What follows the text could extend the token, or turn a '#' into a line marker. */
    const size_t settled_by = lexer->text.data[start] == '#'
                                  ? lbi_text_skip_blanks(lexer->text, start + 1) + strlen("line")
                                  : token.end;
    if (!lexer->complete && settled_by >= lexer->text.length)
        token.kind = TOKEN_END;
    if (lexer->text.data[start] == '"')
        advance_counting(lexer, token.end);
    else
        lexer->at = token.end;
    return token;
}

struct token lbi_lexer_skip_parameters(struct lexer *lexer)
{
    for (;;) {
        struct scan scan = {.text = lexer->text, .limit = lexer->text.length};
        const size_t stop = lexer->scan(&scan, lexer->at);
        advance(lexer, stop, scan.lines);
        const struct token token = lbi_lexer_next(lexer);
        const uint8_t c = slice_at(lexer->text, token.start);
        if (token.kind == TOKEN_END || c == '(' || c == ')')
            return token;
    }
}
