/* The public calls that add a rule, or set a key, from numbers and not from text. */
#include "base/sized.h"
#include "rules/rules.h"

static bool merge_public_setting(struct lb_ctx *ctx, struct setting settings[KEY_COUNT],
                                 const struct lb_setting *given, enum source source,
                                 struct lb_location at)
{
    if (!lbi_check_key(ctx, given->key))
        return false;
    if (given->strip)
        return lbi_settings_merge(ctx, settings, setting_strip(given->key, source, at));

    const struct bound value = lbi_bound_from_values(given->value, 3, false);
    const struct bound padded =
        lbi_bound_from_values(given->value, lb_key_dimensions(given->key), false);
    if (lbi_bound_product(value) == 0 || !bound_equal(value, padded))
        return diag_fail(ctx, DIAG_INVALID_VALUE, at,
                         "invalid %s %s: no value may be 0, and unused ones must be 1",
                         lb_key_name(given->key), BOUND_TEXT(value));
    if (lbi_key(given->key)->shape == SHAPE_RANGE && value.dim[0] > value.dim[1])
        return diag_fail(ctx, DIAG_INVALID_VALUE, at, "invalid %s %s: MIN is above MAX",
                         lb_key_name(given->key), VALUE_TEXT(given->key, value));
    return lbi_settings_merge(ctx, settings, setting_make(given->key, value, source, at));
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

static bool check_launch_size(struct lb_ctx *ctx, struct lb_location at, const char *name,
                              struct bound size)
{
    if (lbi_bound_product(size) == 0 && !bound_equal(size, bound_none()))
        return diag_fail(ctx, DIAG_INVALID_VALUE, at,
                         "invalid %s %s of a launch: either no value is 0, or all are", name,
                         BOUND_TEXT(size));
    return true;
}

static bool add_launch(struct lb_rules *rules, const struct lb_launch *theirs, struct rule *rule)
{
    struct launch launch;

    if (!lbi_launch_read(&launch, theirs))
        return diag_fail(rules->ctx, DIAG_USAGE, rule->place,
                         "an lb_launch is missing, or its size is wrong");
    launch.place = rule->place;
    if (!check_launch_size(rules->ctx, rule->place, "block", launch.block))
        return false;
    if (!check_launch_size(rules->ctx, rule->place, "cluster", launch.cluster))
        return false;
    return lbi_rule_add_launch(rules, launch, rule);
}

static bool add_budget(struct lb_ctx *ctx, struct lb_budget given, struct rule *rule)
{
    const enum lb_budget_kind kind = given.kind;

    if ((unsigned)kind >= BUDGET_COUNT)
        return diag_fail(ctx, DIAG_USAGE, rule->place, "there is no budget number %d", (int)kind);
    const struct number_range range = budget_range(kind);
    if (given.limit < range.least || given.limit > range.most)
        return diag_fail(ctx, DIAG_INVALID_VALUE, rule->place,
                         "invalid %s %" PRIu32 ": expected %" PRIu64 " to %" PRIu64,
                         budget_name(kind), given.limit, range.least, range.most);
    if (rule->budgets[kind].is_set && rule->budgets[kind].limit != given.limit)
        return diag_fail(ctx, DIAG_USAGE, rule->place,
                         "%s is given twice, as %" PRIu32 " and as %" PRIu32, budget_name(kind),
                         rule->budgets[kind].limit, given.limit);
    rule->budgets[kind] =
        (struct budget){.is_set = true, .limit = given.limit, .place = rule->place};
    return true;
}

static bool add_statements(struct lb_rules *rules, const struct lb_rule *given, struct rule *rule,
                           struct setting settings[KEY_COUNT])
{
    if ((given->setting_count > 0 && !given->settings) ||
        (given->launch_count > 0 && !given->launches) ||
        (given->budget_count > 0 && !given->budgets))
        return diag_fail(rules->ctx, DIAG_USAGE, rule->place,
                         "the lb_rule counts settings, launches or budgets that are NULL");
    for (size_t i = 0; i < given->setting_count; i++)
        if (!merge_public_setting(rules->ctx, settings, &given->settings[i], SOURCE_RULE,
                                  rule->place))
            return false;
    for (size_t i = 0; i < given->launch_count; i++)
        if (!add_launch(rules, given->launches[i], rule))
            return false;
    for (size_t i = 0; i < given->budget_count; i++)
        if (!add_budget(rules->ctx, given->budgets[i], rule))
            return false;
    return true;
}

static bool add_pattern(struct lb_rules *rules, const struct lb_rule *given, struct rule *rule)
{
    if (given->pattern && !given->symbol)
        return lbi_pattern_compile(&rules->strings, rule->place, slice_of(given->pattern),
                                   &rule->pattern);
    if (given->symbol && !given->pattern)
        return lbi_pattern_for_symbol(&rules->strings, rule->place, slice_of(given->symbol),
                                      &rule->pattern);
    return diag_fail(rules->ctx, DIAG_USAGE, rule->place,
                     "an lb_rule needs either a pattern or a symbol");
}

static bool add_rule(struct lb_rules *rules, const struct lb_rule *theirs)
{
    struct setting settings[KEY_COUNT] = {{0}};
    struct lb_rule given;

    if (!sized_read(&given, sizeof given, theirs) ||
        (given.flags & ~(uint64_t)(LB_RULE_FORCE | LB_RULE_TRACED)) != 0)
        return diag_fail(rules->ctx, DIAG_USAGE, at_nowhere(),
                         "the lb_rule is missing, or its size or flags are wrong");
    struct rule rule = {.place = copy_location(rules, given.location),
                        .if_unset = given.if_unset != 0,
                        .clamp = given.clamp != 0,
                        .force = (given.flags & LB_RULE_FORCE) != 0,
                        .traced = (given.flags & LB_RULE_TRACED) != 0};
    if (!add_statements(rules, &given, &rule, settings) || !add_pattern(rules, &given, &rule))
        return false;
    if (given.arch && !lbi_rule_set_arches(rules, rule.place, slice_of(given.arch), &rule))
        return false;
    return lbi_rules_add(rules, &rule, settings);
}

enum lb_status lb_rules_add(struct lb_rules *rules, const struct lb_rule *rule)
{
    if (!lbi_rules_start_call(rules))
        return LB_ERR_USAGE;
    add_rule(rules, rule);
    return lbi_rules_end_call(rules);
}

static void add_rule_or_option(struct lb_rules *rules, const char *pattern,
                               struct lb_setting setting)
{
    const struct lb_rule rule = {
        .size = sizeof rule, .pattern = pattern, .settings = &setting, .setting_count = 1};

    if (pattern)
        add_rule(rules, &rule);
    else
        merge_public_setting(rules->ctx, rules->options, &setting, SOURCE_OPTION, at_nowhere());
}

enum lb_status lb_rules_set(struct lb_rules *rules, const char *pattern, enum lb_key key,
                            const uint32_t value[3])
{
    if (!lbi_rules_start_call_with(rules, value, "value"))
        return LB_ERR_USAGE;
    add_rule_or_option(rules, pattern,
                       (struct lb_setting){.key = key, .value = {value[0], value[1], value[2]}});
    return lbi_rules_end_call(rules);
}

enum lb_status lb_rules_strip(struct lb_rules *rules, const char *pattern, enum lb_key key)
{
    if (!lbi_rules_start_call(rules))
        return LB_ERR_USAGE;
    add_rule_or_option(rules, pattern, (struct lb_setting){.key = key, .strip = 1});
    return lbi_rules_end_call(rules);
}
