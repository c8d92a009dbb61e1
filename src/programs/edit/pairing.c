/* Kernels pair up by name, parameters, format and architecture. Demangling is slow, so those whose
 * symbol occurs as often on both sides are paired first, by that symbol. Only the rest, such as
 * those whose symbol holds a hash of the checkout path, are demangled.
 *
 * Several kernels can share all four, as static ones from several source files do, and a link may
 * put them in any order. Such a group has a regression only if no way to pair it avoids one. That
 * is a maximum bipartite matching, found here by breadth-first search for augmenting paths. */
#include "programs/edit/pairing.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/table.h"
#include "programs/edit/signature.h"

struct entry {
    uint64_t hash; /* of the key, to spare the sort most of its long comparisons */
    const char *key;
    bool is_saved;
    struct snapshot *kernel;
    /* For the search, in a saved kernel: */
    struct entry *holder;       /* the new kernel that is paired with it */
    struct entry *reached_from; /* the new kernel that would take it over */
    /* And in a new one: */
    struct entry *held;
    struct entry *next_in_queue;
};

/* The entries with one key, format and architecture. */
struct group {
    struct entry *saved, *now;
    size_t saved_count, now_count;
};

static int compare_identity(const struct entry *a, const struct entry *b)
{
    int order = compare_numbers(a->hash, b->hash);

    if (order == 0)
        order = strcmp(a->kernel->arch, b->kernel->arch);
    if (order == 0)
        order = strcmp(a->kernel->format, b->kernel->format);
    if (order == 0 && a->key != b->key)
        order = strcmp(a->key, b->key);
    return order;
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

    snapshots_compare(saved->kernel, now->kernel, &changes);
    return changes.count;
}

static bool would_pass(const struct entry *saved, const struct entry *now)
{
    struct changes changes;

    snapshots_compare(saved->kernel, now->kernel, &changes);
    return !changes_include(&changes, CHANGE_WORSE) && !changes_include(&changes, CHANGE_UNKNOWN);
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

/* NULL when out of memory. */
static const char *key_of(const struct snapshot *kernel, enum pass pass, struct arena *strings)
{
    if (pass == BY_SYMBOL)
        return kernel->symbol;
    char *signature = signature_of(kernel->symbol);
    if (!signature) {
        lbi_diag_no_memory(strings->ctx);
        return NULL;
    }
    const char *kept = lbi_arena_copy(strings, slice_of(signature));
    free(signature);
    return kept;
}

static bool add_unpaired(struct buf *entries, struct buf *kernels, bool is_saved, enum pass pass,
                         struct arena *strings)
{
    for (size_t i = 0; i < BUF_COUNT(*kernels, struct snapshot); i++) {
        struct snapshot *kernel = &BUF_ITEMS(*kernels, struct snapshot)[i];
        if (kernel->partner || kernel->is_unchanged)
            continue;
        const char *key = key_of(kernel, pass, strings);
        if (!key)
            return false;
        const struct entry entry = {.hash = lbi_table_hash(slice_of(key)),
                                    .key = key,
                                    .is_saved = is_saved,
                                    .kernel = kernel};
        if (!lbi_buf_append(entries, &entry, sizeof entry))
            return false;
    }
    return true;
}

static bool run_pass(struct lb_ctx *ctx, struct buf *saved, struct buf *now, enum pass pass)
{
    struct arena strings = {.ctx = ctx};
    struct buf entries = buf_new(ctx);

    bool ok = add_unpaired(&entries, saved, true, pass, &strings);
    if (ok)
        ok = add_unpaired(&entries, now, false, pass, &strings);
    if (ok)
        pair_groups(&entries, pass);
    lbi_buf_free(&entries);
    lbi_arena_free(&strings);
    return ok;
}

bool pair_kernels(struct lb_ctx *ctx, struct buf *saved, struct buf *now)
{
    if (!run_pass(ctx, saved, now, BY_SYMBOL))
        return false;
    return run_pass(ctx, saved, now, BY_SIGNATURE);
}
