#include "rules/match.h"

#include "base/text.h"
#include "rules/usage.h"

bool lbi_matcher_open(struct matcher *matcher, const struct lb_rules *rules)
{
    const struct buf empty = buf_new(rules->ctx);

    *matcher =
        (struct matcher){.rules = rules, .found = empty, .launches = empty, .scratch = empty};
    return lbi_usage_open(&matcher->usage, rules);
}

void lbi_matcher_close(struct matcher *matcher)
{
    lbi_buf_free(&matcher->usage.matched);
    lbi_buf_free(&matcher->found);
    lbi_buf_free(&matcher->launches);
    lbi_buf_free(&matcher->scratch);
}

static struct slice after_prefix(struct slice name)
{
    return slice_from(name, slice_find(name, 0, '_') + 1);
}

/* nvcc -arch=compute_90 writes ".target sm_90", so the two prefixes mean the same. */
static bool glob_matches_arch(struct slice glob, struct slice arch)
{
    if (!arch_has_nvidia_prefix(glob))
        return lbi_glob_matches(glob, arch);
    return arch_has_nvidia_prefix(arch) && lbi_glob_matches(after_prefix(glob), after_prefix(arch));
}

bool lbi_rule_matches_arch(const struct rule *rule, const char *arch)
{
    struct slice glob;

    if (!rule->arches)
        return true;
    for (struct slice rest = slice_of(rule->arches); lbi_text_next_item(&rest, ',', &glob);)
        if (glob_matches_arch(glob, slice_of(arch)) ||
            glob_matches_arch(glob, lbi_arch_without_suffix(slice_of(arch))))
            return true;
    return false;
}

static void find_exact(struct matcher *matcher, struct names *names, struct slice name)
{
    if (!lbi_name_compact(name, &matcher->scratch))
        return;
    for (size_t i = lbi_table_get(&matcher->rules->exact, buf_slice(&matcher->scratch));
         i != NO_INDEX; i = rules_at(matcher->rules, i)->same_pattern) {
        const struct pattern *pattern = &rules_at(matcher->rules, i)->pattern;
        if (!pattern->is_symbol || lbi_pattern_matches(pattern, names))
            lbi_buf_append(&matcher->found, &i, sizeof i);
    }
}

static int compare_indexes(const void *a, const void *b)
{
    return compare_numbers(*(const size_t *)a, *(const size_t *)b);
}

static void find_rules(struct matcher *matcher, struct names *names)
{
    const struct lb_rules *rules = matcher->rules;

    matcher->found.length = 0;
    if (rules->exact.count > 0)
        find_exact(matcher, names, buf_slice(&names->symbol));
    if (rules->exact_needs_names && lbi_symbol_is_mangled(buf_slice(&names->symbol))) {
        lbi_names_demangle(names);
        if (!slice_equal(buf_slice(&names->full), buf_slice(&names->symbol)))
            find_exact(matcher, names, buf_slice(&names->full));
        if (lbi_names_bare(names).length < names->full.length)
            find_exact(matcher, names, lbi_names_bare(names));
    }
    for (size_t i = 0; i < BUF_COUNT(rules->glob_rules, size_t); i++) {
        const size_t index = BUF_ITEMS(rules->glob_rules, size_t)[i];
        if (lbi_pattern_matches(&rules_at(rules, index)->pattern, names))
            lbi_buf_append(&matcher->found, &index, sizeof index);
    }
    lbi_buf_sort(&matcher->found, sizeof(size_t), compare_indexes);
}

/* Lays one rule over the earlier ones. */
static void take_rule(struct matcher *matcher, const struct rule *rule, struct matches *matches)
{
    const struct setting *settings = settings_in(&matcher->rules->settings, rule->settings);
    const struct setting **last = rule->if_unset ? matches->if_unset : matches->plain;
    const struct launch *launches = BUF_ITEMS(matcher->rules->launches, struct launch);

    for (size_t i = 0; i < rule->settings.count; i++)
        last[settings[i].key] = &settings[i];
    if (rule->clamp)
        matches->clamp = true;
    FOR_EACH_BUDGET (kind)
        if (rule->budgets[kind].is_set)
            matches->budgets[kind] = &rule->budgets[kind];
    if (rule->launches.count > 0)
        lbi_buf_append(&matcher->launches, &launches[rule->launches.first],
                       rule->launches.count * sizeof *launches);
}

struct matches lbi_rules_match(struct matcher *matcher, struct names *names, const char *arch)
{
    struct matches matches = {0};

    find_rules(matcher, names);
    size_t *found = BUF_ITEMS(matcher->found, size_t);
    matcher->launches.length = 0;
    for (size_t i = 0; i < BUF_COUNT(matcher->found, size_t); i++) {
        const size_t index = found[i];
        if (!lbi_rule_matches_arch(rules_at(matcher->rules, index), arch))
            continue;
        BUF_ITEMS(matcher->usage.matched, bool)[index] = true;
        found[matches.rule_count++] = index;
        take_rule(matcher, rules_at(matcher->rules, index), &matches);
    }
    matches.rules = found;
    matches.launches = BUF_ITEMS(matcher->launches, struct launch);
    matches.launch_count = BUF_COUNT(matcher->launches, struct launch);
    return matches;
}

bool lbi_rules_select(const struct lb_rules *rules, struct names *names)
{
    for (size_t i = 0; i < BUF_COUNT(rules->selections, struct pattern); i++)
        if (lbi_pattern_matches(&BUF_ITEMS(rules->selections, struct pattern)[i], names))
            return true;
    return rules->selections.length == 0;
}

const struct pattern *lbi_rules_undecidable_pattern(const struct lb_rules *rules,
                                                    struct names *names, const char *arch,
                                                    bool selected)
{
    if (!names->unreadable)
        return NULL;
    for (size_t i = 0; !selected && i < BUF_COUNT(rules->selections, struct pattern); i++) {
        const struct pattern *pattern = &BUF_ITEMS(rules->selections, struct pattern)[i];
        if (lbi_pattern_needs_unreadable_part(pattern, names))
            return pattern;
    }
    for (size_t i = 0; selected && i < BUF_COUNT(rules->list, struct rule); i++) {
        const struct rule *rule = &BUF_ITEMS(rules->list, struct rule)[i];
        if (lbi_rule_matches_arch(rule, arch) &&
            lbi_pattern_needs_unreadable_part(&rule->pattern, names))
            return &rule->pattern;
    }
    return NULL;
}
