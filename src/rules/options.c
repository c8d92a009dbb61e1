/* The public calls that build a request one option at a time. */
#include "base/sized.h"
#include "base/text.h"
#include "rules/rules.h"

void lb_rules_set_flags(struct lb_rules *rules, unsigned flags)
{
    rules->flags = flags;
}

enum lb_status lb_rules_select(struct lb_rules *rules, const char *pattern)
{
    struct pattern compiled;

    ctx_start_call(rules->ctx);
    if (lbi_pattern_compile(&rules->strings, at_nowhere(), slice_of(pattern), &compiled))
        lbi_buf_append(&rules->selections, &compiled, sizeof compiled);
    return lbi_rules_end_call(rules);
}

static bool check_key(struct lb_ctx *ctx, enum lb_key key)
{
    if (!lb_key_name(key))
        return diag_fail(ctx, DIAG_USAGE, at_nowhere(), "there is no key number %d", (int)key);
    return true;
}

/* The order never matters: a value wins over a strip, and two values are an error. */
static bool merge_setting(struct lb_ctx *ctx, struct setting settings[KEY_COUNT],
                          struct setting added)
{
    struct setting *held = &settings[added.key];

    if (held->verb != VERB_SET)
        *held = added;
    else if (added.verb == VERB_SET && !bound_equal(held->value, added.value))
        return diag_fail(ctx, DIAG_USAGE, added.place, "%s is given twice, as %s and as %s",
                         lb_key_name(added.key), BOUND_TEXT(held->value), BOUND_TEXT(added.value));
    return true;
}

static void set_option(struct lb_rules *rules, enum lb_key key, struct bound value)
{
    merge_setting(rules->ctx, rules->options,
                  setting_make(key, value, SOURCE_OPTION, at_nowhere()));
}

static bool merge_public_setting(struct lb_ctx *ctx, struct setting settings[KEY_COUNT],
                                 const struct lb_setting *given, enum source source,
                                 struct lb_location at)
{
    if (!check_key(ctx, given->key))
        return false;
    if (given->strip)
        return merge_setting(ctx, settings, setting_strip(given->key, source, at));

    const struct bound value = lbi_bound_from_values(given->value, 3, false);
    const struct bound padded =
        lbi_bound_from_values(given->value, lb_key_dimensions(given->key), false);
    if (lbi_bound_product(value) == 0 || !bound_equal(value, padded))
        return diag_fail(ctx, DIAG_INVALID_VALUE, at,
                         "invalid %s %s: no value may be 0, and unused ones must be 1",
                         lb_key_name(given->key), BOUND_TEXT(value));
    return merge_setting(ctx, settings, setting_make(given->key, value, source, at));
}

static struct lb_location copy_location(struct lb_rules *rules, const struct lb_location *given)
{
    if (!given || !given->file)
        return at_nowhere();
    struct lb_location copy = *given;
    copy.file = lbi_arena_copy(&rules->strings, slice_of(given->file));
    copy.member = given->member ? lbi_arena_copy(&rules->strings, slice_of(given->member)) : NULL;
    return copy;
}

static bool add_rule(struct lb_rules *rules, const struct lb_rule *given)
{
    struct rule rule = {.place = copy_location(rules, given->location),
                        .if_unset = given->if_unset != 0};
    struct setting settings[KEY_COUNT] = {{0}};

    if (!given->pattern == !given->symbol || (given->setting_count > 0 && !given->settings))
        return diag_fail(rules->ctx, DIAG_USAGE, rule.place,
                         "an lb_rule needs either a pattern or a symbol, and its settings");
    for (size_t i = 0; i < given->setting_count; i++)
        if (!merge_public_setting(rules->ctx, settings, &given->settings[i], SOURCE_RULE,
                                  rule.place))
            return false;
    if (given->pattern &&
        !lbi_pattern_compile(&rules->strings, rule.place, slice_of(given->pattern), &rule.pattern))
        return false;
    if (given->symbol && !lbi_pattern_for_symbol(&rules->strings, rule.place,
                                                 slice_of(given->symbol), &rule.pattern))
        return false;
    if (given->arch && !lbi_rule_set_arches(rules, rule.place, slice_of(given->arch), &rule))
        return false;
    return lbi_rules_add(rules, rule, settings);
}

