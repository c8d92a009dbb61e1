#include "rules/rules.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/typo.h"
#include "model/arch_list.h"

struct lb_rules *lb_rules_new(struct lb_ctx *ctx)
{
    struct lb_rules *rules = ctx ? calloc(1, sizeof *rules) : NULL;
    if (!rules)
        return NULL;
    rules->linkage = malloc(sizeof *rules->linkage);
    rules->parts = calloc(1, sizeof *rules->parts);
    if (!rules->linkage || !rules->parts) {
        free(rules->linkage);
        free(rules->parts);
        free(rules);
        return NULL;
    }
    *rules->linkage = linkage_new(ctx);
    rules->ctx = rules->strings.ctx = rules->signatures.ctx = ctx;
    rules->selections = rules->arches = rules->selected_arches = rules->ir_sources = buf_new(ctx);
    rules->list = rules->settings = rules->launches = buf_new(ctx);
    rules->index = rules->selection_index = lbi_index_new(ctx);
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
    lbi_buf_free(&rules->launches);
    lbi_buf_free(&rules->selected_arches);
    lbi_buf_free(&rules->finished_runs.matched);
    lbi_buf_free(&rules->finished_runs.arches_found);
    lbi_hints_free(&rules->finished_runs.hints);
    lbi_selection_close(rules->parts);
    free(rules->parts);
    lbi_index_free(&rules->index);
    lbi_index_free(&rules->selection_index);
    lbi_table_free(&rules->signatures);
    lbi_arena_free(&rules->strings);
    linkage_free(rules->linkage);
    free(rules->linkage);
    free(rules);
}

bool lbi_rules_start_call(struct lb_rules *rules)
{
    if (!rules)
        return false;
    ctx_start_call(rules->ctx);
    return true;
}

bool lbi_rules_start_call_with(struct lb_rules *rules, const void *argument, const char *name)
{
    if (!lbi_rules_start_call(rules))
        return false;
    if (argument)
        return true;
    rules->broken = true;
    return diag_fail(rules->ctx, DIAG_USAGE, at_nowhere(), "the %s is NULL", name);
}

enum lb_status lbi_rules_end_call(struct lb_rules *rules)
{
    if (rules->ctx->status != LB_OK)
        rules->broken = true;
    return rules->ctx->status;
}

bool lbi_rules_have_options(const struct lb_rules *rules)
{
    FOR_EACH_KEY (key)
        if (rules->options[key].verb != VERB_NONE)
            return true;
    return false;
}

bool lbi_rules_ask_for_edits(const struct lb_rules *rules)
{
    return lbi_rules_have_options(rules) || rules->settings.length > 0 ||
           rules->ir_sources.length > 0 || rules->target.sm > 0;
}

bool lbi_rules_may_edit(const struct lb_rules *rules)
{
    if (lbi_rules_ask_for_edits(rules) || (rules->flags & LB_CLAMP))
        return true;
    for (size_t i = 0; i < BUF_COUNT(rules->list, struct rule); i++)
        if (rules_at(rules, i)->clamp)
            return true;
    return false;
}

bool lbi_check_key(struct lb_ctx *ctx, enum lb_key key)
{
    if (!lb_key_name(key))
        return diag_fail(ctx, DIAG_USAGE, at_nowhere(), "there is no key number %d", (int)key);
    return true;
}

bool lbi_settings_merge(struct lb_ctx *ctx, struct setting settings[KEY_COUNT],
                        struct setting added)
{
    struct setting *held = &settings[added.key];

    if (held->verb != VERB_SET)
        *held = added;
    else if (added.verb == VERB_SET && !bound_equal(held->value, added.value))
        return diag_fail(ctx, DIAG_USAGE, added.place, "%s is given twice, as %s and as %s",
                         lb_key_name(added.key), VALUE_TEXT(added.key, held->value),
                         VALUE_TEXT(added.key, added.value));
    return true;
}

bool lbi_settings_strip(struct lb_ctx *ctx, struct lb_location at, struct slice name,
                        enum source source, struct setting settings[KEY_COUNT])
{
    const bool all = slice_is(name, "all");
    enum lb_key named = (enum lb_key)0;

