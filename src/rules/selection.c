#include "rules/selection.h"

#include <stdlib.h>

#include "base/text.h"

enum { MOST_WAITING_BYTES = 2 << 20 };

struct selection_state {
    bool matched;
    size_t distance;
    char nearest[sizeof((struct names *)NULL)->label];
};

static size_t pattern_count(const struct selection *selection)
{
    return BUF_COUNT(selection->rules->selections, struct pattern);
}

static const struct pattern *pattern_at(const struct selection *selection, size_t index)
{
    return &BUF_ITEMS(selection->rules->selections, struct pattern)[index];
}

bool lbi_selection_open(struct selection *selection, const struct lb_rules *rules)
{
    *selection = (struct selection){.rules = rules, .waiting = buf_new(rules->ctx)};
    selection->unmatched = pattern_count(selection);
    selection->states =
        lbi_ctx_allocate(rules->ctx, selection->unmatched, sizeof *selection->states);
    return selection->states != NULL;
}

void lbi_selection_close(struct selection *selection)
{
    free(selection->states);
    lbi_buf_free(&selection->waiting);
}

static void compare_with(struct selection_state *state, const struct pattern *pattern,
                         struct names *names)
{
    const size_t best = state->nearest[0] == '\0' ? SIZE_MAX : state->distance;
    size_t distance = lbi_text_distance_up_to(pattern->compact, buf_slice(&names->symbol), best);

    if (lbi_pattern_needs_names(pattern)) {
        lbi_names_demangle(names);
        distance = lbi_text_distance_up_to(
            pattern->compact,
            pattern->has_arguments ? buf_slice(&names->full) : lbi_names_bare(names), distance);
        /* Someone who left out the namespace is as near as can be. */
        if (pattern->exact &&
            slice_ends(lbi_names_bare(names), (const char *)pattern->compact.data))
            distance = (size_t)smaller(distance, 1);
    }
    if (distance < best) {
        state->distance = distance;
        memcpy(state->nearest, lbi_names_label(names), sizeof state->nearest);
    }
}

static void compare_waiting(struct selection *selection)
{
    struct names names = lbi_names_new(selection->rules->ctx);
    struct slice symbol;

    for (struct slice rest = buf_slice(&selection->waiting); lbi_text_next_item(&rest, 0, &symbol);)
        if (symbol.length > 0 && lbi_names_set(&names, symbol))
            for (size_t i = 0; i < pattern_count(selection); i++)
                if (!selection->states[i].matched)
                    compare_with(&selection->states[i], pattern_at(selection, i), &names);
    selection->waiting.length = 0;
    lbi_names_free(&names);
}

bool lbi_selection_takes(struct selection *selection, struct names *names)
{
    bool taken = pattern_count(selection) == 0;

    for (size_t i = 0; i < pattern_count(selection); i++) {
        struct selection_state *state = &selection->states[i];
        if ((taken && state->matched) || !lbi_pattern_matches(pattern_at(selection, i), names))
            continue;
        selection->unmatched -= !state->matched;
        taken = state->matched = true;
    }
    if (selection->unmatched > 0) {
        lbi_buf_append(&selection->waiting, lbi_buf_string(&names->symbol),
                       names->symbol.length + 1);
        if (selection->waiting.length > MOST_WAITING_BYTES)
            compare_waiting(selection);
    }
    return taken;
}

void lbi_selection_report_unmatched(struct selection *selection, struct lb_location file)
{
    struct lb_ctx *ctx = selection->rules->ctx;

    if (selection->unmatched > 0)
        compare_waiting(selection);
    for (size_t i = 0; i < pattern_count(selection); i++) {
        const struct selection_state *state = &selection->states[i];
        const char *text = pattern_at(selection, i)->text;
        if (state->matched)
            continue;
        if (state->nearest[0] != '\0')
            diag_report(ctx, AS_ERROR, DIAG_NO_MATCH, file,
                        "no kernel matches '%.200s'; did you mean '%s'?", text, state->nearest);
        else
            diag_report(ctx, AS_ERROR, DIAG_NO_MATCH, file,
                        "no kernel matches '%.200s': the input has no kernels", text);
    }
}
