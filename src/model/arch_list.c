/* Commas, semicolons and blanks part the names of a list, and case does not count.
 *
 *   as typed              from                                clean
 *   90, 90a, 90a-real     CMAKE_CUDA_ARCHITECTURES            sm_90, sm_90a
 *   90-virtual            the same                            compute_90
 *   8.6, 9.0a, 8.6+PTX    TORCH_CUDA_ARCH_LIST, nvidia-smi    sm_86, sm_90a
 *   sm90, SM_9*           prose                               sm_90, sm_9*
 *   gfx90A:xnack-         prose, GPU_TARGETS                  gfx90a:xnack-
 *
 * A name that could match no target gets a warning, and a list of only such names is an error, as
 * it would switch its rule off. That is judged by its form and not by our tables, which lack the
 * GPUs of the future. */
#include "model/arch_list.h"

#include <stdio.h>

#include "base/limit.h"
#include "base/text.h"
#include "base/typo.h"

enum { HIGHEST_BARE_SM = 199 };

static bool is_separator(uint8_t c)
{
    return c == ',' || c == ';' || is_space(c);
}

static bool is_wildcard(uint8_t c)
{
    return c == '*' || c == '?';
}

static size_t find_wildcard(struct slice name)
{
    return (size_t)smaller(slice_find(name, 0, '*'), slice_find(name, 0, '?'));
}

/* Where the name at `at` ends. Blanks around the colon before a feature do not end it. */
static size_t find_name_end(struct slice text, size_t at)
{
    while (at < text.length && !is_separator(text.data[at])) {
        const size_t next = lbi_text_skip_blanks(text, at + 1);
        const bool joins = text.data[at] == ':' || slice_at(text, next) == ':';
        at = joins ? next : at + 1;
    }
    return at;
}

/* How many of the first characters are among `allowed`. */
static size_t span(struct slice text, const char *allowed)
{
    size_t count = 0;

    while (count < text.length && text.data[count] != 0 && strchr(allowed, text.data[count]))
        count++;
    return count;
}

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"

/* "90a". An x is someone's wildcard. Without "sm_", 942 or 900 is no NVIDIA GPU. */
static bool is_sm_number(struct slice number, bool had_prefix)
{
    const size_t digits = span(number, DIGITS);
    const struct slice suffix = slice_from(number, digits);
    uint64_t sm = 0;

    if (digits < 2 || digits > 4 || number.data[0] == '0')
        return false;
    if (suffix.length > 1 || span(suffix, LETTERS) < suffix.length || slice_is(suffix, "x"))
        return false;
    lbi_text_digits(slice_range(number, 0, digits), 10, &sm);
    return had_prefix || sm <= HIGHEST_BARE_SM;
}

static bool clean_nvidia(struct slice name, enum arch_list_kind kind, struct arch_name *clean)
{
    char joined[LONGEST_ARCH];
    bool is_virtual = slice_take_prefix(&name, "compute");
    const bool had_prefix = is_virtual || slice_take_prefix(&name, "sm");

    if (had_prefix && span(name, "_-") > 0)
        name = slice_from(name, 1);
    if (slice_take_suffix(&name, "-virtual"))
        is_virtual = true;
    slice_take_suffix(&name, "-real");
    slice_take_suffix(&name, "+ptx");

    const size_t major = span(name, DIGITS);
    const struct slice minor = slice_from(name, major + 1);
    if (major > 0 && slice_at(name, major) == '.' && span(minor, DIGITS "*?") == 1) {
        (void)snprintf(joined, sizeof joined, "%.*s%.*s", (int)major, (const char *)name.data,
                       SLICE_ARGS(minor));
        name = slice_of(joined);
    }
    if (find_wildcard(name) == name.length) {
        if (!is_sm_number(name, had_prefix))
            return false;
    } else if (kind != ARCHES_TO_MATCH || span(name, DIGITS "af*?") < name.length) {
        return false;
    }
    (void)snprintf(clean->text, sizeof clean->text, "%s_%.*s",
                   is_virtual && kind != ARCHES_TO_MATCH ? "compute" : "sm", SLICE_ARGS(name));
    return true;
}

/* What follows "gfx": "90a", "1100" or "10-3-generic". */
static bool is_gfx_number(struct slice number)
{
    if (slice_take_suffix(&number, "-generic"))
        return number.length > 0 && span(number, DIGITS "-") == number.length;
    return number.length >= 3 && span(number, DIGITS) + 1 >= number.length &&
           span(number, DIGITS "abcdef") == number.length;
}

/* ":sramecc+:xnack-", or as code object v3 writes them, "+xnack+sram-ecc". */
static bool are_features(struct slice features)
{
    struct slice feature;

    if (slice_starts(features, "+"))
        return span(features, LETTERS "+-") == features.length;
    if (features.length == 0)
        return true;
    for (struct slice rest = slice_from(features, 1); lbi_text_next_item(&rest, ':', &feature);) {
        const struct slice sign = slice_from(feature, span(feature, LETTERS));
        if (feature.length < 2 || !(slice_is(sign, "+") || slice_is(sign, "-")))
            return false;
    }
    return true;
}

static bool clean_amd(struct slice name, struct arch_name *clean)
{
    const size_t end = (size_t)smaller(slice_find(name, 0, ':'), slice_find(name, 0, '+'));
    const struct slice processor = slice_range(name, 0, end);
    const struct slice features = slice_from(name, end);

    if (!is_gfx_number(slice_from(processor, strlen("gfx"))) || !are_features(features))
        return false;
    /* A target has its features in the order of the alphabet. */
    const size_t moved = slice_starts(features, ":xnack") ? slice_find(features, 1, ':') : 0;
    (void)snprintf(clean->text, sizeof clean->text, "%.*s%.*s%.*s", SLICE_ARGS(processor),
                   SLICE_ARGS(slice_from(features, moved)),
                   SLICE_ARGS(slice_range(features, 0, moved)));
    return true;
}

