/* The public calls for a program that has a kernel's name, from a profiler, and not the kernel. */
#include <stdio.h>

#include "base/limit.h"
#include "base/text.h"
#include "base/typo.h"
#include "model/printed.h"
#include "model/requests.h"
#include "model/symbol.h"
#include "rules/glob.h"
#include "rules/match.h"
#include "rules/pasted.h"

enum lb_name_kind lb_name_classify(const char *text)
{
    const struct slice name = slice_of(text ? text : "");

    if (strpbrk((const char *)name.data, ":<("))
        return LB_NAME_DEMANGLED;
    return lbi_symbol_is_mangled(name) || slice_starts(name, "__nv_static_") ? LB_NAME_MANGLED
                                                                             : LB_NAME_PLAIN;
}

/* A demangler prints more than a bare word, so that can only be a C kernel's symbol. */
static bool set_symbol_or_printed(struct names *names, const char *name)
{
    if (lb_name_classify(name) == LB_NAME_DEMANGLED)
        return lbi_names_set_printed(names, slice_of(name));
    const struct slice symbol = lbi_printed_split(slice_of(name)).name;
    return lbi_names_set(names, symbol.length > 0 ? symbol : slice_of(name));
}

enum lb_status lb_rules_find(struct lb_rules *rules, const char *name, const char *arch,
                             lb_rule_fn *on_rule, void *user)
{
    if (!name || !on_rule || !lbi_rules_start_call(rules))
        return LB_ERR_USAGE;
    struct names names = lbi_names_new(rules->ctx);
    struct buf found = buf_new(rules->ctx);

    if (set_symbol_or_printed(&names, name))
        lbi_index_find(&rules->index, &names, &found);
    for (size_t i = 0; i < BUF_COUNT(found, size_t); i++) {
        const size_t number = BUF_ITEMS(found, size_t)[i];
        const struct rule *rule = rules_at(rules, number);
        if (lbi_rule_matches(rule, &names, arch))
            on_rule(user, number, &rule->place);
    }
    lbi_buf_free(&found);
    lbi_names_free(&names);
    return rules->ctx->status;
}

static const struct rule *rule_if_any(const struct lb_rules *rules, size_t number)
{
    return rules && number < BUF_COUNT(rules->list, struct rule) ? rules_at(rules, number) : NULL;
}

enum lb_status lb_rules_launch(const struct lb_rules *rules, size_t number, size_t index,
                               struct lb_launch *launch)
{
    const struct rule *rule = rule_if_any(rules, number);

    if (!rule || index >= rule->launches.count)
        return LB_ERR_USAGE;
    return lbi_launch_write(launch, rule_launch_at(rules, rule, index));
}

enum lb_status lb_rules_request(const struct lb_rules *rules, size_t number, enum lb_key key,
                                struct lb_request *request)
{
    const struct rule *rule = rule_if_any(rules, number);

    for (size_t i = 0; rule && i < rule->settings.count; i++) {
        const struct setting *asked = &settings_in(&rules->settings, rule->settings)[i];
        if (asked->key == key)
            return lbi_request_write(request, asked, rule->if_unset);
    }
    return LB_ERR_USAGE;
}

enum stars { ESCAPE_STARS, KEEP_STARS };

static void append_escaped(struct slice name, enum stars stars, struct buf *out)
{
    for (size_t at = 0; at < name.length; at++) {
        const uint8_t c = name.data[at];
        const bool is_special = c == '?' || c == '\\' || (c == '*' && stars == ESCAPE_STARS);
        if (is_special || lbi_look_alike_at(slice_from(name, at)))
            lbi_buf_append_text(out, "\\");
        lbi_buf_append(out, &c, 1);
    }
}

/* The symbol, with wildcards for the path. */
static void append_masked_symbol(const struct names *names, struct buf *out)
{
    struct buf masked = buf_new(out->ctx);

    lbi_symbol_append_masked(buf_slice(&names->symbol), &masked);
    append_escaped(buf_slice(&masked), KEEP_STARS, out);
    lbi_buf_free(&masked);
}

/* Cuts a pattern to the limit, between two characters and outside any escape. */
static void end_with_star(struct buf *pattern)
{
    size_t end = 0;

    for (size_t at = 0; at < LIMIT_NAME; at++) {
        if (!is_utf8_tail(pattern->data[at]))
            end = at;
        if (pattern->data[at] == '\\')
            at++;
    }
    pattern->length = end;
    lbi_buf_append_text(pattern, "*");
}

/* For a name that is too long to be a pattern. A short symbol can stand for such a name. */
static void write_shorter(struct names *names, struct buf *out)
{
    out->length = 0;
    if (names->is_printed)
        append_escaped(lbi_names_get(names, NAME_PORTABLE), ESCAPE_STARS, out);
    else
        append_masked_symbol(names, out);
    if (out->length > LIMIT_NAME)
        end_with_star(out);
}

