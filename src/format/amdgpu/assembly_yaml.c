/* A metadata block is not quite YAML. The assembler removes its comments and fills in macro
 * arguments, and then hands it to LLVM's own YAML parser, which takes more than libyaml does.
 *
 * One pass over a copy of the block makes up the difference. It only overwrites bytes, so that each
 * node that libyaml finds has the offset that it has in the original:
 *
 *   comments                      become blanks
 *   a block comment before a key  adds nothing to the key's indentation, so the line starts later
 *   "\argument" in a macro        gets single quotes, in which a backslash is no escape
 *   a lone \argument under .args  becomes an empty item of a list
 *   loose lists inside braces     get their brackets and commas
 *
 * Quoted text is passed over, so that none of this happens inside it. */
#include "format/amdgpu/assembly_yaml.h"

#include "base/limit.h"
#include "base/text.h"
#include "format/amdgpu/assembly_cursor.h"

struct cleaner {
    uint8_t *bytes;
    struct slice text;
    bool in_macro;
    size_t line_end;
    bool line_is_blank; /* so far it has only blanks and comments */
    size_t line_start;  /* a line goes on through the newlines in a block comment */
    size_t indent;      /* the blanks that it starts with, outside comments */
    uint8_t previous;   /* the last byte that was neither space nor comment */
    size_t depth;       /* of brackets */
    bool in_dash_list[LIMIT_NESTING + 1];
};

static size_t blank_out(struct cleaner *cleaner, size_t start, size_t end)
{
    for (end = (size_t)smaller(end, cleaner->text.length); start < end; start++)
        if (cleaner->bytes[start] != '\n' && cleaner->bytes[start] != '\r')
            cleaner->bytes[start] = ' ';
    return end;
}

/* Such as the "\arguments" on the line after ".args:". */
static bool is_lone_macro_argument(const struct cleaner *cleaner, size_t at)
{
    if (!cleaner->in_macro || !cleaner->line_is_blank || cleaner->previous != ':' ||
        cleaner->bytes[at] != '\\')
        return false;
    struct slice before = slice_range(cleaner->text, 0, at);
    while (is_space(before.data[before.length - 1]))
        before.length--;
    return slice_ends(before, ".args:") || slice_ends(before, "Args:");
}

/* Returns the end of the comment at `at`, or `at` if there is none. */
static size_t comment_end(const struct cleaner *cleaner, size_t at)
{
    const struct slice rest = slice_from(cleaner->text, at);

    if (asm_starts_comment(rest) ||
        (rest.data[0] == '#' && (at == 0 || is_space(cleaner->bytes[at - 1]))))
        return cleaner->line_end;
    if (cleaner->line_is_blank && slice_starts(rest, "/*"))
        return lbi_text_search(cleaner->text, at + 2, "*/") + 2;
    return at;
}

/* Gives the line's first token, at `at`, the indentation that it has without the comments before
 * it. The newlines from the end of the previous line on move up to it, so line numbers stay true.
 */
static void restore_indent(struct cleaner *cleaner, size_t at)
{
    const size_t new_start = at - cleaner->indent;
    size_t start = cleaner->line_start;

    if (new_start == start)
        return;
    if (start > 0)
        start--;
    if (start > 0 && cleaner->bytes[start - 1] == '\r')
        start--;
    const size_t newlines =
        (size_t)larger(lbi_text_count_lines(slice_range(cleaner->text, start, at)), 1);
    memset(cleaner->bytes + start, ' ', at - start);
    memset(cleaner->bytes + new_start - newlines, '\n', newlines);
}

/* In a macro, a backslash in double quotes starts an argument and not a YAML escape. */
static size_t pass_quoted(struct cleaner *cleaner, size_t at)
{
    const struct slice line = slice_range(cleaner->text, 0, cleaner->line_end);
    const bool is_string = cleaner->bytes[at] == '"';
    const size_t close = is_string ? asm_string_end(line, at) : slice_find(line, at + 1, '\'');

    if (close == line.length)
        return is_string ? close : at + 1;
    if (cleaner->in_macro && slice_find(slice_range(cleaner->text, 0, close), at, '\\') < close)
        cleaner->bytes[at] = cleaner->bytes[close] = '\'';
    return close + 1;
}

