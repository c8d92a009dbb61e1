#include "base/typo.h"

#include <stdio.h>

#include "base/text.h"

static const struct look_alike look_alikes[] = {
    {u8"\u00A0", "a no-break space (U+00A0)", "type a plain space, or delete it"},
    {u8"\u00AB", "a typographic quote (U+00AB)", "type a straight quote"},
    {u8"\u00AD", "a soft hyphen (U+00AD)", "delete it"},
    {u8"\u00BB", "a typographic quote (U+00BB)", "type a straight quote"},
    {u8"\u00D7", "a multiplication sign (U+00D7)", "type the letter x"},
    {u8"\u2002", "an en space (U+2002)", "type a plain space, or delete it"},
    {u8"\u2003", "an em space (U+2003)", "type a plain space, or delete it"},
    {u8"\u2007", "a figure space (U+2007)", "type a plain space, or delete it"},
    {u8"\u2009", "a thin space (U+2009)", "type a plain space, or delete it"},
    {u8"\u200B", "a zero-width space (U+200B)", "delete it"},
    {u8"\u200C", "a zero-width non-joiner (U+200C)", "delete it"},
    {u8"\u200D", "a zero-width joiner (U+200D)", "delete it"},
    {u8"\u200E", "a left-to-right mark (U+200E)", "delete it"},
    {u8"\u200F", "a right-to-left mark (U+200F)", "delete it"},
    {u8"\u2010", "a typographic hyphen (U+2010)", "type a plain hyphen"},
    {u8"\u2011", "a no-break hyphen (U+2011)", "type a plain hyphen"},
    {u8"\u2013", "an en dash (U+2013)", "type a plain hyphen"},
    {u8"\u2014", "an em dash (U+2014)", "type a plain hyphen"},
    {u8"\u2018", "a typographic quote (U+2018)", "type a straight quote"},
    {u8"\u2019", "a typographic quote (U+2019)", "type a straight quote"},
    {u8"\u201A", "a typographic quote (U+201A)", "type a straight quote"},
    {u8"\u201C", "a typographic quote (U+201C)", "type a straight quote"},
    {u8"\u201D", "a typographic quote (U+201D)", "type a straight quote"},
    {u8"\u201E", "a typographic quote (U+201E)", "type a straight quote"},
    {u8"\u2026", "an ellipsis (U+2026)", "type * for what was left out"},
    {u8"\u202F", "a narrow no-break space (U+202F)", "type a plain space, or delete it"},
    {u8"\u2060", "a word joiner (U+2060)", "delete it"},
    {u8"\u2212", "a minus sign (U+2212)", "type a plain hyphen"},
    {u8"\u3000", "an ideographic space (U+3000)", "type a plain space, or delete it"},
    {u8"\uFEFF", "a zero-width no-break space (U+FEFF)", "delete it"},
};

const struct look_alike *lbi_look_alike_at(struct slice text)
{
    static const struct look_alike full_width = {"", "a full-width character (U+FF01 to U+FF5F)",
                                                 "type the plain one"};

    if (slice_at(text, 0) < 0x80)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(look_alikes); i++)
        if (slice_starts(text, look_alikes[i].bytes))
            return &look_alikes[i];
    if (!is_utf8_tail(slice_at(text, 2)))
        return NULL;
    if (slice_starts(text, "\xEF\xBC") ||
        (slice_starts(text, "\xEF\xBD") && slice_at(text, 2) < 0xA0))
        return &full_width;
    return NULL;
}

const struct look_alike *lbi_look_alike_in(struct slice text)
{
    for (size_t at = 0; at < text.length; at++) {
        const struct look_alike *found = lbi_look_alike_at(slice_from(text, at));
        if (found)
            return found;
        if (text.data[at] == '\\')
            at++;
    }
    return NULL;
}

static size_t skip_digits(struct slice text, size_t at)
{
    while (is_digit(slice_at(text, at)))
        at++;
    return at;
}

/* `text` follows the first digits of a number. */
static bool starts_with_group(struct slice text, bool is_list)
{
    static const char *const separators[] = {",", ".", " ", "'", "_", u8"\u00A0", u8"\u202F"};

    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        if (!slice_starts(text, separators[i]))
            continue;
        const struct slice group = slice_from(text, strlen(separators[i]));
        const bool may_part_values = is_list && (text.data[0] == ',' || text.data[0] == ' ');
        return skip_digits(group, 0) == 3 && (!may_part_values || group.data[0] == '0');
    }
    return false;
}

bool lbi_has_digit_groups(struct slice text, bool is_list)
{
    for (size_t start = 0; start < text.length; start++) {
        if (!is_digit(text.data[start]))
            continue;
        const size_t end = skip_digits(text, start);
        const bool may_lead = text.data[start] != '0' && end - start <= 3;
        if (may_lead && starts_with_group(slice_from(text, end), is_list))
            return true;
        start = end;
    }
    return false;
}

enum { LONGEST_WORD = 48, SHORTEST_START = 4 };

static struct slice lowered(struct slice word, uint8_t room[LONGEST_WORD])
{
    const size_t length = (size_t)smaller(word.length, LONGEST_WORD);

    for (size_t i = 0; i < length; i++)
        room[i] = to_lower(word.data[i]);
    return slice_make(room, length);
}

bool lbi_is_spelling_of(struct slice typed, struct slice name)
{
    if (typed.length != name.length)
        return false;
    for (size_t i = 0; i < name.length; i++)
        if ((typed.data[i] == '-' ? '_' : typed.data[i]) != name.data[i])
            return false;
    return true;
}

/* Whether `typed` could be a slip for `name`, or one of them the start of the other. One slip in
 * three characters is allowed, and two neighbours that changed places count as two. */
static bool is_near(struct slice typed, struct slice name, size_t distance)
{
    const size_t shorter = (size_t)smaller(typed.length, name.length);

    if (shorter >= SHORTEST_START && memcmp(typed.data, name.data, shorter) == 0)
        return true;
    return distance <= (typed.length + 2) / 3;
}

const char *lbi_nearest(struct slice typed, const char *const *names, size_t count)
{
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    uint8_t typed_room[LONGEST_WORD];
    uint8_t name_room[LONGEST_WORD];

    typed = lowered(typed, typed_room);
    for (size_t i = 0; i < count; i++) {
        const struct slice name = lowered(slice_of(names[i]), name_room);
        const size_t distance = lbi_text_distance(typed, name);
        if (distance < least && is_near(typed, name, distance)) {
            least = distance;
            nearest = names[i];
        }
    }
    return nearest;
}

struct suggestion lbi_suggest(struct slice typed, const char *const *names, size_t count)
{
    const char *nearest = lbi_nearest(typed, names, count);
    struct suggestion suggestion = {""};

    if (nearest)
        (void)snprintf(suggestion.text, sizeof suggestion.text, "; did you mean '%s'?", nearest);
    return suggestion;
}
