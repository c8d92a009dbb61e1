#include "rules/pattern.h"

#include "base/limit.h"
#include "base/text.h"
#include "base/typo.h"
#include "model/printed.h"
#include "rules/glob.h"
#include "rules/pasted.h"

/* ---- Compiling ---- */

static void append_without_blanks(struct slice text, struct buf *out)
{
    if (!lbi_buf_reserve(out, text.length))
        return;
    for (size_t i = 0; i < text.length; i++)
        if (!is_blank(text.data[i]))
            out->data[out->length++] = text.data[i];
}

/* Moves the text to the arena, and leaves the buffer empty. */
static struct slice keep(struct arena *arena, struct buf *text)
{
    const char *copy = lbi_arena_copy(arena, buf_slice(text));
    const size_t length = text->length;

    text->length = 0;
    return copy ? slice_make(copy, length) : slice_of("");
}

/* A pointer's star stands behind a type, within brackets. */
static bool has_true_wildcard(struct slice name)
{
    size_t depth = 0;
    size_t at = 0;

    for (size_t star = lbi_glob_find_wildcard(name, 0); star < name.length;
         star = lbi_glob_find_wildcard(name, star + 1)) {
        for (; at < star; at++) {
            if (name.data[at] == '<' || name.data[at] == '(')
                depth++;
            else if (depth > 0 && (name.data[at] == '>' || name.data[at] == ')'))
                depth--;
        }
        const struct slice before = lbi_text_trim(slice_range(name, 0, star));
        if (name.data[star] == '?' || depth == 0 || slice_ends(before, "<") ||
            slice_ends(before, ",") || slice_ends(before, "::"))
            return true;
    }
    return false;
}

/* What looks like another return type is a part of the glob, as in "app::k<*unsigned int*". */
static bool can_precede_glob(struct slice return_type)
{
    return return_type.length == 0 || slice_ends(return_type, "void");
}

/* `name` and `scratch` are empty buffers. */
static void read_pasted(struct arena *arena, struct pattern *pattern, struct buf *name,
                        struct buf *scratch)
{
    const struct slice text = slice_of(pattern->text);
    const struct printed parts = lbi_printed_split(text);
    const enum spelled_by spelled_by = lbi_printed_respell(parts.name, name);
    const bool is_glob = has_true_wildcard(buf_slice(name));
    bool adds_matches = parts.name.length < text.length || spelled_by == SPELLED_BY_OTHERS;

    if (name->length == 0 || (is_glob && !can_precede_glob(parts.return_type)))
        return;
    if (is_glob) {
        append_without_blanks(buf_slice(name), scratch);
    } else {
        lbi_glob_remove_backslashes(name);
        lbi_printed_append_key(buf_slice(name), scratch);
        /* Demanglers also differ over parentheses, addresses and empty packs. */
        if (strpbrk(pattern->text, "(&") || strstr(pattern->text, ", >") ||
            strstr(pattern->text, ", ,") || strstr(pattern->text, "<,"))
            adds_matches = true;
    }
    if (!adds_matches)
        return;
    pattern->pasted = (struct pasted_name){.name = keep(arena, name),
                                           .key = keep(arena, scratch),
                                           .has_parameters = parts.has_parameters,
                                           .is_foreign = spelled_by == SPELLED_BY_OTHERS,
                                           .is_glob = is_glob};
    lbi_printed_respell(parts.parameters, scratch);
    lbi_glob_remove_backslashes(scratch);
    pattern->pasted.parameters = keep(arena, scratch);
}

static bool check_text(struct lb_ctx *ctx, struct lb_location at, struct slice text)
{
    if (text.length == 0)
        return diag_fail(ctx, DIAG_INVALID_VALUE, at,
                         "the kernel pattern is empty; \"*\" matches every kernel");
    if (text.length > LIMIT_NAME)
        return diag_fail(ctx, DIAG_LIMIT, at,
                         "the kernel pattern is longer than the limit of 64 KiB");
    const struct look_alike *stray = lbi_look_alike_in(text);
    if (stray)
        return diag_fail(ctx, DIAG_INVALID_VALUE, at, "the kernel pattern '%.*s' holds %s; %s",
                         SLICE_ARGS(text), stray->name, stray->cure);
    return true;
}

bool lbi_pattern_compile(struct arena *arena, struct lb_location at, struct slice text,
                         struct pattern *pattern)
{
    struct buf name = buf_new(arena->ctx);
    struct buf scratch = buf_new(arena->ctx);

    text = lbi_text_trim(text);
    if (!check_text(arena->ctx, at, text))
        return false;
    *pattern = (struct pattern){.text = lbi_arena_copy(arena, text)};
    if (!pattern->text)
        return false;
    append_without_blanks(text, &scratch);
    pattern->exact = lbi_glob_find_wildcard(buf_slice(&scratch), 0) == scratch.length;
    if (pattern->exact)
        lbi_glob_remove_backslashes(&scratch);
    pattern->compact = keep(arena, &scratch);
    read_pasted(arena, pattern, &name, &scratch);
    lbi_buf_free(&name);
    lbi_buf_free(&scratch);
    return ctx_can_go_on(arena->ctx);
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
    append_without_blanks(symbol, &compact);
    *pattern = (struct pattern){.text = lbi_arena_copy(arena, symbol),
                                .compact = keep(arena, &compact),
                                .exact = true,
                                .is_symbol = true};
    lbi_buf_free(&compact);
    return ctx_can_go_on(arena->ctx);
}

/* ---- Matching ---- */

