/* The patterns of lb_rules_select, applied to one input or to one name. */
#include "rules/rules.h"

static size_t pattern_count(const struct selection *selection)
{
    return BUF_COUNT(selection->rules->selections, struct pattern);
}

bool lbi_selection_open(struct selection *selection, const struct lb_rules *rules)
{
    if (!selection->rules)
        *selection = (struct selection){.rules = rules,
                                        .matched = buf_new(rules->ctx),
                                        .found = buf_new(rules->ctx),
                                        .hints = lbi_hints_new(rules->ctx)};
    const size_t added = pattern_count(selection) - BUF_COUNT(selection->matched, bool);
    if (added > 0 && !lbi_buf_append_zeros(&selection->matched, added * sizeof(bool)))
        return false;
    selection->unmatched += added;
    return true;
}

static bool pattern_has_matched(const struct selection *selection, size_t number)
{
    return number < BUF_COUNT(selection->matched, bool) &&
           BUF_ITEMS(selection->matched, bool)[number];
}

void lbi_selection_close(struct selection *selection)
{
    lbi_buf_free(&selection->matched);
    lbi_buf_free(&selection->found);
    lbi_hints_free(&selection->hints);
}

static const struct pattern *unmatched_pattern(const void *user, size_t number)
{
    const struct selection *selection = user;
    return pattern_has_matched(selection, number) ? NULL : selection_at(selection->rules, number);
}

static struct misses selection_misses(const struct selection *selection)
{
    return (struct misses){pattern_count(selection), unmatched_pattern, selection};
}

bool lbi_selection_takes(struct selection *selection, struct names *names)
{
    bool taken = false;

    if (pattern_count(selection) == 0)
        return true;
    selection->saw_kernel = true;
    lbi_index_find(&selection->rules->selection_index, names, &selection->found);
    for (size_t i = 0; i < BUF_COUNT(selection->found, size_t); i++) {
        const size_t number = BUF_ITEMS(selection->found, size_t)[i];
        const bool is_new = !pattern_has_matched(selection, number);
        if (taken && !is_new)
            continue;
        if (!lbi_pattern_matches(selection_at(selection->rules, number), names))
            continue;
        if (is_new)
            selection->unmatched--;
        BUF_ITEMS(selection->matched, bool)[number] = true;
        taken = true;
    }
    if (selection->unmatched > 0) {
        const struct misses misses = selection_misses(selection);
        lbi_hints_add_kernel(&selection->hints, names, &misses);
    }
    return taken;
}

void lbi_selection_report_unmatched(struct selection *selection, struct lb_location file)
{
    const struct misses misses = selection_misses(selection);
    struct lb_ctx *ctx = selection->rules->ctx;

    lbi_hints_compare(&selection->hints, &misses);
    for (size_t number = 0; number < pattern_count(selection); number++) {
        const char *text = selection_at(selection->rules, number)->text;
        if (pattern_has_matched(selection, number))
            continue;
        const struct hint hint = lbi_hints_get(&selection->hints, number);
        if (hint.name)
            diag_report(ctx, AS_ERROR, DIAG_NO_MATCH, file,
                        "no kernel matches '%.200s'; did you mean '%s'?", text, hint.name);
        else
            diag_report(ctx, AS_ERROR, DIAG_NO_MATCH, file, "no kernel matches '%.200s'%s", text,
                        selection->saw_kernel ? "" : ": the input has no kernels");
    }
}

static bool has_pattern_that(bool (*fits)(const struct pattern *, struct names *),
                             const struct lb_rules *rules, struct names *names)
{
    struct buf found = buf_new(rules->ctx);
    bool has_one = false;

    lbi_index_find(&rules->selection_index, names, &found);
    for (size_t i = 0; i < BUF_COUNT(found, size_t) && !has_one; i++)
        has_one = fits(selection_at(rules, BUF_ITEMS(found, size_t)[i]), names);
    lbi_buf_free(&found);
    return has_one;
}

bool lbi_rules_select(const struct lb_rules *rules, struct names *names)
{
    return rules->selections.length == 0 || has_pattern_that(lbi_pattern_matches, rules, names);
}

int lb_rules_selects(struct lb_rules *rules, const char *name)
{
    if (!name || !lbi_rules_start_call(rules))
        return 0;
    if (rules->selections.length == 0)
        return 1;
    struct names names = lbi_names_new(rules->ctx);
    const bool is_selected =
        lbi_names_set_printed(&names, slice_of(name)) && lbi_rules_select(rules, &names);

    lbi_names_free(&names);
    return is_selected;
}

int lb_rules_names(struct lb_rules *rules, const char *symbol)
{
    if (!symbol || !lbi_rules_start_call(rules))
        return 0;
    struct names names = lbi_names_new(rules->ctx);
    const bool is_named = lbi_names_set(&names, slice_of(symbol)) &&
                          has_pattern_that(lbi_pattern_names, rules, &names);

    lbi_names_free(&names);
    return is_named;
}
