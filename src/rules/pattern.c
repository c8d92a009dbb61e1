#include "rules/pattern.h"

#include "base/limit.h"
#include "base/text.h"
#include "base/typo.h"

static size_t next_character(struct slice text, size_t at)
{
    do
        at++;
    while (is_utf8_tail(slice_at(text, at)));
    return at;
}

/* Only the last star is ever retried, so many stars cost no more than one. */
bool lbi_glob_matches(struct slice glob, struct slice text)
{
    size_t g = 0;
    size_t after_star = 0;
    size_t retry = 0;

    for (size_t t = lbi_text_skip_blanks(text, 0); t < text.length;
         t = lbi_text_skip_blanks(text, t)) {
        const uint8_t wanted = slice_at(glob, g);
        const size_t escaped = wanted == '\\' && g + 1 < glob.length;
        if (wanted == '*') {
            after_star = ++g;
            retry = t;
            if (g == glob.length)
                return true;
        } else if (wanted == '?') {
            g++;
            t = next_character(text, t);
        } else if (g < glob.length && glob.data[g + escaped] == text.data[t]) {
            g += 1 + escaped;
            t++;
        } else if (after_star > 0) {
            g = after_star;
            t = retry = next_character(text, retry);
        } else {
            return false;
        }
    }
    while (slice_at(glob, g) == '*')
        g++;
    return g == glob.length;
}

bool lbi_name_compact(struct slice name, struct buf *out)
{
    out->length = 0;
    if (!lbi_buf_reserve(out, name.length))
        return false;
    for (size_t i = 0; i < name.length; i++)
        if (!is_blank(name.data[i]))
            out->data[out->length++] = name.data[i];
    return true;
}

static bool has_wildcard(struct slice glob)
{
    for (size_t i = 0; i < glob.length; i += glob.data[i] == '\\' ? 2 : 1)
        if (glob.data[i] == '*' || glob.data[i] == '?')
            return true;
    return false;
}

static void remove_backslashes(struct buf *text)
{
    size_t length = 0;
    for (size_t i = 0; i < text->length; i++) {
        i += text->data[i] == '\\' && i + 1 < text->length;
        text->data[length++] = text->data[i];
    }
    text->length = length;
}

bool lbi_pattern_compile(struct arena *arena, struct lb_location at, struct slice text,
                         struct pattern *pattern)
{
    struct buf compact = buf_new(arena->ctx);

    text = lbi_text_trim(text);
    if (text.length == 0)
        return diag_fail(arena->ctx, DIAG_INVALID_VALUE, at,
                         "the kernel pattern is empty; \"*\" matches every kernel");
    if (text.length > LIMIT_NAME)
        return diag_fail(arena->ctx, DIAG_LIMIT, at,
                         "the kernel pattern is longer than the limit of 64 KiB");
    const struct look_alike *stray = lbi_look_alike_in(text);
    if (stray)
        return diag_fail(arena->ctx, DIAG_INVALID_VALUE, at,
                         "the kernel pattern '%.*s' holds %s; %s", SLICE_ARGS(text), stray->name,
                         stray->cure);
    if (!lbi_name_compact(text, &compact))
        return false;
    pattern->is_symbol = false;
    pattern->exact = !has_wildcard(buf_slice(&compact));
    pattern->has_arguments = slice_find(text, 0, '<') < text.length;
    if (pattern->exact)
        remove_backslashes(&compact);
    pattern->text = lbi_arena_copy(arena, text);
    pattern->compact = slice_make(lbi_arena_copy(arena, buf_slice(&compact)), compact.length);
    lbi_buf_free(&compact);
    return pattern->text && pattern->compact.data;
}

bool lbi_pattern_for_symbol(struct arena *arena, struct lb_location at, struct slice symbol,
                            struct pattern *pattern)
{
    struct buf compact = buf_new(arena->ctx);

    if (symbol.length == 0)
        return diag_fail(arena->ctx, DIAG_INVALID_VALUE, at, "the symbol is empty");
    if (symbol.length > LIMIT_NAME)
        return diag_fail(arena->ctx, DIAG_LIMIT, at,
                         "the symbol is longer than the limit of 64 KiB");
    if (!lbi_name_compact(symbol, &compact))
        return false;
    *pattern = (struct pattern){
        .text = lbi_arena_copy(arena, symbol),
        .compact = slice_make(lbi_arena_copy(arena, buf_slice(&compact)), compact.length),
        .exact = true,
        .is_symbol = true};
    lbi_buf_free(&compact);
    return pattern->text && pattern->compact.data;
}

bool lbi_pattern_needs_names(const struct pattern *pattern)
{
    return !pattern->is_symbol && !slice_starts(pattern->compact, "_Z");
}

static bool matches_text(const struct pattern *pattern, struct slice text)
{
    size_t at = 0;

    if (!pattern->exact)
        return lbi_glob_matches(pattern->compact, text);
    for (size_t i = 0; i < pattern->compact.length; i++) {
        at = lbi_text_skip_blanks(text, at);
        if (at == text.length || text.data[at++] != pattern->compact.data[i])
            return false;
    }
    return lbi_text_skip_blanks(text, at) == text.length;
}

bool lbi_pattern_matches(const struct pattern *pattern, struct names *names)
{
    if (pattern->is_symbol)
        return slice_is(buf_slice(&names->symbol), pattern->text);
    if (matches_text(pattern, buf_slice(&names->symbol)))
        return true;
    if (!lbi_symbol_is_mangled(buf_slice(&names->symbol)) || !lbi_pattern_needs_names(pattern))
        return false;
    lbi_names_demangle(names);
    return matches_text(pattern, buf_slice(&names->full)) ||
           (!pattern->has_arguments && matches_text(pattern, lbi_names_bare(names)));
}

/* Whether `glob` could match a longer name that starts with `leading`. */
static bool reaches_past(struct slice glob, struct slice leading)
{
    size_t g = 0;

    for (size_t t = 0; (t = lbi_text_skip_blanks(leading, t)) < leading.length; t++, g++) {
        if (slice_at(glob, g) == '*')
            return true;
        if (slice_at(glob, g) != '?' && slice_at(glob, g) != leading.data[t])
            return false;
    }
    return slice_at(glob, g) == '*' || slice_at(glob, g) == ':';
}

/* A symbol spells out the identifiers of its name, so a pattern with another one cannot match. */
static bool holds_last_identifier(struct slice symbol, struct slice glob)
{
    char word[64];
    size_t end = glob.length;

    while (end > 0 && !is_letter(glob.data[end - 1]))
        end--;
    size_t start = end;
    while (start > 0 && end - start < sizeof word - 1 && is_letter(glob.data[start - 1]))
        start--;
    memcpy(word, glob.data + start, end - start);
    word[end - start] = '\0';
    return start < end && lbi_text_search(symbol, 0, word) < symbol.length;
}

bool lbi_pattern_needs_unreadable_part(const struct pattern *pattern, struct names *names)
{
    const struct slice glob = pattern->compact;

    if (!names->unreadable || pattern->is_symbol)
        return false;
    const struct slice leading = lbi_names_bare(names);
    const struct slice stem = slice_range(glob, 0, slice_find(glob, 0, '<'));
    const bool may_match =
        (pattern->has_arguments && lbi_glob_matches(stem, leading)) ||
        (reaches_past(glob, leading) && holds_last_identifier(buf_slice(&names->symbol), glob));
    return may_match && !lbi_pattern_matches(pattern, names);
}
