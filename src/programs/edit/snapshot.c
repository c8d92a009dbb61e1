#include "programs/edit/snapshot.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/diag.h"
#include "programs/edit/bound_text.h"

struct measures measures_none(void)
{
    return (struct measures){.registers = LB_NOT_RECORDED,
                             .scalar_registers = LB_NOT_RECORDED,
                             .shared_bytes = LB_NOT_RECORDED,
                             .stack_bytes = LB_NOT_RECORDED,
                             .spills = LB_NOT_RECORDED,
                             .launchable_threads = LB_NOT_RECORDED,
                             .threads = LB_NOT_RECORDED,
                             .waves = LB_NOT_RECORDED,
                             .max_waves = LB_NOT_RECORDED};
}

struct measures measures_of(const struct lb_kernel *kernel)
{
    struct measures measures = measures_none();
    struct lb_figures figures = {.size = sizeof figures};
    struct lb_occupancy occupancy = {.size = sizeof occupancy};

    for (enum lb_key key = LB_MAX_THREADS; is_snapshot_key(key); key++) {
        struct stated_bound *bound = &measures.bounds[key];
        bound->presence = lb_kernel_bound(kernel, LB_BEFORE, key, bound->value);
    }
    if (lb_kernel_figures(kernel, LB_BEFORE, &figures) != LB_OK)
        return measures;
    measures.is_compiled = true;
    measures.registers = figures.registers;
    measures.scalar_registers = figures.scalar_registers;
    measures.shared_bytes = figures.shared_bytes;
    measures.stack_bytes = figures.stack_bytes;
    measures.spills = figures.spills;
    measures.launchable_threads = figures.launchable_threads;
    if (lb_kernel_occupancy(kernel, LB_BEFORE, &occupancy) == LB_OK) {
        measures.threads = occupancy.threads;
        measures.waves = occupancy.waves;
        measures.max_waves = occupancy.max_waves;
    }
    return measures;
}

bool measures_are_equal(const struct measures *a, const struct measures *b)
{
    return memcmp(a->bounds, b->bounds, sizeof a->bounds) == 0 &&
           a->is_compiled == b->is_compiled && a->registers == b->registers &&
           a->scalar_registers == b->scalar_registers && a->shared_bytes == b->shared_bytes &&
           a->stack_bytes == b->stack_bytes && a->spills == b->spills &&
           a->launchable_threads == b->launchable_threads && a->threads == b->threads &&
           a->waves == b->waves && a->max_waves == b->max_waves;
}

PRINTF_LIKE(3, 4)
static void add(struct changes *changes, enum change_kind kind, const char *format, ...)
{
    struct change *change = &changes->list[changes->count++];
    va_list arguments;

    change->kind = kind;
    va_start(arguments, format);
    (void)vsnprintf(change->text, sizeof change->text, format, arguments);
    va_end(arguments);
}

bool changes_include(const struct changes *changes, enum change_kind kind)
{
    for (size_t i = 0; i < changes->count; i++)
        if (changes->list[i].kind == kind)
            return true;
    return false;
}

static void compare_bound(enum lb_key key, const struct stated_bound *saved,
                          const struct stated_bound *now, struct changes *changes)
{
    const char *name = lb_key_name(key);

    if (saved->presence == LB_ABSENT && now->presence == LB_PRESENT)
        add(changes, CHANGE_BETTER, "it has gained %s %s", name, value_text(key, now->value).text);
    if (saved->presence == LB_UNKNOWN && now->presence == LB_ABSENT)
        add(changes, CHANGE_WORSE, "it has lost %s", name);
    if (saved->presence != LB_PRESENT)
        return;
    if (now->presence == LB_ABSENT)
        add(changes, CHANGE_WORSE, "it has lost %s %s", name, value_text(key, saved->value).text);
    else if (now->presence == LB_UNKNOWN)
        add(changes, CHANGE_UNKNOWN, "%s was %s, and is a macro argument here", name,
            value_text(key, saved->value).text);
    else if (memcmp(saved->value, now->value, sizeof now->value) != 0)
        add(changes, CHANGE_WORSE, "%s changed from %s to %s", name,
            value_text(key, saved->value).text, value_text(key, now->value).text);
}

static void compare_figure(const char *name, uint32_t saved, uint32_t now,
                           enum change_kind if_higher, struct changes *changes)
{
    const enum change_kind if_lower = if_higher == CHANGE_WORSE ? CHANGE_BETTER : CHANGE_WORSE;

