#include "rules/rules.h"

#include <stdlib.h>

#include "base/text.h"

struct lb_rules *lb_rules_new(struct lb_ctx *ctx)
{
    struct lb_rules *rules = ctx ? calloc(1, sizeof *rules) : NULL;
    if (!rules)
        return NULL;
    rules->ctx = rules->strings.ctx = rules->exact.ctx = rules->signatures.ctx = ctx;
    rules->selections = rules->arches = rules->ir_sources = buf_new(ctx);
    rules->list = rules->settings = rules->glob_rules = buf_new(ctx);
    return rules;
}

void lb_rules_free(struct lb_rules *rules)
{
    if (!rules)
        return;
    for (size_t i = 0; i < BUF_COUNT(rules->ir_sources, struct ir_source); i++) {
        struct ir_source *source = &BUF_ITEMS(rules->ir_sources, struct ir_source)[i];
        lbi_table_free(&source->by_symbol);
        lbi_buf_free(&source->kernels);
        lbi_buf_free(&source->settings);
    }
    lbi_buf_free(&rules->ir_sources);
    lbi_buf_free(&rules->selections);
    lbi_buf_free(&rules->arches);
    lbi_buf_free(&rules->list);
    lbi_buf_free(&rules->settings);
    lbi_buf_free(&rules->finished_runs.matched);
    lbi_buf_free(&rules->glob_rules);
    lbi_table_free(&rules->exact);
    lbi_table_free(&rules->signatures);
    lbi_arena_free(&rules->strings);
    free(rules);
}

enum lb_status lbi_rules_end_call(struct lb_rules *rules)
{
    if (rules->ctx->status != LB_OK)
        rules->broken = true;
    return rules->ctx->status;
}

bool lbi_rules_ask_for_edits(const struct lb_rules *rules)
{
    FOR_EACH_KEY (key)
        if (rules->options[key].verb != VERB_NONE)
            return true;
    return rules->list.length > 0 || rules->ir_sources.length > 0 || rules->target.sm > 0;
}

bool lbi_settings_strip(struct lb_ctx *ctx, struct lb_location at, struct slice name,
                        enum source source, struct setting settings[KEY_COUNT])
{
    const bool all = slice_is(name, "all");
    enum lb_key named = (enum lb_key)0;

    if (!all && !lbi_key_parse(name, &named))
        return diag_fail(ctx, DIAG_UNKNOWN_KEY, at,
                         "cannot strip unknown key '%.*s'; did you mean '%s'?", SLICE_ARGS(name),
                         lbi_key_nearest(name));
    FOR_EACH_KEY (key) {
        const bool is_named = all ? !lbi_key(key)->survives_strip_all : key == named;
        if (is_named && settings[key].verb != VERB_SET)
            settings[key] = setting_strip(key, source, at);
    }
    return true;
}

bool lbi_rule_set_arches(struct lb_rules *rules, struct lb_location at, struct slice list,
                         struct rule *rule)
{
    struct slice glob;

    /* A name that could match no target would switch the rule off without a word. */
    for (struct slice rest = list; lbi_text_next_item(&rest, ',', &glob);) {
        struct nvidia_arch parsed;
        const bool is_glob =
            slice_find(glob, 0, '*') < glob.length || slice_find(glob, 0, '?') < glob.length;
        if (!is_glob && !slice_starts(glob, "gfx") && !lbi_nvidia_arch_parse(glob, &parsed))
            return diag_fail(rules->ctx, DIAG_INVALID_VALUE, at,
                             "invalid arch '%.*s': expected a name or a glob, such as sm_90, "
                             "gfx90a or \"sm_10?\"",
                             SLICE_ARGS(glob));
    }
    struct buf compact = buf_new(rules->ctx);
    if (lbi_name_compact(list, &compact))
        rule->arches = lbi_arena_copy(&rules->strings, buf_slice(&compact));
    lbi_buf_free(&compact);
    return rule->arches != NULL;
}

/* A sum of hashes, so that the order of the list does not count. */
static uint64_t hash_arches(const char *arches)
{
    struct slice glob;
    uint64_t sum = 0;

    for (struct slice rest = slice_of(arches ? arches : "*");
         lbi_text_next_item(&rest, ',', &glob);)
        sum += lbi_table_hash(glob);
    return sum;
}

/* Two settings with one signature apply to the same kernels, so one of them would be dead. */
static struct slice signature_of(struct lb_rules *rules, const struct rule *rule, enum lb_key key)
{
    const struct pattern *pattern = &rule->pattern;
    struct buf text = buf_new(rules->ctx);

    lbi_buf_printf(&text, "%d %d %d %d %" PRIx64 "\n", (int)key, rule->if_unset, pattern->exact,
                   pattern->is_symbol, hash_arches(rule->arches));
    lbi_buf_append_slice(&text, pattern->is_symbol ? slice_of(pattern->text) : pattern->compact);
    const struct slice signature =
        slice_make(lbi_arena_copy(&rules->strings, buf_slice(&text)), text.length);
    lbi_buf_free(&text);
    return signature;
}

/* For the setting that is about to be appended. */
static void check_conflict(struct lb_rules *rules, const struct rule *rule,
                           const struct setting *ours)
{
    const struct slice signature = signature_of(rules, rule, ours->key);

    if (!ctx_can_go_on(rules->ctx))
        return;
    const size_t first = lbi_table_get(&rules->signatures, signature);
    if (first == NO_INDEX) {
        lbi_table_put(&rules->signatures, signature, BUF_COUNT(rules->settings, struct setting));
        return;
    }
    const struct setting *theirs = &BUF_ITEMS(rules->settings, struct setting)[first];
    if (bound_equal(ours->value, theirs->value))
        return;
    lbi_diag_begin(
        rules->ctx, AS_ERROR, DIAG_CONFLICT, ours->place,
        "%s for '%.200s' is %s here, but %s in another rule with the same pattern and arch",
        lb_key_name(ours->key), rule->pattern.text, BOUND_TEXT(ours->value),
        BOUND_TEXT(theirs->value));
    lbi_diag_note(rules->ctx, theirs->place, "the other value is here; keep one of them");
    lbi_diag_end(rules->ctx);
}

bool lbi_rules_add(struct lb_rules *rules, struct rule rule,
                   const struct setting settings[KEY_COUNT])
{
    const size_t index = BUF_COUNT(rules->list, struct rule);

    rule.settings = (struct setting_range){BUF_COUNT(rules->settings, struct setting), 0};
    FOR_EACH_KEY (key) {
        if (settings[key].verb == VERB_NONE)
            continue;
        if (settings[key].verb == VERB_SET)
            check_conflict(rules, &rule, &settings[key]);
        if (!lbi_buf_append(&rules->settings, &settings[key], sizeof settings[key]))
            return false;
        rule.settings.count++;
    }
    rule.same_pattern = lbi_table_get(&rules->exact, rule.pattern.compact);
    if (!ctx_can_go_on(rules->ctx) || !lbi_buf_append(&rules->list, &rule, sizeof rule))
        return false;
    if (!rule.pattern.exact)
        return lbi_buf_append(&rules->glob_rules, &index, sizeof index);
    if (lbi_pattern_needs_names(&rule.pattern))
        rules->exact_needs_names = true;
    return lbi_table_put(&rules->exact, rule.pattern.compact, index);
}
