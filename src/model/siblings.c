#include "model/siblings.h"

void lbi_siblings_free(struct siblings *siblings)
{
    lbi_table_free(&siblings->labels);
    lbi_arena_free(&siblings->strings);
}

static size_t count_of(const struct siblings *siblings, const char *label)
{
    const size_t count = lbi_table_get(&siblings->labels, slice_of(label));
    return count == NO_INDEX ? 0 : count;
}

static bool count_label(struct siblings *siblings, const char *label)
{
    const char *kept = lbi_arena_copy(&siblings->strings, slice_of(label));
    return kept && lbi_table_put(&siblings->labels, slice_of(kept), count_of(siblings, kept) + 1);
}

static void count_labels(struct siblings *siblings, struct lb_ctx *ctx)
{
    struct names names = lbi_names_new(ctx);
    bool ok = true;

    siblings->labels.ctx = siblings->strings.ctx = ctx;
    for (size_t i = 0; ok && i < siblings->symbols->count; i++) {
        ok = lbi_names_set(&names, lbi_table_key(siblings->symbols, i)) &&
             count_label(siblings, lbi_names_label(&names));
        if (ok && names.full.length > SHORT_LABEL_BYTES)
            ok = count_label(siblings, lbi_names_label_whole(&names));
    }
    lbi_names_free(&names);
}

const char *lbi_siblings_label(struct siblings *siblings, struct names *names)
{
    if (strlen(lbi_names_label_with_parameters(names)) <= SHORT_LABEL_BYTES)
        return lbi_names_label_with_parameters(names);
    if (siblings && !siblings->labels.ctx)
        count_labels(siblings, names->symbol.ctx);
    if (!siblings || count_of(siblings, lbi_names_label(names)) <= 1)
        return lbi_names_label(names);
    if (count_of(siblings, lbi_names_label_whole(names)) <= 1)
        return lbi_names_label_whole(names);
    return lbi_names_label_with_parameters(names);
}
