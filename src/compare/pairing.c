/* Kernels pair up by name, parameters, format and architecture. Demangling is slow, so those whose
 * symbol occurs as often on both sides are paired first, by that symbol. Only the rest, such as
 * those whose symbol holds a hash of the checkout path, are demangled.
 *
 * Several kernels can share all four, as static ones from several source files do, and a link may
 * put them in any order. Such a group has a regression only if no way to pair it avoids one. That
 * is a maximum bipartite matching, found here by breadth-first search for augmenting paths. */
#include "base/arena.h"
#include "base/table.h"
#include "compare/compare.h"
#include "model/names.h"

struct entry {
    uint64_t hash;   /* of the key, to spare the sort most of its long comparisons */
    const char *key; /* the format, the architecture, and the symbol or signature */
    bool is_saved;
    struct diff_kernel *kernel;
    /* For the search, in a saved kernel: */
    struct entry *holder;       /* the new kernel that is paired with it */
    struct entry *reached_from; /* the new kernel that would take it over */
    /* And in a new one: */
    struct entry *held;
    struct entry *next_in_queue;
};

/* The entries with one key. */
struct group {
    struct entry *saved, *now;
    size_t saved_count, now_count;
};

static int compare_identity(const struct entry *a, const struct entry *b)
{
    const int order = compare_numbers(a->hash, b->hash);

    return order != 0 ? order : strcmp(a->key, b->key);
}

/* Within a group the saved kernels come first, and each side keeps its order. */
static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    const int order = compare_identity(a, b);

    if (order != 0)
        return order;
    if (a->is_saved != b->is_saved)
        return a->is_saved ? -1 : 1;
    return compare_numbers((uintptr_t)a->kernel, (uintptr_t)b->kernel);
}

static void join(struct entry *saved, struct entry *now)
{
    saved->holder = now;
    now->held = saved;
    saved->kernel->partner = now->kernel;
    now->kernel->partner = saved->kernel;
}

static size_t count_changes(const struct entry *saved, const struct entry *now)
{
    struct changes changes;

    lbi_records_compare(&saved->kernel->record, &now->kernel->record, &changes);
    return changes.count;
}

static bool would_pass(const struct entry *saved, const struct entry *now)
{
    struct changes changes;

    lbi_records_compare(&saved->kernel->record, &now->kernel->record, &changes);
    return !(changes.verdicts & (LB_WORSE | LB_UNCHECKED));
}

/* Takes the free saved kernel that differs least, if it has at most `most_changes`. */
static void join_nearest(const struct group *group, struct entry *now, size_t most_changes)
{
    struct entry *nearest = NULL;
    size_t fewest = SIZE_MAX;

    for (size_t i = 0; i < group->saved_count && fewest > 0; i++) {
        if (group->saved[i].holder)
            continue;
        const size_t count = count_changes(&group->saved[i], now);
        if (count < fewest) {
            fewest = count;
            nearest = &group->saved[i];
        }
    }
    if (nearest && fewest <= most_changes)
        join(nearest, now);
}

/* Each new kernel on the path moves to the saved one that it reached. */
static void shift_along_path(struct entry *saved)
{
    while (saved) {
        struct entry *now = saved->reached_from;
        struct entry *released = now->held;
        join(saved, now);
        saved = released;
    }
}

/* A search that fails keeps its marks, since nothing that it reached leads to a free kernel. */
static void augment(const struct group *group, struct entry *start)
{
    struct entry *last = start;

    for (struct entry *now = start; now; now = now->next_in_queue) {
        for (size_t i = 0; i < group->saved_count; i++) {
            struct entry *saved = &group->saved[i];
            if (saved->reached_from || !would_pass(saved, now))
                continue;
            saved->reached_from = now;
            if (!saved->holder) {
                shift_along_path(saved);
                for (size_t j = 0; j < group->saved_count; j++)
                    group->saved[j].reached_from = NULL;
                return;
            }
            last->next_in_queue = saved->holder;
            last = saved->holder;
            last->next_in_queue = NULL;
        }
    }
}

