#include "format/amdgpu/assembly_cursor.h"

#include "base/text.h"

/* The end of the line is kept, so that many comments on one line do not each search for it. */
static void move_to(struct asm_cursor *cursor, size_t at)
{
    cursor->at = (size_t)smaller(at, cursor->text.length);
    if (cursor->at >= cursor->line_end)
        cursor->line_end = slice_find(cursor->text, cursor->at, '\n');
}

void lbi_asm_next_line(struct asm_cursor *cursor)
{
    move_to(cursor, cursor->line_end + 1);
    cursor->line++;
}

struct slice lbi_asm_first_word(struct slice line, struct slice *rest)
{
    size_t end = 0;

    line = lbi_text_trim_start(line);
    while (end < line.length && !is_space(line.data[end]) &&
           !slice_starts(slice_from(line, end), "/*") && !asm_starts_comment(slice_from(line, end)))
        end++;
    *rest = slice_from(line, end);
    return slice_range(line, 0, end);
}

/* The offset of a block comment that the line opens, outside strings and line comments. */
static size_t find_block_comment(struct slice line)
{
    if (slice_find(line, 0, '*') == line.length)
        return line.length;
    for (size_t at = 0; at < line.length && !asm_starts_comment(slice_from(line, at)); at++) {
        if (line.data[at] == '"')
            at = asm_string_end(line, at);
        else if (line.data[at] == '\'') /* a character, which may be a quote or a semicolon */
            at += slice_at(line, at + 1) == '\\' ? 3 : 2;
        else if (slice_starts(slice_from(line, at), "/*"))
            return at;
    }
    return line.length;
}

bool lbi_asm_skip_statement(struct asm_cursor *cursor)
{
    const struct slice line = asm_rest_of_line(cursor);
    const size_t comment =
        slice_starts(lbi_text_trim_start(line), "#") ? line.length : find_block_comment(line);

    if (comment == line.length) {
        lbi_asm_next_line(cursor);
        return true;
    }
    const size_t end = lbi_text_search(cursor->text, cursor->at + comment + 2, "*/");
    if (end == cursor->text.length)
        return diag_fail(cursor->ctx, DIAG_SYNTAX, asm_place(cursor),
                         "this comment has no end; was the input cut short?");
    cursor->line += lbi_text_count_lines(slice_range(cursor->text, cursor->at, end));
    move_to(cursor, end + 2);
    return true;
}

size_t lbi_asm_labels_length(struct slice word)
{
    size_t length = slice_starts(word, "#") ? 0 : slice_find(word, 0, '"');

    while (length > 0 && word.data[length - 1] != ':')
        length--;
    return length;
}

void lbi_asm_skip_past(struct asm_cursor *cursor, struct slice part)
{
    move_to(cursor, (size_t)(part.data - cursor->text.data) + part.length);
}

/* llvm-mc ends a line at a bare CR too, so what follows one would be misread. */
static bool check_line_ends(const struct asm_cursor *cursor)
{
    const struct slice text = cursor->text;

    for (size_t at = slice_find(text, 0, '\r'); at < text.length;) {
        const struct slice so_far = slice_range(text, 0, slice_find(text, at, '\n'));
        if (lbi_text_trim_start(slice_from(so_far, at)).length > 0)
            return diag_fail(cursor->ctx, DIAG_SYNTAX,
                             at_line(cursor->file, lbi_text_count_lines(so_far) + 1, 1),
                             "a line ends with a bare CR; convert the line ends to LF or CRLF");
        at = slice_find(text, so_far.length, '\r');
    }
    return true;
}

bool lbi_asm_open(struct asm_cursor *cursor, struct lb_ctx *ctx, struct lb_location file,
                  struct slice text)
{
    *cursor = (struct asm_cursor){.ctx = ctx, .file = file, .text = text, .line = 1};
    move_to(cursor, text.length - lbi_text_without_mark(text).length);
    return check_line_ends(cursor);
}
