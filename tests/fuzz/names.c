/* The target for names: demangling, respelling, and patterns that are made or pasted. Each line of
 * the input is a symbol, or a name as a profiler prints it. */
#include <stdlib.h>

#include "base/limit.h"
#include "base/text.h"
#include "fuzz/targets.h"
#include "model/demangle.h"
#include "model/printed.h"

static bool selects(struct lb_ctx *ctx, const char *pattern, const char *name)
{
    struct lb_rules *rules = lb_rules_new(ctx);

    if (!rules)
        abort();
    const bool is_accepted = lb_rules_select(rules, pattern) == LB_OK;
    const bool is_selected = is_accepted && lb_rules_selects(rules, name);
    lb_rules_free(rules);
    return is_selected;
}

/* This holds for any text, since kernel-launches writes such a pattern for whatever a trace has. */
static const char *check_made_pattern(struct lb_ctx *ctx, const char *name, bool with_parameters)
{
    static char pattern[LIMIT_NAME + 1];
    const size_t length = lb_pattern_from_name(name, with_parameters, pattern, sizeof pattern);

    if (length == 0 || length != strlen(pattern))
        return "a name gives no pattern, or one that is too long for a rule";
    if (!selects(ctx, pattern, name))
        return "the pattern that is made from a name does not select it";
    return NULL;
}

static bool respells_to_itself(struct lb_ctx *ctx, struct slice text)
{
    struct buf once = buf_new(ctx);
    struct buf twice = buf_new(ctx);

    lbi_printed_respell(text, &once);
    lbi_printed_respell(buf_slice(&once), &twice);
    const bool is_same = slice_equal(buf_slice(&once), buf_slice(&twice));
    lbi_buf_free(&once);
    lbi_buf_free(&twice);
    return is_same;
}

static const char *check_printed(struct lb_ctx *ctx, const char *symbol, struct buf *signature)
{
    struct buf pasted = buf_new(ctx);
    const char *broken = NULL;

    lbi_buf_printf(&pasted, "void %s", lbi_buf_string(signature));
    if (!respells_to_itself(ctx, buf_slice(signature)))
        broken = "respelling a name a second time changes it";
    else if (!selects(ctx, lbi_buf_string(signature), symbol))
        broken = "a kernel's signature does not select it";
    else if (!selects(ctx, lbi_buf_string(&pasted), symbol))
        broken = "a kernel's signature with a return type does not select it";
    else if (!selects(ctx, symbol, symbol))
        broken = "a kernel's symbol does not select it";
    lbi_buf_free(&pasted);
    return broken;
}

static bool is_cxx_symbol(struct slice name)
{
    for (size_t i = 0; i < name.length; i++)
        if (!is_word_character(name.data[i]))
            return false;
    return slice_starts(name, "_Z");
}

/* A kernel is a function, and no operator. "operator new(int)" would read as a return type. A
 * demangler prints "(void)" only for a void parameter beside an empty pack, which C++ forbids. */
static bool could_be_kernel(struct slice signature)
{
    return slice_ends(signature, ")") && !slice_ends(signature, "operator()") &&
           !lbi_text_contains(signature, "operator ") && !slice_starts(signature, "operator->") &&
           !slice_starts(signature, "operator>") && !slice_ends(signature, "(void)");
}

static const char *check_symbol(struct lb_ctx *ctx, const char *symbol)
{
    struct buf signature = buf_new(ctx);
    const char *broken = NULL;
    const bool was_read = lbi_demangle(slice_of(symbol), DEMANGLE_SIGNATURE, &signature);
    if (was_read && could_be_kernel(buf_slice(&signature)) && signature.length < LIMIT_NAME / 2)
        broken = check_printed(ctx, symbol, &signature);
    lbi_buf_free(&signature);
    return broken;
}

static const char *check_name(struct lb_ctx *ctx, const char *name)
{
    if (lbi_text_trim(slice_of(name)).length == 0)
        return NULL;
    const char *broken = check_made_pattern(ctx, name, false);
    if (!broken)
        broken = check_made_pattern(ctx, name, true);
    if (!broken && is_cxx_symbol(slice_of(name)))
        broken = check_symbol(ctx, name);
    return broken;
}

const char *fuzz_names(struct slice input)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    const char *broken = NULL;
    struct slice line;

    while (!broken && lbi_text_next_item(&input, '\n', &line)) {
        char *name = strndup((const char *)line.data, line.length);
        if (!ctx || !name)
            abort();
        broken = check_name(ctx, name);
        free(name);
    }
    lb_ctx_free(ctx);
    return broken;
}