/* A pattern that no rule would take is only a "no" here, so its error gets a context of its own. */
static bool selects(struct buf *pattern, struct names *names)
{
    struct lb_ctx trial = {0};
    struct lb_rules *rules = lb_rules_new(&trial);
    const bool is_selected = rules && lb_rules_select(rules, lbi_buf_string(pattern)) == LB_OK &&
                             lbi_rules_select(rules, names);

    lb_rules_free(rules);
    if (!rules || trial.status == LB_ERR_MEMORY)
        return lbi_diag_no_memory(pattern->ctx);
    return is_selected;
}

/* `out` is empty. */
static void write_pattern(struct names *names, bool with_parameters, struct buf *out)
{
    const struct slice portable = lbi_names_get(names, NAME_PORTABLE);

    if (names->is_printed && lbi_pasted_may_mislead_llvm(buf_slice(&names->full)))
        with_parameters = false;
    if (names->unreadable)
        append_masked_symbol(names, out);
    else if (portable.length == 0)
        append_escaped(buf_slice(&names->symbol), ESCAPE_STARS, out);
    else if (with_parameters)
        append_escaped(lbi_names_get(names, NAME_SIGNATURE), ESCAPE_STARS, out);
    else
        append_escaped(portable, ESCAPE_STARS, out);
    if (out->length > LIMIT_NAME)
        write_shorter(names, out);
    if (!ctx_can_go_on(out->ctx) || selects(out, names))
        return;
    /* A trace may hold any text, and what no demangler would print can be read in two ways. */
    out->length = 0;
    append_escaped(buf_slice(&names->symbol), ESCAPE_STARS, out);
    if (out->length > LIMIT_NAME)
        end_with_star(out);
}

size_t lb_pattern_from_name(const char *name, int with_parameters, char *out, size_t capacity)
{
    struct lb_ctx ctx = {0};
    struct names names = lbi_names_new(&ctx);
    struct buf pattern = buf_new(&ctx);

    if (name && lbi_names_set_printed(&names, slice_of(name)))
        write_pattern(&names, with_parameters != 0, &pattern);
    if (ctx.status != LB_OK)
        pattern.length = 0;
    if (out)
        (void)snprintf(out, capacity, "%s", lbi_buf_string(&pattern));
    const size_t length = pattern.length;
    lbi_buf_free(&pattern);
    lbi_names_free(&names);
    return length;
}

/* A demangler gives parameters to all but a SYCL kernel, which is named after a type, and one in
 * Rust, which has no overloads. */
static bool is_whole(const char *text, enum lb_name_kind kind, const char *pattern)
{
    const char *close = strrchr(text, ')');

    if (kind == LB_NAME_PLAIN)
        return !lb_symbol_depends_on_checkout(text);
    if (kind == LB_NAME_MANGLED || (close && !strpbrk(close, ":>")))
        return true;
    /* The pattern lacks the words before a SYCL name, and the hash behind a Rust name. */
    return strstr(text, TYPE_NAME_PREFIX) || (strstr(text, "::h") && !strstr(pattern, "::h"));
}

/* Appends the pattern and then the text that it stands for, each with a NUL. */
static void append_forms(struct names *names, bool with_parameters, struct buf *block)
{
    struct buf form = buf_new(block->ctx);

    write_pattern(names, with_parameters, &form);
    lbi_buf_append(block, lbi_buf_string(&form), form.length + 1);
    lbi_glob_remove_backslashes(&form);
    lbi_buf_append(block, lbi_buf_string(&form), form.length + 1);
    lbi_buf_free(&form);
}

struct lb_name *lb_name_read(const char *text)
{
    struct lb_ctx ctx = {0};
    struct names names = lbi_names_new(&ctx);
    struct buf block = buf_new(&ctx);

    if (text && lbi_names_set_printed(&names, slice_of(text))) {
        lbi_buf_append_zeros(&block, sizeof(struct lb_name));
        append_forms(&names, false, &block);
        append_forms(&names, true, &block);
    }
    lbi_names_free(&names);
    if (!text || ctx.status != LB_OK) {
        lbi_buf_free(&block);
        return NULL;
    }
    struct lb_name *name = BUF_ITEMS(block, struct lb_name);
    name->kind = lb_name_classify(text);
    name->name_pattern = (const char *)(name + 1);
    name->name = strchr(name->name_pattern, '\0') + 1;
    name->pattern = strchr(name->name, '\0') + 1;
    name->signature = strchr(name->pattern, '\0') + 1;
    name->is_whole = is_whole(text, name->kind, name->pattern);
    return name;
}
