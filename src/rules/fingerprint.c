/* A hash of what the rules say, apart from how and where they say it. Every field of a rule, of its
 * settings and of its launches must be here, other than their places. */
#include "rules/rules.h"

static uint64_t mix(uint64_t hash, const uint64_t *numbers, size_t count)
{
    const uint64_t both[] = {hash, lbi_table_hash(slice_make(numbers, count * sizeof *numbers))};

    return lbi_table_hash(slice_make(both, sizeof both));
}

static uint64_t hash_text(const char *text)
{
    return lbi_table_hash(slice_of(text ? text : ""));
}

static uint64_t hash_bound(struct bound bound)
{
    return lbi_table_hash(slice_make(bound.dim, sizeof bound.dim));
}

static uint64_t mix_setting(uint64_t hash, const struct setting *setting)
{
    const uint64_t facts[] = {setting->key,    setting->verb,      setting->form,
                              setting->aspect, setting->is_of_all, hash_bound(setting->value)};

    return mix(hash, facts, COUNT_OF(facts));
}

static uint64_t mix_launch(uint64_t hash, const struct launch *launch)
{
    const uint64_t facts[] = {
        hash_bound(launch->block),  launch->threads,        hash_bound(launch->cluster),
        launch->cluster_blocks,     launch->dynamic_shared, launch->shared,
        launch->has_dynamic_shared, launch->count,          launch->ns};

    return mix(hash, facts, COUNT_OF(facts));
}

static uint64_t mix_rule(uint64_t hash, const struct lb_rules *rules, const struct rule *rule)
{
    const uint64_t facts[] = {hash_text(rule->pattern.text),
                              rule->pattern.is_symbol,
                              hash_text(rule->arches),
                              rule->file_number,
                              rule->if_unset,
                              rule->clamp,
                              rule->force,
                              rule->traced,
                              rule->settings.count,
                              rule->launches.count};

    hash = mix(hash, facts, COUNT_OF(facts));
    FOR_EACH_BUDGET (kind)
        hash = mix(hash, (uint64_t[]){rule->budgets[kind].is_set, rule->budgets[kind].limit}, 2);
    for (size_t i = 0; i < rule->settings.count; i++)
        hash = mix_setting(hash, &settings_in(&rules->settings, rule->settings)[i]);
    for (size_t i = 0; i < rule->launches.count; i++)
        hash = mix_launch(hash, rule_launch_at(rules, rule, i));
    return hash;
}

uint64_t lb_rules_fingerprint(const struct lb_rules *rules)
{
    uint64_t hash = 1;

    if (!rules || rules->broken)
        return 0;
    for (size_t i = 0; i < BUF_COUNT(rules->list, struct rule); i++)
        hash = mix_rule(hash, rules, rules_at(rules, i));
    return hash != 0 ? hash : 1;
}
