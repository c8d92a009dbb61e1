#include "programs/launches/name_text.h"

#include "base/text.h"

static size_t count_of(struct slice text, uint8_t c)
{
    size_t count = 0;

    for (size_t at = slice_find(text, 0, c); at < text.length; at = slice_find(text, at + 1, c))
        count++;
    return count;
}

/* From the right, since only the kernel's brackets are sure to pair. A slash of its own, from a
 * division or an operator, is always inside them. */
struct slice name_without_range(struct slice name)
{
    int64_t parentheses = 0;
    int64_t angles = 0;

    if (slice_find(name, 0, '/') == name.length)
        return name;
    for (size_t end = name.length; end > 0; end--) {
        const uint8_t c = name.data[end - 1];
        if (c == '/' && parentheses == 0 && angles == 0 && end < name.length)
            return slice_from(name, end);
        parentheses += (c == ')') - (c == '(');
        if (parentheses == 0)
            angles += (c == '>') - (c == '<');
    }
    return name;
}

bool name_may_be_altered(struct slice name)
{
    if (slice_ends(name, "...") || lbi_text_contains(name, "\xE2\x80\xA6"))
        return true;
    /* An operator such as > hides where the kernel's own name starts. */
    return count_of(name, '/') > 0 && count_of(name, '<') != count_of(name, '>');
}

bool name_is_cut(struct slice name)
{
    if (slice_ends(name, "::") || count_of(name, '(') > count_of(name, ')'))
        return true;
    return !slice_ends(name, ")") && count_of(name, '<') > 0 && count_of(name, '>') == 0;
}

static bool starts_argument(struct slice name, size_t at)
{
    const struct slice before = slice_range(name, 0, at);

    return slice_ends(before, "<") || slice_ends(before, ", ");
}

/* It turns "(int)16" into "16", and cuts "<unnamed>::" in two. */
bool name_shows_simplifying(struct slice name)
{
    const size_t unnamed = lbi_text_search(name, 0, "unnamed>::");

    if (unnamed < name.length && !slice_ends(slice_range(name, 0, unnamed), "<"))
        return true;
    for (size_t at = 1; at < name.length; at++)
        if (is_digit(name.data[at]) && starts_argument(name, at))
            return true;
    return false;
}

bool name_shows_no_simplifying(struct slice name)
{
    static const char *const casts[] = {"(int)", "(bool)", "(unsigned int)", "(long)",
                                        "(unsigned long)"};

    for (size_t at = slice_find(name, 0, '('); at < name.length; at = slice_find(name, at + 1, '('))
        for (size_t i = 0; i < COUNT_OF(casts); i++)
            if (starts_argument(name, at) && slice_starts(slice_from(name, at), casts[i]) &&
                is_digit(slice_at(name, at + strlen(casts[i]))))
                return true;
    return slice_starts(name, "<unnamed>::");
}
