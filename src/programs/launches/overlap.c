/* To try each pattern on each name would take minutes for the thousands of kernels in a PyTorch
 * trace. But the library looks a name up in a whole set of patterns at once, and nearly all names
 * are selected by no pattern but their own. So the patterns are halved again and again, and each
 * half is tried only on the names of the other half, and on those from outside that the whole
 * selected. */
#include "programs/launches/overlap.h"

struct search {
    struct lb_ctx *ctx;
    const char *const *patterns, *const *names;
    struct buf *overlaps;
};

struct range {
    size_t start, end;
};

struct lb_rules *selection_new(struct lb_ctx *ctx, const char *const *patterns, size_t count)
{
    struct lb_rules *rules = lb_rules_new(ctx);

    if (!rules) {
        lbi_diag_no_memory(ctx);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        if (lb_rules_select(rules, patterns[i]) != LB_OK) {
            lb_rules_free(rules);
            return NULL;
        }
    }
    return rules;
}

static bool keep_if_selected(const struct search *search, struct lb_rules *rules, size_t name,
                             struct buf *selected)
{
    if (lb_rules_selects(rules, search->names[name]))
        lbi_buf_append(selected, &name, sizeof name);
    return ctx_can_go_on(search->ctx);
}

/* Of the names in `sibling` and in `outsiders`, keeps those that a pattern in `half` selects. */
static bool select_names(const struct search *search, struct range half, struct range sibling,
                         const struct buf *outsiders, struct buf *selected)
{
    struct lb_rules *rules =
        selection_new(search->ctx, search->patterns + half.start, half.end - half.start);
    bool ok = rules != NULL;

    for (size_t name = sibling.start; ok && name < sibling.end; name++)
        ok = keep_if_selected(search, rules, name, selected);
    for (size_t i = 0; ok && i < BUF_COUNT(*outsiders, size_t); i++)
        ok = keep_if_selected(search, rules, BUF_ITEMS(*outsiders, size_t)[i], selected);
    lb_rules_free(rules);
    return ok;
}

static bool add_overlaps(const struct search *search, size_t pattern, const struct buf *names)
{
    for (size_t i = 0; i < BUF_COUNT(*names, size_t); i++) {
        const struct overlap overlap = {pattern, BUF_ITEMS(*names, size_t)[i]};
        if (!lbi_buf_append(search->overlaps, &overlap, sizeof overlap))
            return false;
    }
    return true;
}

/* `outsiders` holds the names outside `range` that some pattern in it selects. */
static bool search_range(const struct search *search, struct range range,
                         const struct buf *outsiders)
{
    const size_t middle = range.start + (range.end - range.start) / 2;
    const struct range halves[] = {{range.start, middle}, {middle, range.end}};
    bool ok = true;

    if (middle == range.start)
        return add_overlaps(search, range.start, outsiders);
    for (size_t i = 0; ok && i < 2; i++) {
        struct buf selected = buf_new(search->ctx);
        ok = select_names(search, halves[i], halves[1 - i], outsiders, &selected);
        if (ok)
            ok = search_range(search, halves[i], &selected);
        lbi_buf_free(&selected);
    }
    return ok;
}

static int compare_overlaps(const void *left, const void *right)
{
    const struct overlap *a = left;
    const struct overlap *b = right;

    if (a->pattern != b->pattern)
        return compare_numbers(a->pattern, b->pattern);
    return compare_numbers(a->name, b->name);
}

bool overlap_find_all(const char *const *patterns, const char *const *names, size_t count,
                      struct buf *overlaps)
{
    const struct search search = {overlaps->ctx, patterns, names, overlaps};
    const struct buf none = buf_new(overlaps->ctx);

    if (!search_range(&search, (struct range){0, count}, &none))
        return false;
    lbi_buf_sort(overlaps, sizeof(struct overlap), compare_overlaps);
    return true;
}