/* A glob that reaches its wildcard within "sm_" or "compute_", or anywhere in a "gfx" name. */
static bool is_glob_to_keep(struct slice name)
{
    const struct slice start = slice_range(name, 0, find_wildcard(name));

    if (start.length == name.length || span(name, DIGITS LETTERS "_:+-*?") < name.length)
        return false;
    if (slice_starts(start, "gfx"))
        return is_digit(name.data[3]) || is_wildcard(name.data[3]);
    const char *text = (const char *)start.data;
    return strncmp(text, "gfx", start.length) == 0 ||
           (start.length < strlen("sm_") && strncmp(text, "sm_", start.length) == 0) ||
           (start.length < strlen("compute") && strncmp(text, "compute", start.length) == 0);
}

static bool clean_name(struct slice typed, enum arch_list_kind kind, struct arch_name *clean)
{
    char lower[LONGEST_ARCH] = "";
    size_t length = 0;

    if (typed.length >= sizeof lower)
        return false;
    for (size_t i = 0; i < typed.length; i++)
        if (!is_blank(typed.data[i]))
            lower[length++] = (char)to_lower(typed.data[i]);
    const struct slice name = slice_make(lower, length);
    if (kind == ARCHES_TO_MATCH && is_glob_to_keep(name)) {
        memcpy(clean->text, lower, sizeof lower);
        return true;
    }
    if (kind != ARCHES_FOR_PTXAS && slice_starts(name, "gfx"))
        return clean_amd(name, clean);
    return clean_nvidia(name, kind, clean);
}

bool lbi_arch_clean(struct slice typed, struct arch_name *clean)
{
    if (to_lower(slice_at(typed, 0)) == 'g')
        typed = slice_head(typed,
                           (size_t)smaller(slice_find(typed, 0, ':'), slice_find(typed, 0, '+')));
    return clean_name(typed, ARCHES_OF_GPUS, clean);
}

static void end_with_look_alike(struct lb_ctx *ctx, struct lb_location at, struct slice typed)
{
    const struct look_alike *stray = lbi_look_alike_in(typed);

    if (stray)
        lbi_diag_note(ctx, at, "it holds %s; %s", stray->name, stray->cure);
    lbi_diag_end(ctx);
}

static bool fail_on_name(struct lb_ctx *ctx, struct lb_location at, struct slice typed,
                         enum arch_list_kind kind)
{
    if (kind != ARCHES_TO_MATCH)
        lbi_diag_begin(ctx, AS_FATAL, DIAG_INVALID_VALUE, at,
                       "invalid architecture '%.*s': expected a name such as sm_90%s",
                       SLICE_ARGS(typed), kind == ARCHES_OF_GPUS ? " or gfx90a" : "");
    else
        lbi_diag_begin(ctx, AS_FATAL, DIAG_INVALID_VALUE, at,
                       "invalid arch '%.*s': it can match no target; expected a name or a glob, "
                       "such as sm_90, gfx90a or \"sm_10?\"",
                       SLICE_ARGS(typed));
    end_with_look_alike(ctx, at, typed);
    return false;
}

static void warn_of_name(struct lb_ctx *ctx, struct lb_location at, struct slice typed)
{
    lbi_diag_begin(
        ctx, AS_WARNING, DIAG_UNKNOWN_ARCH, at,
        "arch '%.*s' can match no target, so the rule is only for the others; expected a "
        "name or a glob, such as sm_90, gfx90a or \"gfx9*\"",
        SLICE_ARGS(typed));
    end_with_look_alike(ctx, at, typed);
}

static bool list_has(struct slice list, const char *name)
{
    struct slice item;

    while (lbi_text_next_item(&list, ',', &item))
        if (slice_is(item, name))
            return true;
    return false;
}

static bool has_live_name(struct slice text, enum arch_list_kind kind)
{
    for (size_t start = 0; start < text.length; start++) {
        const struct slice typed = slice_range(text, start, find_name_end(text, start));
        struct arch_name clean;

        if (typed.length > 0 && clean_name(typed, kind, &clean))
            return true;
        start += typed.length;
    }
    return false;
}

bool lbi_arch_list_read(struct lb_location at, struct slice text, enum arch_list_kind kind,
                        struct buf *out)
{
    if (text.length > LIMIT_NAME)
        return diag_fail(out->ctx, DIAG_LIMIT, at,
                         "the list of architectures is longer than the limit of 64 KiB");
    const bool takes_dead_names = kind == ARCHES_TO_MATCH && has_live_name(text, kind);
    for (size_t start = 0; start < text.length; start++) {
        const struct slice typed = slice_range(text, start, find_name_end(text, start));
        struct arch_name clean;

        if (typed.length == 0)
            continue;
        const bool is_live = clean_name(typed, kind, &clean);
        if (!is_live && !takes_dead_names)
            return fail_on_name(out->ctx, at, typed, kind);
        if (!is_live)
            warn_of_name(out->ctx, at, typed);
        else if (!list_has(buf_slice(out), clean.text))
            lbi_buf_printf(out, "%s%s", out->length > 0 ? "," : "", clean.text);
        start += typed.length;
    }
    if (out->length == 0)
        return fail_on_name(out->ctx, at, text, kind);
    return ctx_can_go_on(out->ctx);
}
