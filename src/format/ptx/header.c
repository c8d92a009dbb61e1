/*   .entry NAME [( parameters )] [directive [operand, ...]]... {     a definition
 *   .entry NAME [( parameters )] ;                                   a prototype
 *
 * The parameters are passed over by the scanner, and the rest is read token by token. The text may
 * stop anywhere, since it is a window of a stream. Each function here returns whether it parsed its
 * part. Where it did not, it has reported why, unless the text ran out: only the caller knows
 * whether more can come. */
#include "format/ptx/header.h"

struct parser {
    struct header *header;
    struct lexer *lexer;
    struct lb_ctx *ctx;
    struct lb_location file;
    struct token token;
};

bool lbi_directive_is_bound(struct slice name, enum lb_key *key, enum form *form)
{
    FOR_EACH_KEY (candidate) {
        const struct spelling *spelling = key_spelling(candidate, DIALECT_PTX);
        const bool is_old_name = spelling->old_name && slice_is(name, spelling->old_name);
        if (is_old_name || (spelling->name && slice_is(name, spelling->name))) {
            *key = candidate;
            *form = is_old_name ? FORM_OLD_NAME : FORM_PLAIN;
            return true;
        }
    }
    return false;
}

static void next(struct parser *parser)
{
    parser->header->last_token_end = parser->token.end;
    parser->token = lbi_lexer_next(parser->lexer);
}

static struct slice current_text(const struct parser *parser)
{
    return token_text(parser->lexer, parser->token);
}

static bool at_mark(const struct parser *parser, uint8_t mark)
{
    return parser->token.kind == TOKEN_PUNCTUATION &&
           parser->lexer->text.data[parser->token.start] == mark;
}

static struct lb_location here(const struct parser *parser)
{
    return at_line(parser->file, parser->token.line, parser->token.column);
}

/* Text that was pasted from a page can hold a no-break space, which looks like any other. */
static bool at_non_ascii(const struct parser *parser)
{
    return parser->token.kind == TOKEN_PUNCTUATION && current_text(parser).data[0] >= 0x80;
}

static bool expected(const struct parser *parser, const char *what)
{
    if (parser->token.kind == TOKEN_END)
        return false;
    if (at_non_ascii(parser))
        return diag_fail(parser->ctx, DIAG_SYNTAX, here(parser),
                         "expected %s, found a character that is not ASCII; ptxas takes none, not "
                         "even a no-break space",
                         what);
    return diag_fail(parser->ctx, DIAG_SYNTAX, here(parser), "expected %s, found '%.*s'", what,
                     SLICE_ARGS(current_text(parser)));
}

static bool parse_operands(struct parser *parser, struct directive *directive)
{
    const struct slice name = token_text(parser->lexer, directive->name);
    const size_t most = lbi_key_width(directive->key, DIALECT_PTX);

    directive->value = bound_count(1);
    for (size_t count = 0;; count++) {
        uint64_t value = 0;
        if (parser->token.kind == TOKEN_END || at_non_ascii(parser))
            return expected(parser, "an integer operand");
        if (!lbi_ptx_integer(current_text(parser), &value))
            return diag_fail(parser->ctx, DIAG_SYNTAX, here(parser),
                             "expected an integer operand of %.*s, found '%.*s'", SLICE_ARGS(name),
                             SLICE_ARGS(current_text(parser)));
        if (value > UINT32_MAX)
            return diag_fail(parser->ctx, DIAG_INVALID_VALUE, here(parser),
                             "operand '%.*s' of %.*s does not fit in 32 bits",
                             SLICE_ARGS(current_text(parser)), SLICE_ARGS(name));
        directive->value.dim[count] = (uint32_t)value;
        next(parser);
        if (!at_mark(parser, ','))
            return true;
        if (count + 1 == most)
            return diag_fail(parser->ctx, DIAG_SYNTAX, here(parser), "%.*s takes %s",
                             SLICE_ARGS(name),
                             most == 1 ? "one operand" : "at most three operands");
        next(parser);
    }
}

static enum directive_kind classify_directive(struct slice name, struct directive *directive)
{
    static const char *const others[] = {".pragma", ".language", ".local_maxnreg",
                                         ".minperctamemory"};