/* A C++ name may start as a symbol does, as "_ZeroKernel" and "_ZN::k" do. In a symbol, a small
 * letter after "_Z" would be an operator, which no kernel is. */
bool lbi_pattern_needs_names(const struct pattern *pattern)
{
    const struct slice name = pattern_name(pattern);
    const uint8_t next = slice_at(name, strlen("_Z"));

    if (pattern->is_symbol)
        return false;
    return !slice_starts(name, "_Z") || (next >= 'a' && next <= 'z') ||
           strpbrk(pattern->text, ":<(") != NULL;
}

static bool is_equal_but_for_blanks(struct slice compact, struct slice text)
{
    size_t at = lbi_text_skip_blanks(text, 0);

    for (size_t i = 0; i < compact.length; i++) {
        if (at == text.length || text.data[at] != compact.data[i])
            return false;
        at = lbi_text_skip_blanks(text, at + 1);
    }
    return at == text.length;
}

/* Holds `wanted` against the symbol, and against each form of the name that it may mean. */
static bool matches_some_form(const struct pattern *pattern, struct slice wanted,
                              bool (*matches)(struct slice wanted, struct slice name),
                              struct names *names)
{
    if (matches(wanted, buf_slice(&names->symbol)))
        return true;
    if (lbi_names_are_plain(names) || !lbi_pattern_needs_names(pattern))
        return false;
    lbi_names_demangle(names);
    if (matches(wanted, buf_slice(&names->full)))
        return true;
    if (!has_template_arguments(wanted) && matches(wanted, lbi_names_get(names, NAME_BARE)))
        return true;
    const struct slice untagged = lbi_names_get(names, NAME_UNTAGGED);
    return untagged.length < names->full.length && matches(wanted, untagged);
}

static bool matches_pasted_name(const struct pattern *pattern, struct names *names)
{
    const struct pasted_name *pasted = &pattern->pasted;

    if (pasted->is_glob)
        return matches_some_form(pattern, pasted->key, lbi_glob_matches, names);
    /* A demangler that prints the parameters also prints the template arguments. */
    if (pasted->has_parameters)
        return lbi_pasted_is_same_name(pasted->name, lbi_names_get(names, NAME_RESPELLED));
    if (matches_some_form(pattern, pasted->name, lbi_pasted_is_same_name, names))
        return true;
    return lbi_pattern_needs_names(pattern) &&
           lbi_pasted_is_same_name(pasted->name, lbi_names_get(names, NAME_RESPELLED));
}

static bool matches_pasted_parameters(const struct pasted_name *pasted, struct names *names)
{
    const struct slice known = lbi_names_get(names, NAME_PARAMETERS);
    struct buf respelled = buf_new(names->full.ctx);

    /* No demangler gives a C kernel parameters, so those that were pasted are an overload's. */
    if (known.length == 0)
        return !lbi_names_are_plain(names);
    lbi_printed_respell(slice_range(known, 1, known.length - 1), &respelled);
    const struct overload kernel = {.name = lbi_names_get(names, NAME_RESPELLED),
                                    .parameters = buf_slice(&respelled)};
    const bool are_same = lbi_pasted_are_same_parameters(pasted->parameters, kernel,
                                                         pasted->is_foreign || names->is_printed);
    lbi_buf_free(&respelled);
    return are_same;
}

static bool matches_as_pasted(const struct pattern *pattern, struct names *names)
{
    return pattern->pasted.name.data && matches_pasted_name(pattern, names) &&
           (!pattern->pasted.has_parameters || matches_pasted_parameters(&pattern->pasted, names));
}

bool lbi_pattern_matches(const struct pattern *pattern, struct names *names)
{
    if (pattern->is_symbol)
        return !names->is_printed && slice_is(buf_slice(&names->symbol), pattern->text);
    if (matches_some_form(pattern, pattern->compact,
                          pattern->exact ? is_equal_but_for_blanks : lbi_glob_matches, names))
        return true;
    return matches_as_pasted(pattern, names);
}

bool lbi_pattern_names(const struct pattern *pattern, struct names *names)
{
    if (pattern->pasted.is_glob)
        return false;
    if (pattern->exact)
        return lbi_pattern_matches(pattern, names);
    /* Its stars are pointers only in the second reading. */
    return matches_as_pasted(pattern, names);
}

/* Whether `glob` could match a longer name that starts with `leading`. */
static bool reaches_past(struct slice glob, struct slice leading)
{
    size_t g = 0;

    for (size_t t = 0; t < leading.length; t++) {
        if (is_blank(leading.data[t]))
            continue;
        if (slice_at(glob, g) == '*')
            return true;
        if (slice_at(glob, g) != '?' && slice_at(glob, g) != leading.data[t])
            return false;
        g++;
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
    return start < end && lbi_text_contains(symbol, word);
}

static bool may_match_whole_name(struct slice glob, struct slice leading, struct slice symbol)
{
    const struct slice stem = slice_range(glob, 0, slice_find(glob, 0, '<'));

    if (has_template_arguments(glob) && lbi_glob_matches(stem, leading))
        return true;
    return reaches_past(glob, leading) && holds_last_identifier(symbol, glob);
}

bool lbi_pattern_needs_unreadable_part(const struct pattern *pattern, struct names *names)
{
    const struct slice symbol = buf_slice(&names->symbol);

    if (!names->unreadable || pattern->is_symbol)
        return false;
    if (!may_match_whole_name(pattern->compact, lbi_names_get(names, NAME_BARE), symbol) &&
        !may_match_whole_name(pattern_name(pattern), lbi_names_get(names, NAME_KEY), symbol))
        return false;
    return !lbi_pattern_matches(pattern, names);
}