static void put_before(struct cleaner *cleaner, size_t *at, uint8_t mark)
{
    if (!is_space(cleaner->bytes[*at - 1]))
        return;
    (*at)--;
    cleaner->bytes[*at] = mark;
}

/* Inside braces LLVM also takes "- " lists, and needs no comma after a closing bracket.
 * Hand-written version 2 metadata relies on both. The missing marks go where blanks were. */
static void mend_flow(struct cleaner *cleaner, size_t at)
{
    const uint8_t c = cleaner->bytes[at];
    const bool after_value = cleaner->previous == '}' || cleaner->previous == ']';
    bool *in_list = &cleaner->in_dash_list[cleaner->depth];

    const bool is_dash = c == '-' && is_space(slice_at(cleaner->text, at + 1));
    const bool item_can_start = *in_list ? after_value : cleaner->previous == ':';
    if (is_dash && item_can_start) {
        cleaner->bytes[at] = *in_list ? ',' : '[';
        *in_list = true;
    } else if (after_value) {
        if (is_letter(c))
            put_before(cleaner, &at, ',');
        if (*in_list)
            put_before(cleaner, &at, ']');
        *in_list = false;
    }
}

static size_t pass_token(struct cleaner *cleaner, size_t at)
{
    const uint8_t c = cleaner->bytes[at];
    const bool opens_value = cleaner->depth > 0 || at == 0 || is_space(cleaner->bytes[at - 1]);

    if (cleaner->depth > 0)
        mend_flow(cleaner, at);
    else if (cleaner->line_is_blank)
        restore_indent(cleaner, at);
    if ((c == '{' || c == '[') && opens_value && cleaner->depth < LIMIT_NESTING)
        cleaner->in_dash_list[++cleaner->depth] = false;
    else if ((c == '}' || c == ']') && cleaner->depth > 0)
        cleaner->depth--;
    cleaner->previous = c;
    cleaner->line_is_blank = false;
    return c == '"' || c == '\'' ? pass_quoted(cleaner, at) : at + 1;
}

static size_t pass_space(struct cleaner *cleaner, size_t at)
{
    if (cleaner->bytes[at] == '\n') {
        cleaner->line_is_blank = true;
        cleaner->line_start = at + 1;
        cleaner->indent = 0;
    } else if (cleaner->line_is_blank) {
        cleaner->indent++;
    }
    return blank_out(cleaner, at, at + 1);
}

/* As a list of one empty item it keeps its line, so nothing is inserted before it. */
static size_t pass_lone_macro_argument(struct cleaner *cleaner, size_t at)
{
    cleaner->bytes[at] = '-';
    cleaner->previous = '-';
    return blank_out(cleaner, at + 1, cleaner->line_end);
}

/* Returns the offset after the space, comment or token at `at`. */
static size_t pass_next(struct cleaner *cleaner, size_t at)
{
    if (is_space(cleaner->bytes[at]))
        return pass_space(cleaner, at);
    if (is_lone_macro_argument(cleaner, at))
        return pass_lone_macro_argument(cleaner, at);
    const size_t end = comment_end(cleaner, at);
    return end > at ? blank_out(cleaner, at, end) : pass_token(cleaner, at);
}

void lbi_assembly_make_yaml(struct buf *block, bool in_macro)
{
    struct cleaner cleaner = {.bytes = block->data,
                              .text = buf_slice(block),
                              .in_macro = in_macro,
                              .line_is_blank = true};

    for (size_t at = 0; at < block->length;) {
        if (at >= cleaner.line_end)
            cleaner.line_end = slice_find(cleaner.text, at, '\n');
        at = pass_next(&cleaner, at);
    }
}