static void pair_group(const struct group *group)
{
    if (group->saved_count == 1 && group->now_count == 1) {
        join(group->saved, group->now);
        return;
    }
    for (size_t i = 0; i < group->now_count; i++)
        join_nearest(group, &group->now[i], 0);
    for (size_t i = 0; i < group->now_count; i++)
        if (!group->now[i].held)
            augment(group, &group->now[i]);
    for (size_t i = 0; i < group->now_count; i++)
        if (!group->now[i].held)
            join_nearest(group, &group->now[i], SIZE_MAX);
}

enum pass { BY_SYMBOL, BY_SIGNATURE };

static void pair_groups(struct buf *list, enum pass pass)
{
    struct entry *entries = BUF_ITEMS(*list, struct entry);
    const size_t count = BUF_COUNT(*list, struct entry);

    lbi_buf_sort(list, sizeof(struct entry), compare_entries);
    for (size_t start = 0, end = 0; start < count; start = end) {
        struct group group = {.saved = &entries[start]};
        for (; end < count && compare_identity(&entries[start], &entries[end]) == 0; end++) {
            if (entries[end].is_saved)
                group.saved_count++;
            else
                group.now_count++;
        }
        group.now = group.saved + group.saved_count;
        if (pass == BY_SIGNATURE || group.saved_count == group.now_count)
            pair_group(&group);
    }
}

struct pairing {
    enum pass pass;
    struct buf entries;
    struct arena keys;
    struct buf key; /* the one that is being made */
    struct names names;
};

/* JSON can hold only the escaped form of text that is not UTF-8, so keys are made of that. */
static void append_escaped(struct buf *out, const char *text)
{
    const size_t length = lb_escape(text, NULL, 0);

    if (lbi_buf_reserve(out, length))
        out->length += lb_escape(text, (char *)out->data + out->length, length + 1);
}

/* NULL when out of memory. */
static const char *key_of(struct pairing *pairing, const struct lb_record *record)
{
    struct buf *key = &pairing->key;

    key->length = 0;
    append_escaped(key, record->format);
    lbi_buf_append_text(key, "\n");
    append_escaped(key, record->arch);
    lbi_buf_append_text(key, "\n");
    const size_t name_start = key->length;
    append_escaped(key, record->symbol);
    if (pairing->pass == BY_SIGNATURE &&
        lbi_names_set(&pairing->names, slice_from(buf_slice(key), name_start))) {
        key->length = name_start;
        lbi_buf_append_slice(key, lbi_names_get(&pairing->names, NAME_SIGNATURE));
    }
    return ctx_can_go_on(key->ctx) ? lbi_arena_copy(&pairing->keys, buf_slice(key)) : NULL;
}

static bool add_unpaired(struct pairing *pairing, struct buf *kernels, bool is_saved)
{
    for (size_t i = 0; i < BUF_COUNT(*kernels, struct diff_kernel); i++) {
        struct diff_kernel *kernel = &BUF_ITEMS(*kernels, struct diff_kernel)[i];
        if (kernel->partner || kernel->is_unchanged)
            continue;
        const char *key = key_of(pairing, &kernel->record);
        if (!key)
            return false;
        const struct entry entry = {.hash = lbi_table_hash(slice_of(key)),
                                    .key = key,
                                    .is_saved = is_saved,
                                    .kernel = kernel};
        if (!lbi_buf_append(&pairing->entries, &entry, sizeof entry))
            return false;
    }
    return true;
}

static bool run_pass(struct buf *before, struct buf *after, enum pass pass)
{
    struct lb_ctx *ctx = before->ctx;
    struct pairing pairing = {pass, buf_new(ctx), {.ctx = ctx}, buf_new(ctx), lbi_names_new(ctx)};
    const bool ok = add_unpaired(&pairing, before, true) && add_unpaired(&pairing, after, false);

    if (ok)
        pair_groups(&pairing.entries, pass);
    lbi_buf_free(&pairing.entries);
    lbi_arena_free(&pairing.keys);
    lbi_buf_free(&pairing.key);
    lbi_names_free(&pairing.names);
    return ok;
}

bool lbi_pair_kernels(struct buf *before, struct buf *after)
{
    return run_pass(before, after, BY_SYMBOL) && run_pass(before, after, BY_SIGNATURE);
}
