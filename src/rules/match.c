#include "rules/match.h"

#include "base/text.h"
#include "rules/glob.h"
#include "rules/usage.h"

bool lbi_matcher_open(struct matcher *matcher, const struct lb_rules *rules)
{
    const struct buf empty = buf_new(rules->ctx);

    *matcher = (struct matcher){.rules = rules, .found = empty, .launches = empty};
    return lbi_usage_open(&matcher->usage, rules);
}

void lbi_matcher_close(struct matcher *matcher)
{
    lbi_usage_close(&matcher->usage);
    lbi_buf_free(&matcher->found);
    lbi_buf_free(&matcher->launches);
}

/* Whether the rule is for a file or member with this target. */
static bool rule_matches_arch(const struct rule *rule, const char *arch)
{
    struct slice glob;

    if (!rule->arches)
        return true;
    for (struct slice rest = slice_of(rule->arches); lbi_text_next_item(&rest, ',', &glob);)
        if (lbi_glob_takes_arch(glob, slice_of(arch)))
            return true;
    return false;
}

bool lbi_rule_matches(const struct rule *rule, struct names *names, const char *arch)
{
    return (!arch || rule_matches_arch(rule, arch)) && lbi_pattern_matches(&rule->pattern, names);
}

/* Each take_ function lays one rule over the earlier ones. */

static void take_bounds(const struct matcher *matcher, const struct rule *rule,
                        struct matches *matches)
{
    const struct setting *settings = settings_in(&matcher->rules->settings, rule->settings);
    const struct setting **last = rule->if_unset ? matches->if_unset : matches->plain;

    for (size_t i = 0; i < rule->settings.count; i++)
        last[settings[i].key] = &settings[i];
    if (rule->clamp)
        matches->clamp = true;
    if (rule->force)
        matches->force = true;
}

static void take_launches_and_budgets(struct matcher *matcher, const struct rule *rule,
                                      struct matches *matches)
{
    FOR_EACH_BUDGET (kind)
        if (rule->budgets[kind].is_set)
            matches->budgets[kind] = &rule->budgets[kind];
    if (rule->launches.count > 0)
        lbi_buf_append(&matcher->launches, rule_launch_at(matcher->rules, rule, 0),
                       rule->launches.count * sizeof(struct launch));
}

/* The first of the GPUs that the rule names, or NULL. */
static const char *named_gpu(const struct rule *rule, struct arches arches)
{
    for (size_t i = 0; i < arches.gpu_count; i++)
        if (rule_matches_arch(rule, arches.gpus[i].name))
            return arches.gpus[i].name;
    return NULL;
}

static bool asks_for_more(const struct matcher *matcher, const struct rule *rule,
                          const struct matches *matches)
{
    const struct setting *settings = settings_in(&matcher->rules->settings, rule->settings);

    for (size_t i = 0; i < rule->settings.count; i++) {
        const struct setting *asked = matches->plain[settings[i].key];
        if (!asked && rule->if_unset)
            asked = matches->if_unset[settings[i].key];
        if (!asked || asked->verb != settings[i].verb ||
            !bound_equal(asked->value, settings[i].value))
            return true;
    }
    return false;
}

static void find_missed_rule(const struct matcher *matcher, struct names *names,
                             struct arches arches, struct matches *matches)
{
    for (size_t i = 0; i < BUF_COUNT(matcher->found, size_t); i++) {
        const struct rule *rule = rules_at(matcher->rules, BUF_ITEMS(matcher->found, size_t)[i]);
        if (rule_matches_arch(rule, arches.target) || !named_gpu(rule, arches) ||
            !asks_for_more(matcher, rule, matches) || !lbi_pattern_matches(&rule->pattern, names))
            continue;
        matches->missed = rule;
        matches->missed_gpu = named_gpu(rule, arches);
        return;
    }
}

struct matches lbi_rules_match(struct matcher *matcher, struct names *names, struct arches arches)
{
    struct matches matches = {0};

    lbi_index_find(&matcher->rules->index, names, &matcher->found);
    const size_t *found = BUF_ITEMS(matcher->found, size_t);
    matcher->launches.length = 0;
    for (size_t i = 0; i < BUF_COUNT(matcher->found, size_t); i++) {
        const struct rule *rule = rules_at(matcher->rules, found[i]);
        const bool is_for_target = rule_matches_arch(rule, arches.target);
        if (!(is_for_target || named_gpu(rule, arches)) ||
            !lbi_pattern_matches(&rule->pattern, names))
            continue;
        BUF_ITEMS(matcher->usage.matched, bool)[found[i]] = true;
        matches.rule_count++;
        if (is_for_target)
            take_bounds(matcher, rule, &matches);
        take_launches_and_budgets(matcher, rule, &matches);
    }
    find_missed_rule(matcher, names, arches, &matches);
    lbi_usage_add_kernel(&matcher->usage, matcher->rules, names);
    matches.launches = BUF_ITEMS(matcher->launches, struct launch);
    matches.launch_count = BUF_COUNT(matcher->launches, struct launch);
    return matches;
}

struct unreadable_kernel {
    const struct lb_rules *rules;
    struct names *names;
    const char *arch;
};

static bool is_undecidable_selection(const void *user, size_t number)
{
    const struct unreadable_kernel *kernel = user;
    return lbi_pattern_needs_unreadable_part(selection_at(kernel->rules, number), kernel->names);
}

static bool is_undecidable_rule(const void *user, size_t number)
{
    const struct unreadable_kernel *kernel = user;
    const struct rule *rule = rules_at(kernel->rules, number);

    return rule_matches_arch(rule, kernel->arch) &&
           lbi_pattern_needs_unreadable_part(&rule->pattern, kernel->names);
}

const struct pattern *lbi_rules_undecidable_pattern(const struct lb_rules *rules,
                                                    struct names *names, const char *arch,
                                                    bool selected)
{
    const struct unreadable_kernel kernel = {rules, names, arch};

    if (!names->unreadable)
        return NULL;
    if (selected) {
        const size_t rule =
            lbi_index_find_longer(&rules->index, names, is_undecidable_rule, &kernel);
        return rule == NO_INDEX ? NULL : &rules_at(rules, rule)->pattern;
    }
    const size_t selection =
        lbi_index_find_longer(&rules->selection_index, names, is_undecidable_selection, &kernel);
    return selection == NO_INDEX ? NULL : selection_at(rules, selection);
}
