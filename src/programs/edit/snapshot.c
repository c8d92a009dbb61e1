#include "programs/edit/snapshot.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/diag.h"
#include "base/slice.h"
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
                             .scalar_spills = LB_NOT_RECORDED,
                             .percent = LB_NOT_RECORDED,
                             .noted.spills = LB_NOT_RECORDED};
}

static struct noted noted_of(const struct lb_kernel *kernel, const struct lb_figures *figures,
                             const struct lb_occupancy *occupancy)
{
    struct noted noted = {.use = {.size = sizeof noted.use}, .spills = figures->noted_spills};

    /* For the wave size and the mode. Without those there is no occupancy to compare. */
    (void)lb_kernel_resources(kernel, LB_BEFORE, &noted.use);
    noted.use.threads = occupancy->threads;
    noted.use.shared_bytes = occupancy->shared_bytes;
    noted.use.registers = figures->noted_registers;
    noted.use.scalar_registers = figures->noted_scalar_registers;
    return noted;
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
    measures.scalar_spills = figures.scalar_spills;
    measures.launchable_threads = figures.launchable_threads;
    if (lb_kernel_occupancy(kernel, LB_BEFORE, &occupancy) == LB_OK) {
        measures.threads = occupancy.threads;
        measures.percent = occupancy.percent;
    }
    measures.noted.spills = figures.noted_spills;
    if (strcmp(lb_kernel_format(kernel), "cubin") != 0)
        measures.noted = noted_of(kernel, &figures, &occupancy);
    return measures;
}

static bool is_counted_otherwise(const struct measures *saved, const struct measures *now)
{
    return saved->is_from_0_2 && now->noted.use.size > 0;
}

bool measures_are_equal(const struct measures *saved, const struct measures *now)
{
    if (memcmp(saved->bounds, now->bounds, sizeof saved->bounds) != 0 ||
        saved->is_compiled != now->is_compiled || saved->shared_bytes != now->shared_bytes ||
        saved->stack_bytes != now->stack_bytes || saved->threads != now->threads)
        return false;
    if (is_counted_otherwise(saved, now))
        return saved->registers == now->noted.use.registers &&
               saved->scalar_registers == now->noted.use.scalar_registers &&
               saved->spills == now->noted.spills;
    return saved->registers == now->registers && saved->scalar_registers == now->scalar_registers &&
           saved->spills == now->spills && saved->scalar_spills == now->scalar_spills &&
           saved->launchable_threads == now->launchable_threads && saved->percent == now->percent;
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
    if (saved->percent == LB_NOT_RECORDED)
        return;
    if (has_same_bounds && saved->threads != now->threads) {
        add_other_block(saved, now, changes);
        return;
    }
    if (now->percent == LB_NOT_RECORDED) {
        /* A lost bound explains it, and fails by itself. */
        if (!changes_include(changes, CHANGE_WORSE))
            add_other_block(saved, now, changes);
        return;
    }
    const bool fell = now->percent < saved->percent;
    if (now->percent != saved->percent)
        add(changes, fell ? CHANGE_WORSE : CHANGE_BETTER,
            "occupancy %s from %" PRIu32 "%% to %" PRIu32 "%%", fell ? "fell" : "rose",
            saved->percent, now->percent);
}

static void compare(const struct measures *saved, const struct measures *now,
                    struct changes *changes)
{
    changes->count = 0;
    for (enum lb_key key = LB_MAX_THREADS; is_snapshot_key(key); key++)
        compare_bound(key, &saved->bounds[key], &now->bounds[key], changes);
    const bool has_same_bounds = changes->count == 0;

    compare_spills(saved, now, changes);
    /* These go to VGPRs, so the stack cannot stand in for them. */
    compare_figure("scalar_spills", saved->scalar_spills, now->scalar_spills, CHANGE_WORSE,
                   changes);
    compare_figure("stack_bytes", saved->stack_bytes, now->stack_bytes, CHANGE_WORSE, changes);
    compare_figure("launchable_threads", saved->launchable_threads, now->launchable_threads,
                   CHANGE_BETTER, changes);
    compare_occupancy(saved, now, has_same_bounds, changes);
}

static uint32_t percent_with(const char *arch, struct lb_resources use)
{
    struct lb_occupancy occupancy = {.size = sizeof occupancy};

    if (use.scalar_registers == LB_NOT_RECORDED)
        use.scalar_registers = 0;
    return lb_occupancy_compute(arch, &use, &occupancy) == LB_OK ? occupancy.percent
                                                                 : LB_NOT_RECORDED;
}

/* 0.2.0 took AMDGPU registers and spills from the metadata alone, and counted waves that no whole
 * group fills. So the input is held to its own metadata, and the occupancy of both is worked out
 * anew, for the input's launch. */
static void count_alike(const char *arch, struct measures *saved, struct measures *now)
{
    const struct lb_resources noted = now->noted.use;

    if (now->registers != noted.registers && has_not_grown(saved->registers, noted.registers))
        saved->launchable_threads = LB_NOT_RECORDED;
    now->registers = noted.registers;
    now->scalar_registers = noted.scalar_registers;
    if (saved->percent == LB_NOT_RECORDED || now->percent == LB_NOT_RECORDED)
        return;

    struct lb_resources before = noted;
    const uint64_t dynamic_shared = noted.shared_bytes - now->shared_bytes;
    before.threads = saved->threads;
    before.registers = saved->registers;
    before.scalar_registers = saved->scalar_registers;
    before.shared_bytes = (uint32_t)smaller(saved->shared_bytes + dynamic_shared, UINT32_MAX);
    saved->percent = percent_with(arch, before);
    now->percent = percent_with(arch, noted);
}

void snapshots_compare(const struct snapshot *saved, const struct snapshot *now,
                       struct changes *changes)
{
    struct measures before = saved->measures;
    struct measures after = now->measures;

    /* 0.2.0 gave the count that the file lists, whatever that leaves out. */
    if (before.is_from_0_2 && after.spills == LB_NOT_RECORDED)
        after.spills = after.noted.spills;
    if (is_counted_otherwise(&before, &after))
        count_alike(now->arch, &before, &after);
    compare(&before, &after, changes);
}
