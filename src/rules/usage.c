#include "rules/usage.h"

#include <stdio.h>

#include "base/text.h"
#include "rules/glob.h"

static size_t arch_count(const struct lb_rules *rules)
{
    return BUF_COUNT(rules->selected_arches, const char *);
}

static struct slice arch_at(const struct lb_rules *rules, size_t index)
{
    return slice_of(BUF_ITEMS(rules->selected_arches, const char *)[index]);
}

static bool copy_flags(struct buf *to, const struct buf *earlier, size_t count)
{
    return count == 0 || (lbi_buf_append_slice(to, buf_slice(earlier)) &&
                          lbi_buf_append_zeros(to, count * sizeof(bool) - earlier->length));
}

bool lbi_usage_open(struct rule_usage *usage, const struct lb_rules *rules)
{
    const struct rule_usage *earlier = &rules->finished_runs;

    *usage = *earlier;
    usage->matched = usage->arches_found = buf_new(rules->ctx);
    usage->hints = lbi_hints_new(rules->ctx);
    return lbi_hints_copy(&usage->hints, &earlier->hints) &&
           copy_flags(&usage->matched, &earlier->matched, BUF_COUNT(rules->list, struct rule)) &&
           copy_flags(&usage->arches_found, &earlier->arches_found, arch_count(rules));
}

void lbi_usage_close(struct rule_usage *usage)
{
    lbi_buf_free(&usage->matched);
    lbi_buf_free(&usage->arches_found);
    lbi_hints_free(&usage->hints);
}

static void note_other_arch(struct rule_usage *usage, const char *arch)
{
    const size_t used = strlen(usage->other_arches);
    struct slice noted;

    for (struct slice rest = slice_of(usage->other_arches); lbi_text_next_item(&rest, ',', &noted);)
        if (slice_is(noted, arch))
            return;
    if (arch[0] != '\0' && used + strlen(", ") + strlen(arch) < sizeof usage->other_arches)
        (void)snprintf(usage->other_arches + used, sizeof usage->other_arches - used, ", %s", arch);
}

bool lbi_usage_select_arch(struct rule_usage *usage, const struct lb_rules *rules,
                           enum lb_vendor vendor, const char *arch, bool goes_by_name)
{
    bool is_selected = false;

    for (size_t i = 0; i < arch_count(rules); i++) {
        const struct slice wanted = arch_at(rules, i);
        if (goes_by_name ? lbi_glob_takes_arch(wanted, slice_of(arch))
                         : arch_has_nvidia_prefix(wanted) == (vendor == LB_NVIDIA))
            BUF_ITEMS(usage->arches_found, bool)[i] = is_selected = true;
    }
    if (!is_selected)
        note_other_arch(usage, arch);
    return is_selected;
}

static void report_missing_arches(const struct rule_usage *usage, const struct lb_rules *rules)
{
    const char *others = usage->other_arches;

    for (size_t i = 0; i < arch_count(rules); i++)
        if (!slice_at(buf_slice(&usage->arches_found), i))
            diag_report(rules->ctx, AS_ERROR, DIAG_NO_MATCH, at_nowhere(),
                        "no %skernel is for %.*s%s%s", rules->selections.length ? "selected " : "",
                        SLICE_ARGS(arch_at(rules, i)), others[0] ? "; there is code for" : "",
                        others[0] ? others + 1 : "");
}

static bool is_for_unselected_arch(const struct lb_rules *rules, const struct rule *rule)
{
    struct slice glob;

    if (!rule->arches || arch_count(rules) == 0)
        return false;
    for (struct slice rest = slice_of(rule->arches); lbi_text_next_item(&rest, ',', &glob);)
        for (size_t i = 0; i < arch_count(rules); i++)
            if (lbi_glob_takes_arch(glob, arch_at(rules, i)) ||
                lbi_glob_takes_arch(arch_at(rules, i), glob))
                return false;
    return true;
}

/* A file that both vendors share has rules that a run over one vendor's code cannot use. */
static bool is_for_unseen_vendor(const struct rule_usage *usage, const struct rule *rule)
{
    return usage->saw_amd != usage->saw_nvidia &&
           !lbi_rule_may_be_for(rule, usage->saw_amd ? LB_AMD : LB_NVIDIA);
}