    if (lbi_directive_is_bound(name, &directive->key, &directive->form))
        return DIRECTIVE_BOUND;
    if (slice_is(name, ".explicitcluster"))
        return DIRECTIVE_EXPLICIT_CLUSTER;
    if (slice_is(name, ".blocksareclusters"))
        return DIRECTIVE_BLOCKS_ARE_CLUSTERS;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (slice_is(name, others[i]))
            return DIRECTIVE_OTHER;
    return DIRECTIVE_UNKNOWN;
}

/* An unknown directive may come from a later ISA, but these cannot. */
static bool check_unknown(const struct parser *parser, struct slice name)
{
    static const char *const foreign[] = {".entry", ".func", ".visible",  ".extern",      ".weak",
                                          ".param", ".reg",  ".noreturn", ".abi_preserve"};
    struct slice stem = name;
    enum lb_key key = (enum lb_key)0;
    enum form form = FORM_PLAIN;

    while (is_digit(stem.data[stem.length - 1]))
        stem.length--;
    if (lbi_directive_is_bound(stem, &key, &form))
        return diag_fail(parser->ctx, DIAG_SYNTAX, here(parser),
                         "'%.*s' needs a space before its operand", SLICE_ARGS(name));
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        if (slice_is(name, foreign[i]))
            return expected(parser, "a kernel directive or '{'");
    return true;
}

static void skip_operands(struct parser *parser)
{
    while (parser->token.kind == TOKEN_NAME || parser->token.kind == TOKEN_NUMBER ||
           parser->token.kind == TOKEN_STRING || at_mark(parser, ','))
        next(parser);
}

static bool parse_directive(struct parser *parser)
{
    const struct slice name = current_text(parser);
    struct directive directive = {.name = parser->token};

    directive.kind = classify_directive(name, &directive);
    if (directive.kind == DIRECTIVE_UNKNOWN && !check_unknown(parser, name))
        return false;
    next(parser);
    directive.operands = parser->token.start;
    if (directive.kind == DIRECTIVE_BOUND && !parse_operands(parser, &directive))
        return false;
    if (directive.kind == DIRECTIVE_UNKNOWN || directive.kind == DIRECTIVE_OTHER)
        skip_operands(parser);
    /* A pragma's semicolon does not end the header. */
    if (slice_is(name, ".pragma")) {
        if (!at_mark(parser, ';'))
            return expected(parser, "';' after .pragma");
        next(parser);
    }
    directive.end = parser->header->last_token_end;
    return lbi_buf_append(&parser->header->directives, &directive, sizeof directive);
}

static bool parse(struct parser *parser)
{
    struct header *header = parser->header;

    next(parser); /* to ".entry" */
    next(parser);
    if (parser->token.kind != TOKEN_NAME)
        return expected(parser, "a kernel name after .entry");
    header->symbol = current_text(parser);
    next(parser);
    if (at_mark(parser, '(')) {
        parser->token = lbi_lexer_skip_parameters(parser->lexer);
        if (!at_mark(parser, ')'))
            return expected(parser, "')' to end the parameters");
        next(parser);
    }
    while (parser->token.kind == TOKEN_DIRECTIVE)
        if (!parse_directive(parser))
            return false;
    header->closing = parser->token;
    header->has_body = at_mark(parser, '{');
    if (header->has_body || (at_mark(parser, ';') && header->directives.length == 0))
        return true;
    if (at_mark(parser, ';'))
        return diag_fail(
            parser->ctx, DIAG_SYNTAX, here(parser),
            "unexpected ';': a kernel directive takes none, and a prototype takes no directives");
    return expected(parser, at_mark(parser, '(') ? "the parameters right after the kernel's name"
                                                 : "a kernel directive or '{'");
}

enum header_result lbi_header_parse(struct header *header, struct lexer *lexer,
                                    struct lb_location file)
{
    struct parser parser = {
        .header = header, .lexer = lexer, .ctx = header->directives.ctx, .file = file};

    header->directives.length = 0;
    if (parse(&parser))
        return HEADER_PARSED;
    return ctx_can_go_on(parser.ctx) ? HEADER_INCOMPLETE : HEADER_FAILED;
}
