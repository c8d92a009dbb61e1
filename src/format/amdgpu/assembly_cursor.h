/* Steps through assembly statement by statement, past comments, strings and labels.
 *
 * A statement is a line, but another can start after a label or a block comment, so the position
 * may be in the middle of one. ';' and "//" start a comment anywhere outside quotes, and '#' does
 * at the start of a statement. Nothing is evaluated: macros are not expanded, both arms of a
 * condition are read, and includes are not followed. */
#ifndef LB_FORMAT_AMDGPU_ASSEMBLY_CURSOR_H
#define LB_FORMAT_AMDGPU_ASSEMBLY_CURSOR_H

#include "base/buf.h"

struct asm_cursor {
    struct lb_ctx *ctx;
    struct lb_location file;
    struct slice text;
    size_t at; /* the start of the current line, or the end of a comment or label on it */
    size_t line_end;
    uint64_t line;
};

bool lbi_asm_open(struct asm_cursor *cursor, struct lb_ctx *ctx, struct lb_location file,
                  struct slice text);
void lbi_asm_next_line(struct asm_cursor *cursor);
/* Moves past the rest of the line, or else past a block comment that starts on it. */
bool lbi_asm_skip_statement(struct asm_cursor *cursor);
/* The length of the labels that a statement's first `word` starts with, or 0. */
size_t lbi_asm_labels_length(struct slice word);
/* Moves past `part`, which lies in the rest of the line. */
void lbi_asm_skip_past(struct asm_cursor *cursor, struct slice part);
/* Splits off the line's first word; *rest is what follows it. */
struct slice lbi_asm_first_word(struct slice line, struct slice *rest);

static inline bool asm_at_end(const struct asm_cursor *cursor)
{
    return cursor->at == cursor->text.length;
}

static inline struct slice asm_rest_of_line(const struct asm_cursor *cursor)
{
    return slice_range(cursor->text, cursor->at, cursor->line_end);
}

static inline struct lb_location asm_place(const struct asm_cursor *cursor)
{
    return at_line(cursor->file, cursor->line, 1);
}

static inline bool asm_starts_comment(struct slice text)
{
    return slice_starts(text, ";") || slice_starts(text, "//");
}

/* The offset of the quote that closes the string at `at`, or the length of `line`. */
static inline size_t asm_string_end(struct slice line, size_t at)
{
    for (at++; at < line.length && line.data[at] != '"'; at++)
        if (line.data[at] == '\\')
            at++;
    return (size_t)smaller(at, line.length);
}

#endif
