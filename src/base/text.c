#include "base/text.h"

struct slice lbi_text_trim_start(struct slice text)
{
    while (text.length && is_space(text.data[0]))
        text = slice_from(text, 1);
    return text;
}

struct slice lbi_text_trim(struct slice text)
{
    text = lbi_text_trim_start(text);
    while (text.length && is_space(text.data[text.length - 1]))
        text.length--;
    return text;
}

struct slice lbi_text_without_mark(struct slice text)
{
    return slice_starts(text, BYTE_ORDER_MARK) ? slice_from(text, strlen(BYTE_ORDER_MARK)) : text;
}

size_t lbi_text_skip_blanks(struct slice text, size_t at)
{
    while (is_blank(slice_at(text, at)))
        at++;
    return at;
}

size_t lbi_text_skip_zeros(struct slice bytes, size_t at)
{
    while (at < bytes.length && bytes.data[at] == 0)
        at++;
    return at;
}

size_t lbi_text_search(struct slice text, size_t start, const char *needle)
{
    const struct slice wanted = slice_of(needle);
    size_t at = wanted.length > 0 ? slice_find(text, start, wanted.data[0]) : text.length;

    /* The last byte rules out most places, with no call. */
    while (at < text.length &&
           (slice_at(text, at + wanted.length - 1) != wanted.data[wanted.length - 1] ||
            !slice_equal(slice_range(text, at, at + wanted.length), wanted)))
        at = slice_find(text, at + 1, wanted.data[0]);
    return at;
}

bool lbi_text_contains(struct slice text, const char *needle)
{
    return lbi_text_search(text, 0, needle) < text.length;
}

struct slice lbi_text_after(struct slice text, const char *needle)
{
    return slice_from(text, lbi_text_search(text, 0, needle) + strlen(needle));
}

uint64_t lbi_text_count_lines(struct slice text)
{
    uint64_t lines = 0;
    for (size_t at = slice_find(text, 0, '\n'); at < text.length;
         at = slice_find(text, at + 1, '\n'))
        lines++;
    return lines;
}

bool lbi_text_starts_line(struct slice text, size_t at, size_t *line_start)
{
    while (at > 0 && is_blank(text.data[at - 1]))
        at--;
    *line_start = at;
    return at == 0 || text.data[at - 1] == '\n';
}

const char *lbi_text_line_end(struct slice text, size_t line_start)
{
    return line_start >= 2 && text.data[line_start - 2] == '\r' ? "\r\n" : "\n";
}

bool lbi_text_next_item(struct slice *rest, uint8_t separator, struct slice *item)
{
    if (!rest->data)
        return false;
    const size_t end = slice_find(*rest, 0, separator);
    *item = lbi_text_trim(slice_range(*rest, 0, end));
    *rest = end < rest->length ? slice_from(*rest, end + 1) : slice_make(NULL, 0);
    return true;
}

bool lbi_text_digits(struct slice text, unsigned base, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < text.length; i++) {
        const uint8_t c = text.data[i];
        unsigned digit = base;
        if (is_digit(c))
            digit = c - (unsigned)'0';
        else if (is_letter(c))
            digit = (c | 32U) - 'a' + 10;
        if (digit >= base)
            return false;
        *value = *value > (UINT64_MAX - digit) / base ? UINT64_MAX : *value * base + digit;
    }
    return text.length > 0;
}

uint64_t lbi_text_leading_number(struct slice text)
{
    uint64_t value = 0;
    size_t end = 0;

    while (is_digit(slice_at(text, end)))
        end++;
    return lbi_text_digits(slice_head(text, end), 10, &value) ? value : 0;
}

bool lbi_text_integer(struct slice text, uint64_t *value)
{
    if (text.length < 2 || text.data[0] != '0')
        return lbi_text_digits(text, 10, value);
    if ((text.data[1] | 32) == 'x')
        return lbi_text_digits(slice_from(text, 2), 16, value);
    if ((text.data[1] | 32) == 'b')
        return lbi_text_digits(slice_from(text, 2), 2, value);
    return lbi_text_digits(text, 8, value);
}

/* Levenshtein's table, one row at a time: after step i, row[j] is the distance between the first
 * i + 1 bytes of `a` and the first j of `b`. */
size_t lbi_text_distance_up_to(struct slice a, struct slice b, size_t limit)
{
    enum { COMPARED = 128 };
    size_t row[COMPARED + 1];
    size_t shared = 0;

    while (shared < a.length && shared < b.length && a.data[shared] == b.data[shared])
        shared++;
    a = slice_from(a, shared);
    b = slice_from(b, shared);
    const size_t width = (size_t)smaller(b.length, COMPARED);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; i < smaller(a.length, COMPARED); i++) {
        size_t diagonal = row[0]++;
        size_t least = row[0];
        for (size_t j = 1; j <= width; j++) {
            const size_t replaced = a.data[i] == b.data[j - 1] ? diagonal : diagonal + 1;
            diagonal = row[j];
            row[j] = (size_t)smaller(replaced, smaller(row[j], row[j - 1]) + 1);
            least = (size_t)smaller(least, row[j]);
        }
        if (least >= limit)
            return limit;
    }
    return (size_t)smaller(row[width], limit);
}

size_t lbi_text_distance(struct slice a, struct slice b)
{
    return lbi_text_distance_up_to(a, b, SIZE_MAX);
}