enum lb_status lb_rules_add(struct lb_rules *rules, const struct lb_rule *rule)
{
    struct lb_rule given;

    ctx_start_call(rules->ctx);
    if (sized_read(&given, sizeof given, rule))
        add_rule(rules, &given);
    else
        diag_report(rules->ctx, AS_FATAL, DIAG_USAGE, at_nowhere(),
                    "the lb_rule is missing, or its size is wrong");
    return lbi_rules_end_call(rules);
}

static enum lb_status add_rule_or_option(struct lb_rules *rules, const char *pattern,
                                         const struct lb_setting *setting)
{
    const struct lb_rule rule = {
        .size = sizeof rule, .pattern = pattern, .settings = setting, .setting_count = 1};

    if (pattern)
        return lb_rules_add(rules, &rule);
    ctx_start_call(rules->ctx);
    merge_public_setting(rules->ctx, rules->options, setting, SOURCE_OPTION, at_nowhere());
    return lbi_rules_end_call(rules);
}

enum lb_status lb_rules_set(struct lb_rules *rules, const char *pattern, enum lb_key key,
                            const uint32_t value[3])
{
    const struct lb_setting setting = {.key = key, .value = {value[0], value[1], value[2]}};
    return add_rule_or_option(rules, pattern, &setting);
}

enum lb_status lb_rules_strip(struct lb_rules *rules, const char *pattern, enum lb_key key)
{
    return add_rule_or_option(rules, pattern, &(struct lb_setting){.key = key, .strip = 1});
}

enum lb_status lb_rules_parse(struct lb_rules *rules, enum lb_key key, const char *text)
{
    struct bound bound;

    ctx_start_call(rules->ctx);
    if (check_key(rules->ctx, key) && lbi_bound_parse(rules->ctx, at_nowhere(), key, slice_of(text),
                                                      (rules->flags & LB_SYCL_ORDER) != 0, &bound))
        set_option(rules, key, bound);
    return lbi_rules_end_call(rules);
}

/* Leaves 0 in a slot that is skipped. */
static bool parse_slot(struct lb_ctx *ctx, const char *text, struct slice item, uint64_t *value)
{
    const bool negative = slice_starts(item, "-");

    if (!lbi_text_digits(slice_from(item, negative ? 1 : 0), 10, value)) {
        lbi_diag_begin(ctx, AS_FATAL, DIAG_INVALID_VALUE, at_nowhere(),
                       "invalid launch bounds '%.200s': expected THREADS[,BLOCKS[,CLUSTER_BLOCKS]]",
                       text);
        if (strchr(text, 'x'))
            lbi_diag_remedy(ctx, REMEDY_BLOCK_SHAPE, "");
        return diag_end_false(ctx);
    }
    if (*value > UINT32_MAX)
        return diag_fail(ctx, DIAG_INVALID_VALUE, at_nowhere(),
                         "launch bound '%.*s' does not fit in 32 bits", SLICE_ARGS(item));
    if (negative && *value > 0) {
        diag_report(ctx, AS_WARNING, DIAG_LAUNCH_BOUNDS, at_nowhere(),
                    "launch bound '%.*s' is negative and is skipped", SLICE_ARGS(item));
        *value = 0;
    }
    return true;
}

enum lb_status lb_rules_parse_launch_bounds(struct lb_rules *rules, const char *text)
{
    static const enum lb_key slots[] = {LB_MAX_THREADS, LB_MIN_BLOCKS, LB_MAX_CLUSTER_BLOCKS};
    uint64_t values[COUNT_OF(slots)] = {0};
    struct slice rest = slice_of(text);
    struct slice item;

