/* Finds the rules that apply to one kernel. */
#include "base/text.h"
#include "rules/rules.h"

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

/* Rules arrive in any order; their addresses tell which came later. */
static void take_rule(struct rule *rule, const char *arch, struct matches *matches)
{
    if (!arch_matches(rule, arch))
        return;
    rule->used = true;
    FOR_EACH_KEY (key) {
        const struct rule **last = &matches->by_key[rule->if_unset][key];
        if (rule->requests[key].verb != VERB_NONE && (!*last || *last < rule))
            *last = rule;
    }
}

static void take_exact(struct lb_rules *rules, struct slice name, const char *arch,
                       struct buf *scratch, struct matches *matches)
{
    struct rule *list = BUF_ITEMS(rules->list, struct rule);

    if (lbi_name_compact(name, scratch))
        for (size_t i = lbi_table_get(&rules->exact, buf_slice(scratch)); i != NO_INDEX;
             i = list[i].same_pattern)
            take_rule(&list[i], arch, matches);
}

void lbi_rules_match(struct lb_rules *rules, struct names *names, const char *arch,
                     struct buf *scratch, struct matches *matches)
{
    *matches = (struct matches){0};
    if (rules->exact.count > 0)
        take_exact(rules, buf_slice(&names->symbol), arch, scratch, matches);
    if (rules->exact_needs_names && lbi_symbol_is_mangled(buf_slice(&names->symbol))) {
        lbi_names_demangle(names);
        take_exact(rules, buf_slice(&names->full), arch, scratch, matches);
        if (lbi_names_bare(names).length < names->full.length)
            take_exact(rules, lbi_names_bare(names), arch, scratch, matches);
    }
    for (size_t i = 0; i < BUF_COUNT(rules->glob_rules, size_t); i++) {
        struct rule *rule =
            &BUF_ITEMS(rules->list, struct rule)[BUF_ITEMS(rules->glob_rules, size_t)[i]];
        if (lbi_pattern_matches(&rule->pattern, names))
            take_rule(rule, arch, matches);
    }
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
