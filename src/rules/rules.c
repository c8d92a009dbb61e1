#include "rules/rules.h"

#include <stdlib.h>

#include "base/text.h"

struct lb_rules *lb_rules_new(struct lb_ctx *ctx)
{
    struct lb_rules *rules = ctx ? calloc(1, sizeof *rules) : NULL;
    if (!rules)
        return NULL;
    rules->ctx = rules->strings.ctx = rules->exact.ctx = rules->signatures.ctx = ctx;
    rules->selections = rules->arches = rules->list = rules->glob_rules = rules->ir_sources =
        buf_new(ctx);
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
    }
    lbi_buf_free(&rules->ir_sources);
    lbi_buf_free(&rules->selections);
    lbi_buf_free(&rules->arches);
    lbi_buf_free(&rules->list);
    lbi_buf_free(&rules->glob_rules);
    lbi_table_free(&rules->exact);
    lbi_table_free(&rules->signatures);
    lbi_arena_free(&rules->strings);
    free(rules);
}

enum lb_status lbi_rules_end_call(struct lb_rules *rules)
{
    rules->broken |= rules->ctx->status != LB_OK;
    return rules->ctx->status;
}

bool lbi_rules_ask_for_edits(const struct lb_rules *rules)
{
    FOR_EACH_KEY (key)
        if (rules->options[key].verb != VERB_NONE)
            return true;
    return rules->list.length > 0 || rules->ir_sources.length > 0 || rules->target.sm > 0;
}

bool lbi_requests_strip(struct lb_ctx *ctx, struct lb_location at, struct slice name,
                        struct request *requests)
{
    const bool all = slice_is(name, "all");
    enum lb_key named = LB_MAX_THREADS;

    if (!all && !lbi_key_parse(name, &named))
        return diag_fail(ctx, DIAG_UNKNOWN_KEY, at,
                         "cannot strip unknown key '%.*s'; did you mean '%s'?", SLICE_ARGS(name),
                         lbi_key_nearest(name));
    FOR_EACH_KEY (key)
        if ((all ? key != LB_REQUIRED_CLUSTER_BLOCKS : key == named) &&
            requests[key].verb != VERB_SET)
            requests[key] =
                (struct request){VERB_STRIP, bound_none(), (uint32_t)at.line, (uint32_t)at.column};
    return true;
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

static struct slice signature_of(struct lb_rules *rules, const struct rule *rule)
{
    struct buf text = buf_new(rules->ctx);

    lbi_buf_printf(&text, "%d%d%" PRIx64 "\n", rule->if_unset, rule->pattern.exact,
                   hash_arches(rule->arches));
    lbi_buf_append_slice(&text, rule->pattern.compact);
    const struct slice signature =
        slice_make(lbi_arena_copy(&rules->strings, buf_slice(&text)), text.length);
    lbi_buf_free(&text);
    return signature;
}

static void check_against_twins(struct lb_rules *rules, struct rule *rule, size_t index,
                                size_t twin)
{
    const struct rule *list = BUF_ITEMS(rules->list, struct rule);

    FOR_EACH_KEY (key) {
        const struct request *ours = &rule->requests[key];
        const size_t first = twin == NO_INDEX ? NO_INDEX : list[twin].set_by[key];
        rule->set_by[key] = first == NO_INDEX && ours->verb == VERB_SET ? index : first;
        if (first == NO_INDEX || ours->verb != VERB_SET)
            continue;
        const struct request *theirs = &list[first].requests[key];
        if (bound_equal(ours->value, theirs->value))
            continue;
        lbi_diag_begin(
            rules->ctx, AS_ERROR, DIAG_CONFLICT, at_line(rule->place, ours->line, ours->column),
            "%s for '%.200s' is %s here, but %s in another rule with the same pattern and arch",
            lb_key_name(key), rule->pattern.text, BOUND_TEXT(ours->value),
            BOUND_TEXT(theirs->value));
        lbi_diag_note(rules->ctx, at_line(list[first].place, theirs->line, theirs->column),
                      "the other value is here; keep one of them");
        lbi_diag_end(rules->ctx);
    }
}

bool lbi_rules_add(struct lb_rules *rules, struct rule *rule)
{
    const size_t index = BUF_COUNT(rules->list, struct rule);
    const struct slice signature = signature_of(rules, rule);

    if (!ctx_can_go_on(rules->ctx))
        return false;
    check_against_twins(rules, rule, index, lbi_table_get(&rules->signatures, signature));
    rule->same_pattern = lbi_table_get(&rules->exact, rule->pattern.compact);
    if (!lbi_buf_append(&rules->list, rule, sizeof *rule) ||
        !lbi_table_put(&rules->signatures, signature, index))
        return false;
    if (!rule->pattern.exact)
        return lbi_buf_append(&rules->glob_rules, &index, sizeof index);
    rules->exact_needs_names |= lbi_pattern_needs_names(&rule->pattern);
    return lbi_table_put(&rules->exact, rule->pattern.compact, index);
}

/* A file that both vendors share has rules that a run over one vendor's code cannot use. */
static bool is_for_unseen_vendor(const struct lb_rules *rules, const struct rule *rule)
{
    struct slice glob;

    if (!rule->arches || rules->saw_amd == rules->saw_nvidia)
        return false;
    for (struct slice rest = slice_of(rule->arches); lbi_text_next_item(&rest, ',', &glob);)
        if (!(rules->saw_amd ? arch_has_nvidia_prefix(glob) : slice_starts(glob, "gfx")))
            return false;
    return true;
}

void lbi_rules_report_unused(const struct lb_rules *rules)
{
    for (size_t i = 0; i < BUF_COUNT(rules->list, struct rule); i++) {
        const struct rule *rule = &BUF_ITEMS(rules->list, struct rule)[i];
        if (!rule->used && !is_for_unseen_vendor(rules, rule))
            diag_report(rules->ctx, AS_WARNING, DIAG_UNUSED_RULE, rule->place,
                        "the rule for '%.200s'%s%s matches no %skernel", rule->pattern.text,
                        rule->arches ? " on " : "", rule->arches ? rule->arches : "",
                        rules->selections.length > 0 ? "selected " : "");
    }
}

enum lb_status lb_rules_report_unused(struct lb_rules *rules)
{
    ctx_start_call(rules->ctx);
    lbi_rules_report_unused(rules);
    return rules->ctx->status;
}
