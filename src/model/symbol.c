#include "model/symbol.h"

#include "base/text.h"
#include "model/printed.h"

struct slice lbi_symbol_without_prefix(struct slice symbol)
{
    static const char prefix[] = "__nv_static_";
    uint64_t length = 0;

    if (!slice_starts(symbol, prefix))
        return symbol;
    const size_t digits_end = slice_find(symbol, strlen(prefix), '_');
    if (!lbi_text_digits(slice_range(symbol, strlen(prefix), digits_end), 10, &length) ||
        length > symbol.length)
        return symbol;
    const size_t separator = digits_end + 1 + (size_t)length;
    if (slice_at(symbol, separator) != '_' || separator + 1 == symbol.length)
        return symbol;
    return slice_from(symbol, separator + 1);
}

struct slice lbi_symbol_without_suffix(struct slice symbol)
{
    /* PTX allows no dot in a name. */
    static const char *const markers[] = {".intern.",   ".static.",   ".anon.",
                                          "__intern__", "__static__", "__anon__"};
    size_t end = symbol.length;

    while (end > 0 && is_lower_hex_digit(symbol.data[end - 1]))
        end--;
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (end > strlen(markers[i]) && slice_ends(slice_range(symbol, 0, end), markers[i]))
            return slice_range(symbol, 0, end - strlen(markers[i]));
    return symbol;
}

bool lbi_symbol_is_mangled(struct slice symbol)
{
    return slice_starts(symbol, "_Z") || slice_starts(symbol, "_R");
}

/* Reads a length and that many bytes at *at, and moves past them. */
static bool take_identifier(struct slice symbol, size_t *at, struct slice *identifier)
{
    size_t digits_end = *at;
    uint64_t length = 0;

    while (is_digit(slice_at(symbol, digits_end)))
        digits_end++;
    if (digits_end == *at || !lbi_text_digits(slice_range(symbol, *at, digits_end), 10, &length))
        return false;
    if (!slice_cut(symbol, digits_end, length, identifier))
        return false;
    *at = digits_end + identifier->length;
    return true;
}

void lbi_symbol_append_leading_name(struct slice symbol, struct buf *out)
{
    size_t at = strlen(slice_starts(symbol, "_ZTS") ? "_ZTS" : "_Z");
    const bool is_nested = slice_at(symbol, at) == 'N';
    struct slice part;

    if (!slice_starts(symbol, "_Z"))
        return;
    if (is_nested)
        at++;
    do {
        /* An L marks internal linkage. */
        if (slice_at(symbol, at) == 'L')
            at++;
        if (!take_identifier(symbol, &at, &part))
            return;
        if (out->length > 0)
            lbi_buf_append_text(out, "::");
        if (slice_starts(part, "_GLOBAL__N"))
            part = slice_of(ANONYMOUS_NAMESPACE);
        lbi_buf_append_slice(out, part);
    } while (is_nested);
}

/* The length of the name at `at`, if nvcc has made it up from the path of the source; else 0. */
static size_t made_up_length(struct slice symbol, size_t at)
{
    size_t end = at;
    struct slice part;

    if (take_identifier(symbol, &end, &part) &&
        (slice_starts(part, "_GLOBAL__N__") || slice_starts(part, "_INTERNAL_")))
        return end - at;
    return 0;
}

int lb_symbol_depends_on_checkout(const char *symbol)
{
    const struct slice whole = slice_of(symbol ? symbol : "");

    for (size_t at = 0; at < whole.length; at++)
        if (made_up_length(whole, at) > 0)
            return 1;
    return lbi_symbol_without_suffix(lbi_symbol_without_prefix(whole)).length < whole.length;
}

void lbi_symbol_append_masked(struct slice symbol, struct buf *out)
{
    const struct slice unprefixed = lbi_symbol_without_prefix(symbol);
    const struct slice core = lbi_symbol_without_suffix(unprefixed);

    if (unprefixed.length < symbol.length)
        lbi_buf_append_text(out, "*");
    for (size_t at = 0; at < core.length;) {
        const size_t length = made_up_length(core, at);
        if (length > 0) {
            lbi_buf_append_text(out, "*");
            at += length;
        } else {
            lbi_buf_append(out, &core.data[at++], 1);
        }
    }
    if (core.length < unprefixed.length)
        lbi_buf_append_text(out, "*");
}