    if (saved == LB_NOT_RECORDED || saved == now)
        return;
    if (now == LB_NOT_RECORDED)
        add(changes, CHANGE_UNKNOWN, "the baseline has %s %" PRIu32 ", and the input has no figure",
            name, saved);
    else if (now > saved)
        add(changes, if_higher, "%s rose from %" PRIu32 " to %" PRIu32, name, saved, now);
    else
        add(changes, if_lower, "%s fell from %" PRIu32 " to %" PRIu32, name, saved, now);
}

/* False if either is not recorded, since LB_NOT_RECORDED is above every figure. */
static bool has_not_grown(uint32_t saved, uint32_t now)
{
    return saved != LB_NOT_RECORDED && now <= saved;
}

/* Spills go to the stack, so with no stack there are none. */
static uint32_t spills_of(const struct measures *measures)
{
    if (measures->spills == LB_NOT_RECORDED && measures->stack_bytes == 0)
        return 0;
    return measures->spills;
}

static void compare_spills(const struct measures *saved, const struct measures *now,
                           struct changes *changes)
{
    const uint32_t before = spills_of(saved);
    const uint32_t after = spills_of(now);

    if (before != LB_NOT_RECORDED && after == LB_NOT_RECORDED &&
        has_not_grown(saved->stack_bytes, now->stack_bytes))
        add(changes, CHANGE_IMPLIED,
            "the baseline has spills %" PRIu32 ", and the input has no figure; its stack has not "
            "grown",
            before);
    else
        compare_figure("spills", before, after, CHANGE_WORSE, changes);
}

static uint32_t percent_of(const struct measures *measures)
{
    return (uint32_t)(((uint64_t)measures->waves * 100 + measures->max_waves / 2) /
                      measures->max_waves);
}

static bool needs_no_more(const struct measures *saved, const struct measures *now)
{
    /* A cubin has no scalar registers on either side. */
    return has_not_grown(saved->registers, now->registers) &&
           has_not_grown(saved->shared_bytes, now->shared_bytes) &&
           now->scalar_registers <= saved->scalar_registers;
}

/* With the same bounds, only stated launches can make the blocks differ. */
static void add_other_block(const struct measures *saved, const struct measures *now,
                            struct changes *changes)
{
    const bool is_implied = needs_no_more(saved, now);
    char here[32] = "is not known";

    if (now->threads != LB_NOT_RECORDED)
        (void)snprintf(here, sizeof here, "for %" PRIu32, now->threads);
    add(changes, is_implied ? CHANGE_IMPLIED : CHANGE_UNKNOWN,
        "the baseline's occupancy is for %" PRIu32 " threads, and this run's %s; %s",
        saved->threads, here,
        is_implied ? "its registers and shared memory have not grown"
                   : "save and check with the same launches");
}

static void compare_occupancy(const struct measures *saved, const struct measures *now,
                              bool has_same_bounds, struct changes *changes)
{
    if (saved->waves == LB_NOT_RECORDED)
        return;
    if (has_same_bounds && saved->threads != now->threads) {
        add_other_block(saved, now, changes);
        return;
    }
    if (now->waves == LB_NOT_RECORDED) {
        /* A lost bound explains it, and fails by itself. */
        if (!changes_include(changes, CHANGE_WORSE))
            add_other_block(saved, now, changes);
        return;
    }
    const uint64_t before = (uint64_t)saved->waves * now->max_waves;
    const uint64_t after = (uint64_t)now->waves * saved->max_waves;
    if (after != before)
        add(changes, after < before ? CHANGE_WORSE : CHANGE_BETTER,
            "occupancy %s from %" PRIu32 "%% to %" PRIu32 "%%", after < before ? "fell" : "rose",
            percent_of(saved), percent_of(now));
}

void measures_compare(const struct measures *saved, const struct measures *now,
                      struct changes *changes)
{
    changes->count = 0;
    for (enum lb_key key = LB_MAX_THREADS; is_snapshot_key(key); key++)
        compare_bound(key, &saved->bounds[key], &now->bounds[key], changes);
    const bool has_same_bounds = changes->count == 0;

    compare_spills(saved, now, changes);
    compare_figure("stack_bytes", saved->stack_bytes, now->stack_bytes, CHANGE_WORSE, changes);
    compare_figure("launchable_threads", saved->launchable_threads, now->launchable_threads,
                   CHANGE_BETTER, changes);
    compare_occupancy(saved, now, has_same_bounds, changes);
}