    ctx_start_call(rules->ctx);
    for (size_t i = 0; ctx_can_go_on(rules->ctx) && lbi_text_next_item(&rest, ',', &item); i++) {
        if (i == COUNT_OF(slots))
            diag_report(rules->ctx, AS_FATAL, DIAG_INVALID_VALUE, at_nowhere(),
                        "invalid launch bounds '%.200s': there are at most three values", text);
        else if (parse_slot(rules->ctx, text, item, &values[i]) && values[i] > 0)
            set_option(rules, slots[i], bound_count(values[i]));
    }
    if (values[0] > 0 && values[0] < WARP_THREADS && values[1] > 1) {
        lbi_diag_begin(rules->ctx, AS_WARNING, DIAG_LAUNCH_BOUNDS, at_nowhere(),
                       "launch bounds '%.200s' mean at most %" PRIu64 " threads and %" PRIu64
                       " blocks per SM",
                       text, values[0], values[1]);
        lbi_diag_remedy(rules->ctx, REMEDY_BLOCK_SHAPE, "");
        lbi_diag_end(rules->ctx);
    }
    return lbi_rules_end_call(rules);
}

/* A rule passes over such a key, since it serves both vendors. An option names it in vain. */
static bool check_strippable(struct lb_ctx *ctx, struct slice name, enum lb_vendor vendor)
{
    enum lb_key key = (enum lb_key)0;

    if (vendor == LB_ANY_VENDOR || !lbi_key_parse(name, &key))
        return true;
    const struct spelling *spelling = lbi_key_for_vendor(key, vendor);
    if (spelling->conditions & MANDATORY)
        return diag_fail(ctx, DIAG_USAGE, at_nowhere(),
                         "cannot strip %s: AMDGPU metadata must have it", spelling->name);
    if (spelling->conditions & READ_ONLY)
        return diag_fail(ctx, DIAG_USAGE, at_nowhere(),
                         "cannot strip %s: it is only read and checked", spelling->name);
    return true;
}

enum lb_status lb_rules_parse_strip(struct lb_rules *rules, const char *text, enum lb_vendor vendor)
{
    struct slice rest = slice_of(text);
    struct slice name;

    ctx_start_call(rules->ctx);
    while (ctx_can_go_on(rules->ctx) && lbi_text_next_item(&rest, ',', &name))
        if (check_strippable(rules->ctx, name, vendor))
            lbi_settings_strip(rules->ctx, at_nowhere(), name, SOURCE_OPTION, rules->options);
    return lbi_rules_end_call(rules);
}

static bool parse_arch(struct lb_ctx *ctx, const char *name, struct nvidia_arch *arch)
{
    if (!lbi_nvidia_arch_parse(slice_of(name), arch))
        return diag_fail(ctx, DIAG_INVALID_VALUE, at_nowhere(),
                         "invalid architecture '%.200s': expected a name such as sm_90", name);
    if (lbi_nvidia_arch_isa(arch) == 0)
        diag_report(ctx, AS_WARNING, DIAG_UNKNOWN_ARCH, at_nowhere(),
                    "unknown architecture '%s'; checks that need its limits are skipped", name);
    return true;
}

enum lb_status lb_rules_add_arch(struct lb_rules *rules, const char *arch)
{
    struct nvidia_arch parsed;

    ctx_start_call(rules->ctx);
    if (parse_arch(rules->ctx, arch, &parsed))
        lbi_buf_append(&rules->arches, &parsed, sizeof parsed);
    return lbi_rules_end_call(rules);
}

enum lb_status lb_rules_set_target(struct lb_rules *rules, const char *arch)
{
    ctx_start_call(rules->ctx);
    if (rules->target.sm > 0 && strcmp(rules->target.name, arch) != 0)
        diag_report(rules->ctx, AS_FATAL, DIAG_USAGE, at_nowhere(),
                    "the target is given twice, as %s and as %.200s", rules->target.name, arch);
    else
        parse_arch(rules->ctx, arch, &rules->target);
    return lbi_rules_end_call(rules);
}
