/* Several kernels can share every key, as static ones from several sources do in one program, and a
 * link may put them in any order. Such a group has a regression only if no way to pair it avoids
 * one. That is a maximum bipartite matching, found by breadth-first search for augmenting paths.
 *
 * The search is quadratic. So equal kernels are paired first, and the rest are sorted by their
 * figures and matched a batch at a time. A large group may then fail although some pairing passes,
 * but never the reverse. */
#include <stdlib.h>

#include "compare/compare.h"

enum { BATCH = 32 };

static int compare_figures(const void *left, const void *right)
{
    static const enum lb_field order[] = {LB_FIELD_SPILLS, LB_FIELD_SCALAR_SPILLS,
                                          LB_FIELD_STACK_BYTES, LB_FIELD_REGISTERS,
                                          LB_FIELD_SHARED_BYTES};
    const struct group_entry *first = left;
    const struct group_entry *second = right;
    const struct lb_record *a = first->record;
    const struct lb_record *b = second->record;
    int result = a == b ? 0 : memcmp(a->bounds, b->bounds, sizeof a->bounds);

    for (size_t i = 0; result == 0 && i < COUNT_OF(order); i++)
        result = compare_numbers(a->figures[order[i]], b->figures[order[i]]);
    return result != 0 ? result : compare_numbers(first->kernel->record, second->kernel->record);
}

static int compare_entries(const void *left, const void *right)
{
    const int order = compare_figures(left, right);

    return order != 0 ? order
                      : compare_numbers((uintptr_t)((const struct group_entry *)left)->kernel,
                                        (uintptr_t)((const struct group_entry *)right)->kernel);
}

void lbi_sort_namesakes(struct group_entry *entries, size_t count)
{
    qsort(entries, count, sizeof *entries, compare_entries);
}

static void join(struct diff_kernel *before, struct diff_kernel *after)
{
    before->partner = after;
    after->partner = before;
}

static void join_equals(const struct group *group)
{
    for (size_t i = 0, j = 0; i < group->count[LB_BEFORE] && j < group->count[LB_AFTER];) {
        const int order = compare_figures(&group->of[LB_BEFORE][i], &group->of[LB_AFTER][j]);
        if (order == 0)
            join(group->of[LB_BEFORE][i].kernel, group->of[LB_AFTER][j].kernel);
        i += order <= 0;
        j += order >= 0;
    }
}

enum { NOBODY = BATCH };

/* `old` and `now` are places in the batch, among its earlier and its later kernels. */
struct batch {
    size_t count[SIDES];
    const struct group_entry *of[SIDES][BATCH];
    size_t partner[SIDES][BATCH];
    size_t changes[BATCH][BATCH];
    bool passes[BATCH][BATCH];
};

static void match(struct batch *batch, size_t old, size_t now)
{
    batch->partner[LB_BEFORE][old] = now;
    batch->partner[LB_AFTER][now] = old;
}

/* Takes the free earlier kernel that differs least, if it has at most `most_changes`. */
static void match_nearest(struct batch *batch, size_t now, size_t most_changes)
{
    size_t nearest = NOBODY;

    for (size_t old = 0; old < batch->count[LB_BEFORE]; old++)
        if (batch->partner[LB_BEFORE][old] == NOBODY &&
            (nearest == NOBODY || batch->changes[old][now] < batch->changes[nearest][now]))
            nearest = old;
    if (nearest != NOBODY && batch->changes[nearest][now] <= most_changes)
        match(batch, nearest, now);
}

/* Each later kernel on the path moves to the earlier one that it reached. */
static void shift_along_path(struct batch *batch, const size_t *reached_from, size_t old)
{
    while (old != NOBODY) {
        const size_t released = batch->partner[LB_AFTER][reached_from[old]];
        match(batch, old, reached_from[old]);
        old = released;
    }
}

static void augment(struct batch *batch, size_t start)
{
    size_t queue[BATCH + 1] = {start};
    size_t reached_from[BATCH] = {0};
    bool was_reached[BATCH] = {false};

    for (size_t head = 0, tail = 1; head < tail; head++) {
        for (size_t old = 0; old < batch->count[LB_BEFORE]; old++) {
            if (was_reached[old] || !batch->passes[old][queue[head]])
                continue;
            was_reached[old] = true;
            reached_from[old] = queue[head];
            if (batch->partner[LB_BEFORE][old] == NOBODY) {
                shift_along_path(batch, reached_from, old);
                return;
            }
            queue[tail++] = batch->partner[LB_BEFORE][old];
        }
    }
}

static void pair_batch(struct batch *batch)
{
    const size_t count = batch->count[LB_AFTER];
    const size_t *held = batch->partner[LB_AFTER];
    struct changes changes;

    for (size_t now = 0; now < count; now++) {
        for (size_t old = 0; old < batch->count[LB_BEFORE]; old++) {
            lbi_changes_of_pair(batch->of[LB_BEFORE][old]->record, batch->of[LB_AFTER][now]->record,
                                &changes);
            batch->changes[old][now] = changes.count;
            batch->passes[old][now] = changes.verdict != LB_WORSE;
        }
        match_nearest(batch, now, 0);
    }
    for (size_t now = 0; now < count; now++)
        if (held[now] == NOBODY)
            augment(batch, now);
    for (size_t now = 0; now < count; now++)
        if (held[now] == NOBODY)
            match_nearest(batch, now, SIZE_MAX);
    for (size_t now = 0; now < count; now++)
        if (held[now] != NOBODY)
            join(batch->of[LB_BEFORE][held[now]]->kernel, batch->of[LB_AFTER][now]->kernel);
}

/* Takes the next kernels of a side that are still alone. Returns whether there are any. */
static bool fill(struct batch *batch, const struct group *group, enum lb_stage side, size_t *next)
{
    size_t *count = &batch->count[side];

    for (*count = 0; *count < BATCH && *next < group->count[side]; ++*next) {
        if (group->of[side][*next].kernel->partner)
            continue;
        batch->of[side][*count] = &group->of[side][*next];
        batch->partner[side][(*count)++] = NOBODY;
    }
    return *count > 0;
}

void lbi_pair_namesakes(const struct group *group)
{
    size_t next[SIDES] = {0};
    struct batch batch;

    if (group->count[LB_BEFORE] == 1 && group->count[LB_AFTER] == 1) {
        join(group->of[LB_BEFORE]->kernel, group->of[LB_AFTER]->kernel);
        return;
    }
    lbi_sort_namesakes(group->of[LB_BEFORE], group->count[LB_BEFORE]);
    lbi_sort_namesakes(group->of[LB_AFTER], group->count[LB_AFTER]);
    join_equals(group);
    while (fill(&batch, group, LB_BEFORE, &next[LB_BEFORE]) &&
           fill(&batch, group, LB_AFTER, &next[LB_AFTER]))
        pair_batch(&batch);
}