static bool has_matched(const struct rule_usage *usage, size_t rule)
{
    return rule < BUF_COUNT(usage->matched, bool) && BUF_ITEMS(usage->matched, bool)[rule];
}

struct rules_in_use {
    const struct rule_usage *usage;
    const struct lb_rules *rules;
};

static const struct pattern *unused_pattern(const void *user, size_t number)
{
    const struct rules_in_use *in_use = user;
    const struct rule *rule = rules_at(in_use->rules, number);

    if (has_matched(in_use->usage, number) || rule_need_not_match(rule) ||
        is_for_unseen_vendor(in_use->usage, rule) || is_for_unselected_arch(in_use->rules, rule))
        return NULL;
    return &rule->pattern;
}

static struct misses misses_of(const struct rules_in_use *in_use)
{
    return (struct misses){BUF_COUNT(in_use->rules->list, struct rule), unused_pattern, in_use};
}

void lbi_usage_add_kernel(struct rule_usage *usage, const struct lb_rules *rules,
                          struct names *names)
{
    const struct rules_in_use in_use = {usage, rules};
    const struct misses misses = misses_of(&in_use);
    const bool will_report = rules->ctx->enabled[DIAG_UNUSED_RULE] || (rules->flags & LB_AUDIT);

    if (will_report && misses.pattern_count > 0)
        lbi_hints_add_kernel(&usage->hints, names, &misses);
}

static void report_rule(const struct lb_rules *rules, const struct rule *rule, struct hint hint)
{
    const enum diag_level level = rules->flags & LB_AUDIT ? AS_ERROR : AS_WARNING;

    lbi_diag_begin(rules->ctx, level, DIAG_UNUSED_RULE, rule->place,
                   "the rule for '%.200s'%s%s matches no %skernel", rule->pattern.text,
                   rule->arches ? " on " : "", rule->arches ? rule->arches : "",
                   rules->selections.length > 0 || arch_count(rules) > 0 ? "selected " : "");
    if (hint.name && !hint.matches)
        lbi_diag_note(rules->ctx, rule->place, "did you mean '%s'?", hint.name);
    else if (hint.name && rule->arches)
        lbi_diag_note(rules->ctx, rule->place, "there is a kernel '%s', but for another target",
                      hint.name);
    lbi_diag_end(rules->ctx);
}

/* Some rules need not match. If all are such and none did, they have said nothing about the input.
 */
static bool did_no_rule_apply(const struct rules_in_use *in_use)
{
    for (size_t number = 0; number < BUF_COUNT(in_use->rules->list, struct rule); number++)
        if (has_matched(in_use->usage, number) || unused_pattern(in_use, number))
            return false;
    return true;
}

static void report_if_no_rule_applied(const struct rules_in_use *in_use)
{
    const struct lb_rules *rules = in_use->rules;
    const bool is_audit = (rules->flags & LB_AUDIT) != 0;

    if (rules->list.length == 0) {
        if (rules->files_read > 0 && !is_audit)
            diag_report(rules->ctx, AS_WARNING, DIAG_UNUSED_RULE, at_nowhere(),
                        "the rules are empty");
    } else if (is_audit && did_no_rule_apply(in_use)) {
        diag_report(rules->ctx, AS_ERROR, DIAG_UNCHECKED, rules_at(rules, 0)->place,
                    "no rule applies to any kernel, so none is confirmed: each holds only traced "
                    "launches of other kernels, or is for the other vendor");
    }
}

void lbi_usage_report_unused(struct rule_usage *usage, const struct lb_rules *rules)
{
    const struct rules_in_use in_use = {usage, rules};
    const struct misses misses = misses_of(&in_use);

    report_missing_arches(usage, rules);
    lbi_hints_compare(&usage->hints, &misses);
    for (size_t number = 0; number < misses.pattern_count; number++)
        if (unused_pattern(&in_use, number))
            report_rule(rules, rules_at(rules, number), lbi_hints_get(&usage->hints, number));
    report_if_no_rule_applied(&in_use);
}

enum lb_status lb_rules_report_unused(struct lb_rules *rules)
{
    if (!lbi_rules_start_call(rules))
        return LB_ERR_USAGE;
    if (rules->parts->rules)
        lbi_selection_report_unmatched(rules->parts, at_nowhere());
    lbi_usage_report_unused(&rules->finished_runs, rules);
    return rules->ctx->status;
}