    if (!all && !lbi_key_parse(name, &named)) {
        const char *const names[] = {lbi_key_nearest(name), "all"};
        return diag_fail(ctx, DIAG_UNKNOWN_KEY, at, "cannot strip unknown key '%.*s'%s",
                         SLICE_ARGS(name), lbi_suggest(name, names, COUNT_OF(names)).text);
    }
    FOR_EACH_KEY (key) {
        const bool is_named = all ? !lbi_key(key)->survives_strip_all : key == named;
        /* "all" passes over what cannot be stripped, so it must not replace a strip by name. */
        if (!is_named || settings[key].verb == VERB_SET ||
            (all && settings[key].verb == VERB_STRIP))
            continue;
        settings[key] = setting_strip(key, source, at);
        settings[key].is_of_all = all;
    }
    return true;
}

bool lbi_rule_set_arches(struct lb_rules *rules, struct lb_location at, struct slice list,
                         struct rule *rule)
{
    struct buf clean = buf_new(rules->ctx);

    if (lbi_arch_list_read(at, list, ARCHES_TO_MATCH, &clean))
        rule->arches = lbi_arena_copy(&rules->strings, buf_slice(&clean));
    lbi_buf_free(&clean);
    return rule->arches != NULL;
}

bool lbi_rule_may_be_for(const struct rule *rule, enum lb_vendor vendor)
{
    struct slice glob;

    if (!rule->arches)
        return true;
    for (struct slice rest = slice_of(rule->arches); lbi_text_next_item(&rest, ',', &glob);)
        if (vendor == LB_AMD ? !arch_has_nvidia_prefix(glob) : !slice_starts(glob, "gfx"))
            return true;
    return false;
}

