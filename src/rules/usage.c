#include "rules/usage.h"

#include "base/text.h"

bool lbi_usage_open(struct rule_usage *usage, const struct lb_rules *rules)
{
    const struct slice earlier = buf_slice(&rules->finished_runs.matched);
    const size_t size = BUF_COUNT(rules->list, struct rule) * sizeof(bool);

    *usage = rules->finished_runs;
    usage->matched = buf_new(rules->ctx);
    if (!lbi_buf_append_slice(&usage->matched, earlier))
        return false;
    return lbi_buf_append_zeros(&usage->matched, size - earlier.length);
}

/* A file that both vendors share has rules that a run over one vendor's code cannot use. */
static bool is_for_unseen_vendor(const struct rule_usage *usage, const struct rule *rule)
{
    struct slice glob;

    if (!rule->arches || usage->saw_amd == usage->saw_nvidia)
        return false;
    for (struct slice rest = slice_of(rule->arches); lbi_text_next_item(&rest, ',', &glob);)
        if (!(usage->saw_amd ? arch_has_nvidia_prefix(glob) : slice_starts(glob, "gfx")))
            return false;
    return true;
}

static bool has_matched(const struct rule_usage *usage, size_t rule)
{
    return rule < BUF_COUNT(usage->matched, bool) && BUF_ITEMS(usage->matched, bool)[rule];
}

void lbi_usage_report_unused(const struct rule_usage *usage, const struct lb_rules *rules)
{
    for (size_t i = 0; i < BUF_COUNT(rules->list, struct rule); i++) {
        const struct rule *rule = &BUF_ITEMS(rules->list, struct rule)[i];
        if (!has_matched(usage, i) && !rule_has_only_launches(rule) &&
            !is_for_unseen_vendor(usage, rule))
            diag_report(rules->ctx, rules->flags & LB_AUDIT ? AS_ERROR : AS_WARNING,
                        DIAG_UNUSED_RULE, rule->place,
                        "the rule for '%.200s'%s%s matches no %skernel", rule->pattern.text,
                        rule->arches ? " on " : "", rule->arches ? rule->arches : "",
                        rules->selections.length > 0 ? "selected " : "");
    }
}

enum lb_status lb_rules_report_unused(struct lb_rules *rules)
{
    if (!lbi_rules_start_call(rules))
        return LB_ERR_USAGE;
    lbi_usage_report_unused(&rules->finished_runs, rules);
    return rules->ctx->status;
}
