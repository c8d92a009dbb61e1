#include "rules/match.h"

#include "base/text.h"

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

static bool arch_matches(const struct rule *rule, const char *arch)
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

struct search {
    struct matcher *matcher;
    struct names *names;
    const char *arch;
    struct matches matches;
};

static const struct rule *rule_at(const struct search *search, size_t index)
{
    return &BUF_ITEMS(search->matcher->rules->list, struct rule)[index];
}

/* Rules arrive in any order. Their settings lie in one array, so the later has the higher address.
 */
static void take_rule(struct search *search, size_t index)
{
    const struct rule *rule = rule_at(search, index);
    const struct setting *settings = settings_in(&search->matcher->rules->settings, rule->settings);
    const struct setting **last = rule->if_unset ? search->matches.if_unset : search->matches.plain;

    if (!arch_matches(rule, search->arch))
        return;
    BUF_ITEMS(search->matcher->usage.matched, bool)[index] = true;
    for (size_t i = 0; i < rule->settings.count; i++)
        if (!last[settings[i].key] || last[settings[i].key] < &settings[i])
            last[settings[i].key] = &settings[i];
}

static void take_exact(struct search *search, struct slice name)
{
    struct buf *compact = &search->matcher->scratch;

    if (!lbi_name_compact(name, compact))
        return;
    for (size_t i = lbi_table_get(&search->matcher->rules->exact, buf_slice(compact));
         i != NO_INDEX; i = rule_at(search, i)->same_pattern) {
        const struct pattern *pattern = &rule_at(search, i)->pattern;
        if (!pattern->is_symbol || lbi_pattern_matches(pattern, search->names))
            take_rule(search, i);
    }
}

struct matches lbi_rules_match(struct matcher *matcher, struct names *names, const char *arch)
{
    const struct lb_rules *rules = matcher->rules;
    struct search search = {.matcher = matcher, .names = names, .arch = arch};

    if (rules->exact.count > 0)
        take_exact(&search, buf_slice(&names->symbol));
    if (rules->exact_needs_names && lbi_symbol_is_mangled(buf_slice(&names->symbol))) {
        lbi_names_demangle(names);
        take_exact(&search, buf_slice(&names->full));
        if (lbi_names_bare(names).length < names->full.length)
            take_exact(&search, lbi_names_bare(names));
    }
    for (size_t i = 0; i < BUF_COUNT(rules->glob_rules, size_t); i++) {
        const size_t index = BUF_ITEMS(rules->glob_rules, size_t)[i];
        if (lbi_pattern_matches(&rule_at(&search, index)->pattern, names))
            take_rule(&search, index);
    }
    return search.matches;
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
        if (arch_matches(rule, arch) && lbi_pattern_needs_unreadable_part(&rule->pattern, names))
            return &rule->pattern;
    }
    return NULL;
}