bool lbi_rule_add_launch(struct lb_rules *rules, struct launch launch, struct rule *rule)
{
    if (bound_is_set(launch.block)) {
        const uint64_t threads = lbi_bound_product(launch.block);
        if (threads > UINT32_MAX)
            return diag_fail(rules->ctx, DIAG_INVALID_VALUE, launch.place,
                             "a block of %s has more threads than fit in 32 bits",
                             BOUND_TEXT(launch.block));
        if (launch.threads != 0 && launch.threads != threads)
            return diag_fail(rules->ctx, DIAG_INVALID_VALUE, launch.place,
                             "a block of %s has %" PRIu64 " threads, not %" PRIu32,
                             BOUND_TEXT(launch.block), threads, launch.threads);
        launch.threads = (uint32_t)threads;
    }
    if (bound_is_set(launch.cluster)) {
        const uint64_t blocks = lbi_bound_product(launch.cluster);
        if (launch.cluster_blocks != 0 && launch.cluster_blocks != blocks)
            return diag_fail(rules->ctx, DIAG_INVALID_VALUE, launch.place,
                             "a cluster of %s has %" PRIu64 " blocks, not %" PRIu64,
                             BOUND_TEXT(launch.cluster), blocks, launch.cluster_blocks);
        launch.cluster_blocks = blocks;
    }
    if (launch.shared > 0 && launch.has_dynamic_shared)
        return diag_fail(
            rules->ctx, DIAG_INVALID_VALUE, launch.place,
            "a launch has 'dynamic_shared' or 'shared', which includes it, but not both");
    if (rule->launches.count == 0)
        rule->launches.first = BUF_COUNT(rules->launches, struct launch);
    rule->launches.count++;
    return lbi_buf_append(&rules->launches, &launch, sizeof launch);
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

/* Rules with one signature apply to the same kernels, so of two values one would be dead. Between
 * files that is the purpose: the later overrides the earlier. */
static struct slice signature_of(struct lb_rules *rules, const struct rule *rule, const char *key)
{
    const struct pattern *pattern = &rule->pattern;
    struct buf text = buf_new(rules->ctx);

    lbi_buf_printf(&text, "%zu %s %d %d %d %" PRIx64 "\n", rule->file_number, key, rule->if_unset,
                   pattern->exact, pattern->is_symbol, hash_arches(rule->arches));
    lbi_buf_append_slice(&text, pattern->is_symbol ? slice_of(pattern->text) : pattern->compact);
    const struct slice signature =
        slice_make(lbi_arena_copy(&rules->strings, buf_slice(&text)), text.length);
    lbi_buf_free(&text);
    return signature;
}

/* The first earlier rule that gives `key` a value for the same kernels as the last rule, or NULL.
 * The last rule becomes that rule if there is none. */
static const struct rule *find_rival(struct lb_rules *rules, const char *key)
{
    const size_t last = BUF_COUNT(rules->list, struct rule) - 1;
    const struct slice signature = signature_of(rules, rules_at(rules, last), key);

    if (!ctx_can_go_on(rules->ctx))
        return NULL;
    const size_t first = lbi_table_get(&rules->signatures, signature);
    if (first != NO_INDEX)
        return rules_at(rules, first);
    lbi_table_put(&rules->signatures, signature, last);
    return NULL;
}

/* One rule's value for a key or a budget. */
struct claim {
    struct bound_string value;
    struct lb_location place;
};

static void check_agreement(struct lb_ctx *ctx, const struct rule *rule, const char *key,
                            struct claim ours, struct claim theirs)
{
    if (strcmp(ours.value.text, theirs.value.text) == 0)
        return;
    lbi_diag_begin(
        ctx, AS_ERROR, DIAG_CONFLICT, ours.place,
        "%s for '%.200s' is %s here, but %s in another rule with the same pattern and arch", key,
        rule->pattern.text, ours.value.text, theirs.value.text);
    lbi_diag_note(ctx, theirs.place, "the other value is here; keep one of them");
    lbi_diag_end(ctx);
}

/* The rule has the key. */
static struct claim claim_on_key(const struct lb_rules *rules, const struct rule *rule,
                                 enum lb_key key)
{
    const struct setting *setting = settings_in(&rules->settings, rule->settings);

    while (setting->key != key)
        setting++;
    return (struct claim){lbi_value_format(key, setting->value), setting->place};
}

static struct claim claim_on_budget(const struct rule *rule, enum lb_budget_kind kind)
{
    return (struct claim){lbi_bound_format(bound_count(rule->budgets[kind].limit)),
                          rule->budgets[kind].place};
}

/* For the rule that was added last. */
static void check_conflicts(struct lb_rules *rules, const struct rule *rule,
                            const struct setting settings[KEY_COUNT])
{
    FOR_EACH_KEY (key) {
        if (settings[key].verb != VERB_SET)
            continue;
        const struct rule *rival = find_rival(rules, lb_key_name(key));
        if (rival)
            check_agreement(rules->ctx, rule, lb_key_name(key), claim_on_key(rules, rule, key),
                            claim_on_key(rules, rival, key));
    }
    FOR_EACH_BUDGET (kind) {
        if (!rule->budgets[kind].is_set)
            continue;
        const struct rule *rival = find_rival(rules, budget_name(kind));
        if (rival)
            check_agreement(rules->ctx, rule, budget_name(kind), claim_on_budget(rule, kind),
                            claim_on_budget(rival, kind));
    }
}

bool lbi_rules_add(struct lb_rules *rules, struct rule *rule,
                   const struct setting settings[KEY_COUNT])
{
    const size_t index = BUF_COUNT(rules->list, struct rule);

    FOR_EACH_BUDGET (kind)
        rule->budgets[kind].has_arch = rule->arches != NULL;
    for (size_t i = 0; i < rule->launches.count; i++) {
        struct launch *launch =
            &BUF_ITEMS(rules->launches, struct launch)[rule->launches.first + i];
        launch->has_arch = rule->arches != NULL;
        launch->is_traced = rule->traced;
    }
    rule->settings = (struct setting_range){BUF_COUNT(rules->settings, struct setting), 0};
    FOR_EACH_KEY (key) {
        if (settings[key].verb == VERB_NONE)
            continue;
        if (!lbi_buf_append(&rules->settings, &settings[key], sizeof settings[key]))
            return false;
        rule->settings.count++;
    }
    if (!ctx_can_go_on(rules->ctx) || !lbi_buf_append(&rules->list, rule, sizeof *rule))
        return false;
    check_conflicts(rules, rule, settings);
    return lbi_index_add(&rules->index, &rule->pattern, index);
}
