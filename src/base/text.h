/* Small operations on text, independent of the locale. */
#ifndef LB_BASE_TEXT_H
#define LB_BASE_TEXT_H

#include "base/slice.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static inline bool is_digit(uint8_t c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_lower_hex_digit(uint8_t c)
{
    return is_digit(c) || (c >= 'a' && c <= 'f');
}

static inline bool is_letter(uint8_t c)
{
    return (c | 32) >= 'a' && (c | 32) <= 'z';
}

/* What a name may hold in PTX. */
static inline bool is_word_character(uint8_t c)
{
    return is_letter(c) || is_digit(c) || c == '_' || c == '$';
}

static inline bool is_blank(uint8_t c)
{
    return c == ' ' || c == '\t';
}

static inline bool is_space(uint8_t c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool is_utf8_tail(uint8_t c)
{
    return (c & 0xC0) == 0x80;
}

/* LLVM IR that is not text: the magic number of bitcode, or of the wrapper around it. */
static inline bool is_llvm_bitcode(struct slice bytes)
{
    return slice_starts(bytes, "BC\xC0\xDE") || slice_starts(bytes, "\xDE\xC0\x17\x0B");
}

struct slice lbi_text_trim_start(struct slice text);
struct slice lbi_text_trim(struct slice text);
struct slice lbi_text_without_mark(struct slice text);
size_t lbi_text_skip_blanks(struct slice text, size_t at);
size_t lbi_text_skip_zeros(struct slice bytes, size_t at);
/* The first `needle` at or after `start`, or the length if there is none. */
size_t lbi_text_search(struct slice text, size_t start, const char *needle);
bool lbi_text_contains(struct slice text, const char *needle);
/* What follows the first `needle`; empty if there is none. */
struct slice lbi_text_after(struct slice text, const char *needle);
uint64_t lbi_text_count_lines(struct slice text);
/* Whether only blanks precede `at` on its line. Either way, *line_start is where they begin. */
bool lbi_text_starts_line(struct slice text, size_t at, size_t *line_start);
/* "\r\n" or "\n": whichever ends the line before `line_start`. */
const char *lbi_text_line_end(struct slice text, size_t line_start);
/* Takes the text before the next `separator` from *rest. False after the last item. */
bool lbi_text_next_item(struct slice *rest, uint8_t separator, struct slice *item);

/* The whole text as digits in `base`. A value too large saturates at UINT64_MAX. */
bool lbi_text_digits(struct slice text, unsigned base, uint64_t *value);
/* The same, where 0x, 0b or a leading 0 choose the base. */
bool lbi_text_integer(struct slice text, uint64_t *value);
/* The decimal number that the text starts with, or 0. */
uint64_t lbi_text_leading_number(struct slice text);

/* The edit distance between the 128 bytes of each that follow their common start. */
size_t lbi_text_distance(struct slice a, struct slice b);
/* The same, but at most `limit`, which ends the work early. */
size_t lbi_text_distance_up_to(struct slice a, struct slice b, size_t limit);

#endif
