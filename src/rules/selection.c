#include "rules/selection.h"

#include <stdlib.h>

static size_t pattern_count(const struct selection *selection)
{
    return BUF_COUNT(selection->rules->selections, struct pattern);
}

bool lbi_selection_open(struct selection *selection, const struct lb_rules *rules)
{
    *selection = (struct selection){
        .rules = rules, .found = buf_new(rules->ctx), .hints = lbi_hints_new(rules->ctx)};
    selection->unmatched = pattern_count(selection);
    selection->matched = lbi_ctx_allocate(rules->ctx, selection->unmatched, sizeof(bool));
    return selection->matched != NULL;
}

void lbi_selection_close(struct selection *selection)
{
    free(selection->matched);
    lbi_buf_free(&selection->found);
    lbi_hints_free(&selection->hints);
}

static const struct pattern *unmatched_pattern(const void *user, size_t number)
{
    const struct selection *selection = user;
    return selection->matched[number] ? NULL : selection_at(selection->rules, number);
}

static struct misses misses_of(const struct selection *selection)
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
        const bool is_new = !selection->matched[number];
        if (taken && !is_new)
            continue;
        if (!lbi_pattern_matches(selection_at(selection->rules, number), names))
            continue;
        if (is_new)
            selection->unmatched--;
        selection->matched[number] = true;
        taken = true;
    }
    if (selection->unmatched > 0) {
        const struct misses misses = misses_of(selection);
        lbi_hints_add_kernel(&selection->hints, names, &misses);
    }
    return taken;
}

void lbi_selection_report_unmatched(struct selection *selection, struct lb_location file)
{
    const struct misses misses = misses_of(selection);
    struct lb_ctx *ctx = selection->rules->ctx;

    lbi_hints_compare(&selection->hints, &misses);
    for (size_t number = 0; number < pattern_count(selection); number++) {
        const char *text = selection_at(selection->rules, number)->text;
        if (selection->matched[number])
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
