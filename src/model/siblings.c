#include "model/siblings.h"

void lbi_siblings_free(struct siblings *siblings)
{
    lbi_table_free(&siblings->short_labels);
    lbi_arena_free(&siblings->strings);
}

static size_t count_of(const struct siblings *siblings, struct slice label)
{
    const size_t count = lbi_table_get(&siblings->short_labels, label);
    return count == NO_INDEX ? 0 : count;
}

static void count_short_labels(struct siblings *siblings, struct lb_ctx *ctx)
{
    struct names names = lbi_names_new(ctx);

    siblings->short_labels.ctx = siblings->strings.ctx = ctx;
    for (size_t i = 0; i < siblings->symbols->count; i++) {
        if (!lbi_names_set(&names, lbi_table_key(siblings->symbols, i)))
            break;
        const char *label = lbi_arena_copy(&siblings->strings, slice_of(lbi_names_label(&names)));
        if (!label || !lbi_table_put(&siblings->short_labels, slice_of(label),
                                     count_of(siblings, slice_of(label)) + 1))
            break;
    }
    lbi_names_free(&names);
}

const char *lbi_siblings_label(struct siblings *siblings, struct names *names)
{
    const char *whole = lbi_names_label_with_parameters(names);

    if (strlen(whole) <= SHORT_LABEL_BYTES)
        return whole;
    if (!siblings)
        return lbi_names_label(names);
    if (!siblings->short_labels.ctx)
        count_short_labels(siblings, names->symbol.ctx);
    const char *brief = lbi_names_label(names);
    return count_of(siblings, slice_of(brief)) > 1 ? lbi_names_label_with_parameters(names) : brief;
}
