#include "format/amdgpu/assembly_yaml.h"

#include "base/limit.h"
#include "base/text.h"
#include "format/amdgpu/assembly_cursor.h"

struct cleaner {
    uint8_t *bytes;
    struct slice text;
    bool in_macro;
    size_t line_end;
    bool line_is_blank;
    uint8_t previous; /* the last byte that was neither space nor comment */
    size_t depth;     /* of brackets */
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
    return cleaner->line_is_blank && slice_starts(rest, "/*")
               ? lbi_text_search(cleaner->text, at + 2, "*/") + 2
               : at;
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
    if (is_space(cleaner->bytes[*at - 1]))
        cleaner->bytes[--*at] = mark;
}

/* Inside braces LLVM also takes "- " lists, and needs no comma after a closing bracket.
 * Hand-written version 2 metadata relies on both. The missing marks go where blanks were. */
static void mend_flow(struct cleaner *cleaner, size_t at)
{
    const uint8_t c = cleaner->bytes[at];
    const bool after_value = cleaner->previous == '}' || cleaner->previous == ']';
    bool *in_list = &cleaner->in_dash_list[cleaner->depth];

    if (c == '-' && is_space(slice_at(cleaner->text, at + 1)) &&
        (*in_list ? after_value : cleaner->previous == ':')) {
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
    if ((c == '{' || c == '[') && opens_value && cleaner->depth < LIMIT_NESTING)
        cleaner->in_dash_list[++cleaner->depth] = false;
    else if ((c == '}' || c == ']') && cleaner->depth > 0)
        cleaner->depth--;
    cleaner->previous = c;
    cleaner->line_is_blank = false;
    return c == '"' || c == '\'' ? pass_quoted(cleaner, at) : at + 1;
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
        cleaner.line_is_blank |= cleaner.bytes[at] == '\n';
        const size_t end = is_space(cleaner.bytes[at]) ? at + 1 : comment_end(&cleaner, at);
        /* As a list of one empty item it keeps its line, so nothing is inserted before it. */
        if (is_lone_macro_argument(&cleaner, at)) {
            cleaner.previous = cleaner.bytes[at] = '-';
            at = blank_out(&cleaner, at + 1, cleaner.line_end);
            continue;
        }
        at = end > at ? blank_out(&cleaner, at, end) : pass_token(&cleaner, at);
    }
}
