/* Takes a printed name apart. respell.c has the differences between the demanglers. */
#include "model/printed.h"

#include "base/text.h"

/* ---- Splitting ---- */

/* Cuts `before`, at least `least` digits, and `after` from the end. */
static void cut_number(struct slice *text, const char *before, size_t least, const char *after)
{
    struct slice rest = *text;
    size_t count = 0;

    if (!slice_take_suffix(&rest, after))
        return;
    for (; rest.length > 0 && is_lower_hex_digit(rest.data[rest.length - 1]); count++)
        rest.length--;
    if (count >= least && slice_take_suffix(&rest, before))
        *text = rest;
}

/* A symbol's suffixes, such as ".intern.HASH" and ".kd", as demanglers print them. */
static bool take_clone(struct slice *text, const char *opening, const char *closing)
{
    struct slice rest = *text;

    if (!slice_take_suffix(&rest, closing))
        return false;
    size_t start = rest.length;
    while (start > 0 && (is_word_character(rest.data[start - 1]) || rest.data[start - 1] == '.'))
        start--;
    if (slice_at(rest, start) != '.' || !is_word_character(slice_at(rest, start + 1)))
        return false;
    rest.length = start;
    if (!slice_take_suffix(&rest, opening))
        return false;
    *text = rest;
    return true;
}

static struct slice without_decoration(struct slice text)
{
    text = lbi_text_trim(text);
    /* ptxas -v puts a symbol in quotes. */
    if (text.length > 2 && slice_starts(text, "'") && slice_ends(text, "'"))
        text = slice_range(text, 1, text.length - 1);
    while (take_clone(&text, " [clone ", "]") || take_clone(&text, " (", ")"))
        continue;
    /* AMD's profilers name the kernel's descriptor. */
    slice_take_suffix(&text, ".kd");
    /* nvprof numbers each launch, and Rust's older scheme ends in a hash. */
    cut_number(&text, " [", 1, "]");
    cut_number(&text, "::h", 16, "");
    return lbi_text_trim(text);
}

/* The '(' for the ')' at `close`, or the length if there is none. */
static size_t find_open(struct slice text, size_t close)
{
    size_t depth = 0;

    for (size_t at = close + 1; at-- > 0;) {
        if (text.data[at] == ')')
            depth++;
        else if (text.data[at] == '(')
            depth--;
        if (depth == 0)
            return at;
    }
    return text.length;
}

/* Whether the blank at `at` belongs to a name, as in "app :: k <1>" or "f() const::g". */
static bool is_blank_within_name(struct slice text, size_t at)
{
    const struct slice before = lbi_text_trim(slice_range(text, 0, at));
    const struct slice after = slice_from(text, at + 1);

    if (slice_starts(after, ANONYMOUS_NAMESPACE) || slice_starts(after, "<unnamed>::"))
        return slice_ends(before, "::");
    return slice_ends(before, "::") || slice_starts(after, "::") || slice_starts(after, "<") ||
           slice_starts(after, "(") || slice_starts(after, "const::");
}

/* Searches from the right, since the '<' and '>' of a return type need not balance. */
static size_t find_name_start(struct slice text)
{
    size_t depth = 0;

    for (size_t at = text.length; at-- > 0;) {
        const uint8_t c = text.data[at];
        if (c == ')') {
            at = find_open(text, at);
            if (at == text.length)
                return 0;
        } else if (c == '>' || c == ']' || c == '}') {
            depth++;
        } else if (depth > 0 && (c == '<' || c == '[' || c == '{')) {
            depth--;
        } else if (depth == 0 && is_blank(c)) {
            if (!is_blank_within_name(text, at))
                return at + 1;
            while (at > 0 && is_blank(text.data[at - 1]))
                at--;
        }
    }
    return 0;
}

/* A kernel returns void, under that name or one that a template works out. Other words before a
 * blank belong to the name, or to a pattern such as "*unsigned int*". */
static bool can_be_return_type(struct slice type)
{
    return slice_is(type, "void") || slice_is(type, "__global__ void") || slice_is(type, "auto") ||
           slice_starts(type, "decltype") || lbi_text_contains(type, "::");
}

struct printed lbi_printed_split(struct slice text)
{
    text = without_decoration(text);
    struct printed parts = {.return_type = slice_of(""), .name = text, .parameters = slice_of("")};

    if (slice_starts(text, TYPE_NAME_PREFIX)) {
        parts.name = lbi_text_trim(slice_from(text, strlen(TYPE_NAME_PREFIX)));
        return parts;
    }
    const size_t open = slice_ends(text, ")") ? find_open(text, text.length - 1) : text.length;
    /* After a quote they are the parameters of a 'lambda'. */
    if (open > 0 && open < text.length && text.data[open - 1] != '\'') {
        parts.has_parameters = true;
        parts.parameters = slice_range(text, open + 1, text.length - 1);
        text = lbi_text_trim(slice_range(text, 0, open));
    }
    const size_t start = find_name_start(text);
    const struct slice before = lbi_text_trim(slice_range(text, 0, start));
    parts.name = text;
    if (can_be_return_type(before)) {
        parts.return_type = before;
        parts.name = lbi_text_trim(slice_from(text, start));
    }
    return parts;
}

/* ---- Keys ---- */

/* The length of `opening`, word characters and `closing` at `at`, or 0. */
static size_t enclosed_length(struct slice text, size_t at, const char *opening,
                              const char *closing)
{
    if (slice_at(text, at) != (uint8_t)opening[0] || !slice_starts(slice_from(text, at), opening))
        return 0;
    size_t end = at + strlen(opening);
    while (is_word_character(slice_at(text, end)))
        end++;
    return slice_starts(slice_from(text, end), closing) ? end + strlen(closing) - at : 0;
}

size_t lbi_printed_tag_length(struct slice text, size_t at)
{
    return enclosed_length(text, at, "[abi:", "]");
}

size_t lbi_printed_internal_length(struct slice text, size_t at)
{
    if (at > 0 && is_word_character(slice_at(text, at - 1)))
        return 0;
    return enclosed_length(text, at, "_INTERNAL_", "::");
}

size_t lbi_printed_find_close(struct slice text, size_t open)
{
    size_t depth = 0;

    for (size_t at = open; at < text.length; at++) {
        if (text.data[at] == '(')
            depth++;
        else if (text.data[at] == ')')
            depth--;
        if (depth == 0)
            return at;
    }
    return text.length;
}

void lbi_printed_append_key(struct slice name, struct buf *out)
{
    if (!lbi_buf_reserve(out, name.length))
        return;
    for (size_t at = 0; at < name.length; at++) {
        const size_t skipped =
            lbi_printed_tag_length(name, at) + lbi_printed_internal_length(name, at);
        if (skipped > 0)
            at += skipped - 1;
        else if (name.data[at] == '(')
            at = lbi_printed_find_close(name, at);
        else if (!is_blank(name.data[at]))
            out->data[out->length++] = name.data[at];
    }
}
