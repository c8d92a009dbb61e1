#include "programs/launches/number.h"

#include <strings.h>

#include "base/text.h"

enum { MOST_EXPONENT = 400, GROUP_DIGITS = 3 };

/* The length of the mark at `at` that can only stand between groups of digits, or 0. */
static size_t group_mark_length(struct slice text, size_t at)
{
    /* The blank, the apostrophe, U+00A0, U+202F and U+2019. */
    static const char *const marks[] = {" ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x99"};

    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (slice_starts(slice_from(text, at), marks[i]))
            return strlen(marks[i]);
    return 0;
}

static bool is_point_or_comma(uint8_t c)
{
    return c == '.' || c == ',';
}

/* Where the decimal mark stands, or the length if there is none. */
static size_t find_decimal_mark(struct slice text, enum quantity quantity)
{
    size_t after = text.length;

    while (after > 0 && is_digit(text.data[after - 1]))
        after--;
    if (after == 0 || !is_point_or_comma(text.data[after - 1]))
        return text.length;

    const size_t mark = after - 1;
    if (slice_find(text, 0, text.data[mark]) < mark)
        return text.length;
    const bool may_group = text.length - after == GROUP_DIGITS && mark >= 1 &&
                           mark <= GROUP_DIGITS && text.data[0] != '0';
    return may_group && quantity == INDIVISIBLE ? text.length : mark;
}

static bool append_digit(struct number *number, uint8_t digit)
{
    const uint64_t value = (uint64_t)(digit - '0');

    if (number->digits > (UINT64_MAX - value) / 10)
        return false;
    number->digits = number->digits * 10 + value;
    return true;
}

/* The last group has three digits. Those before it have three or, in India, two. */
static bool parse_whole_part(struct slice text, struct number *number)
{
    size_t group = 0;
    bool is_grouped = false;

    for (size_t at = 0; at < text.length;) {
        if (is_digit(text.data[at])) {
            if (!append_digit(number, text.data[at]))
                return false;
            group++;
            at++;
            continue;
        }
        const size_t mark = is_point_or_comma(text.data[at]) ? 1 : group_mark_length(text, at);
        const size_t least = is_grouped ? 2 : 1;
        if (mark == 0 || group < least || group > GROUP_DIGITS)
            return false;
        is_grouped = true;
        group = 0;
        at += mark;
    }
    return !is_grouped || group == GROUP_DIGITS;
}

static bool parse_exponent(struct slice text, struct number *number)
{
    const bool is_negative = slice_starts(text, "-");
    uint64_t size = 0;

    if (is_negative || slice_starts(text, "+"))
        text = slice_from(text, 1);
    if (!lbi_text_digits(text, 10, &size) || size > MOST_EXPONENT)
        return false;
    number->exponent += is_negative ? -(int)size : (int)size;
    return true;
}

/* Nearly all numbers are this simple, and so short that they cannot overflow. */
static bool parse_bare_digits(struct slice text, uint64_t *digits)
{
    enum { SAFE_DIGITS = 19 };
    uint64_t value = 0;

    if (text.length > SAFE_DIGITS)
        return false;
    for (size_t at = 0; at < text.length; at++) {
        if (!is_digit(text.data[at]))
            return false;
        value = value * 10 + (uint64_t)(text.data[at] - '0');
    }
    *digits = value;
    return true;
}

bool number_parse(struct slice text, enum quantity quantity, struct number *number)
{
    *number = (struct number){0};
    if (text.length == 0 || text.length > LONGEST_NUMBER)
        return false;
    if (parse_bare_digits(text, &number->digits))
        return true;

    const size_t end = smaller(slice_find(text, 0, 'e'), slice_find(text, 0, 'E'));
    const struct slice mantissa = slice_range(text, 0, end);
    const size_t mark = find_decimal_mark(mantissa, end < text.length ? DIVISIBLE : quantity);
    if (mark == 0 && mantissa.length < 2)
        return false;
    if (!parse_whole_part(slice_range(mantissa, 0, mark), number))
        return false;
    /* Decimals beyond 19 digits are far below a nanosecond. */
    for (size_t at = mark + 1; at < end; at++) {
        if (!append_digit(number, text.data[at]))
            break;
        number->exponent--;
    }
    if (end == text.length)
        return true;
    return parse_exponent(slice_from(text, end + 1), number);
}

static bool multiply(uint64_t *value, uint64_t factor)
{
    if (*value > UINT64_MAX / factor)
        return false;
    *value *= factor;
    return true;
}

bool number_scale(struct number number, uint64_t unit, uint64_t *value)
{
    uint64_t last_dropped = 0;

    for (; unit % 10 == 0; unit /= 10)
        number.exponent++;
    if (!multiply(&number.digits, unit))
        return false;
    for (; number.exponent > 0; number.exponent--)
        if (!multiply(&number.digits, 10))
            return false;
    for (; number.exponent < 0; number.exponent++) {
        last_dropped = number.digits % 10;
        number.digits /= 10;
    }
    *value = last_dropped >= 5 ? number.digits + 1 : number.digits;
    return true;
}

bool number_to_whole(struct number number, uint64_t *value)
{
    for (; number.exponent < 0; number.exponent++) {
        if (number.digits % 10 != 0)
            return false;
        number.digits /= 10;
    }
    if (number.exponent > 0)
        return number_scale(number, 1, value);
    *value = number.digits;
    return true;
}

bool is_same_word(struct slice text, const char *word)
{
    return text.length == strlen(word) &&
           strncasecmp((const char *)text.data, word, text.length) == 0;
}

struct unit {
    const char *name;
    uint64_t size;
};

static uint64_t size_of_unit(struct slice name, const struct unit *units, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_same_word(name, units[i].name))
            return units[i].size;
    return 0;
}

uint64_t unit_in_ns(struct slice unit)
{
    static const struct unit units[] = {
        {"ns", 1},           {"nsec", 1},           {"nsecond", 1},       {"us", 1000},
        {"usec", 1000},      {"usecond", 1000},     {"\xC2\xB5s", 1000},  {"\xCE\xBCs", 1000},
        {"ms", 1000000},     {"msec", 1000000},     {"msecond", 1000000}, {"s", 1000000000},
        {"sec", 1000000000}, {"second", 1000000000}};

    return size_of_unit(unit, units, COUNT_OF(units));
}

uint64_t unit_in_bytes(struct slice unit)
{
    static const struct unit units[] = {{"B", 1},           {"byte", 1},      {"KB", 1000},
                                        {"Kbyte", 1000},    {"KiB", 1 << 10}, {"MB", 1000000},
                                        {"Mbyte", 1000000}, {"MiB", 1 << 20}};

    slice_take_suffix(&unit, "/block");
    return size_of_unit(unit, units, COUNT_OF(units));
}

/* Of the sizes that round to `bytes`, the one that the highest power of two divides. That is
 * mostly the true one. But a kernel that takes all there is asks for the GPU's limit less its
 * static memory, and to round that up would make a launch that ran look impossible. So a large size
 * that is not round in itself becomes the least that it can be. */
uint64_t roundest_size_near(uint64_t bytes, uint64_t step)
{
    enum { LARGE = 64 << 10, ROUND = 4 << 10 };
    const uint64_t least = bytes - smaller(bytes, step / 2);

    for (uint64_t power = 1024; power > 1; power /= 2) {
        const uint64_t rounded = round_up(least, power);
        if (rounded >= least && rounded - least <= step / 2 * 2)
            return rounded > LARGE && rounded % ROUND != 0 ? least : rounded;
    }
    return bytes;
}
