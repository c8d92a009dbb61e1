/* How two records of one kernel differ, and whether each difference is for the worse. docs/ci.md
 * has the table that this follows. */
#include "compare/compare.h"
#include "model/bounds.h"
#include "model/resources.h"

/* The commonest block, for a kernel of which nothing says more. */
enum { DEFAULT_THREADS = 256 };

static struct lb_bound as_count(uint32_t figure)
{
    if (figure == LB_NOT_RECORDED)
        return (struct lb_bound){.presence = LB_ABSENT};
    return (struct lb_bound){LB_PRESENT, {figure, 1, 1}};
}

static void add(struct changes *changes, struct lb_change change)
{
    changes->list[changes->count++] = change;
}

static void add_figure(struct changes *changes, enum lb_verdict verdict, enum lb_field field,
                       uint32_t before, uint32_t after)
{
    const char *name = field == LB_FIELD_PERCENT ? "occupancy" : lb_field_describe(field)->name;

    add(changes, (struct lb_change){name, verdict, LB_FIGURE, .field = field,
                                    .before = as_count(before), .after = as_count(after)});
}

/* `if_worse` is the verdict on a figure that moves the wrong way. */
static void compare_figure(enum lb_field field, uint32_t before, uint32_t after,
                           enum lb_verdict if_worse, struct changes *changes)
{
    const int worse = lb_field_describe(field)->worse;
    enum lb_verdict verdict = (after > before) == (worse > 0) ? if_worse : LB_BETTER;

    if (before == after)
        return;
    if (after == LB_NOT_RECORDED)
        verdict = LB_UNCHECKED;
    else if (before == LB_NOT_RECORDED || worse == 0)
        verdict = LB_CHANGED;
    add_figure(changes, verdict, field, before, after);
}

/* ---- Bounds ---- */

static uint64_t product(struct lb_bound bound)
{
    return lbi_bound_product(lbi_bound_from_values(bound.value, 3, false));
}

/* LB_NOT_RECORDED, which is above any block, where it has no thread bound. */
static uint32_t bound_threads(const struct lb_record *record)
{
    const bool is_required = record->bounds[LB_REQUIRED_THREADS].presence == LB_PRESENT;
    const struct lb_bound bound =
        record->bounds[is_required ? LB_REQUIRED_THREADS : LB_MAX_THREADS];

    if (bound.presence != LB_PRESENT)
        return LB_NOT_RECORDED;
    return (uint32_t)smaller(larger(product(bound), 1), MAX_BLOCK_THREADS);
}

/* AMDGPU code always has a flat limit: 1024 if HIP's source gives none, and the product of a
 * required size. So there a kernel's first bound shows as a change to that limit. */
static bool gains_first_bound(const struct lb_record *before, const struct lb_record *after)
{
    if (after->vendor != LB_AMD || before->bounds[LB_REQUIRED_THREADS].presence != LB_ABSENT)
        return false;
    return before->bounds[LB_MAX_THREADS].value[0] == MAX_BLOCK_THREADS ||
           after->bounds[LB_MAX_THREADS].value[0] == product(after->bounds[LB_REQUIRED_THREADS]);
}

static void compare_bound(enum lb_key key, const struct lb_record *earlier,
                          const struct lb_record *later, struct changes *changes)
{
    const struct lb_bound before = earlier->bounds[key];
    const struct lb_bound after = later->bounds[key];
    enum lb_verdict verdict = LB_WORSE;

    if (memcmp(&before, &after, sizeof after) == 0)
        return;
    if (before.presence == LB_ABSENT || (before.presence == LB_UNKNOWN && after.presence))
        verdict = LB_CHANGED;
    else if (after.presence == LB_UNKNOWN)
        verdict = LB_UNCHECKED;
    if (verdict == LB_WORSE && key == LB_MAX_THREADS && after.presence == LB_PRESENT &&
        gains_first_bound(earlier, later))
        verdict = LB_CHANGED;
    add(changes, (struct lb_change){lb_key_name(key), verdict, LB_BOUND, .key = key,
                                    .before = before, .after = after});
}

/* ---- Spills ---- */

/* Spills go to the stack, so with no stack there are none. Scalar spills go to VGPRs. */
static uint32_t all_spills(const uint32_t *figures, enum lb_field field)
{
    if (field == LB_FIELD_SPILLS && figures[field] == LB_NOT_RECORDED &&
        figures[LB_FIELD_STACK_BYTES] == 0)
        return 0;
    return figures[field];
}

/* Where those of its callees are not known, the kernel's own are the least that it has. */
static uint32_t least_spills(const uint32_t *figures, enum lb_field field)
{
    if (all_spills(figures, field) != LB_NOT_RECORDED)
        return all_spills(figures, field);
    return figures[field == LB_FIELD_SPILLS ? LB_FIELD_NOTED_SPILLS : LB_FIELD_NOTED_SCALAR_SPILLS];
}

static void compare_spills(enum lb_field field, const uint32_t *before, const uint32_t *after,
                           struct changes *changes)
{
    const uint32_t earlier = least_spills(before, field);
    const uint32_t later = least_spills(after, field);
    const bool is_no_longer_whole =
        all_spills(before, field) != LB_NOT_RECORDED && all_spills(after, field) == LB_NOT_RECORDED;

    compare_figure(field, earlier, is_no_longer_whole && later <= earlier ? LB_NOT_RECORDED : later,
                   LB_WORSE, changes);
}

/* ---- Launches and occupancy ---- */

/* 0.2.0 did not save whether a launch was stated, but only one can differ from the bound. */
static bool is_at_launch(const struct lb_record *record)
{
    const uint32_t threads = record->figures[LB_FIELD_THREADS];

    return threads != LB_NOT_RECORDED && threads > 0 &&
           (record->figures[LB_FIELD_UNFIT_LAUNCHES] != LB_NOT_RECORDED ||
            threads != bound_threads(record));
}

/* Occupancy means something only at one block for both. The later build knows the launch best, and
 * of two bounds, only the smaller is a block that both can run. */
static void choose_block(const struct lb_record *before, const struct lb_record *after,
                         struct changes *changes)
{
    const struct lb_record *launched = is_at_launch(after) ? after : before;
    const struct lb_record *bounded = bound_threads(after) < bound_threads(before) ? after : before;

    changes->count = 0;
    changes->dynamic_shared = 0;
    if (is_at_launch(launched)) {
        changes->block_source = LB_AT_LAUNCH;
        changes->threads = launched->figures[LB_FIELD_THREADS];
        changes->dynamic_shared = recorded_or_zero(launched->figures[LB_FIELD_DYNAMIC_SHARED]);
    } else if (bound_threads(bounded) != LB_NOT_RECORDED) {
        changes->block_source = LB_AT_BOUND;
        changes->threads = bound_threads(bounded);
    } else {
        changes->block_source = LB_AT_DEFAULT;
        changes->threads = DEFAULT_THREADS;
    }
}

static bool bound_refuses_launch(const struct lb_record *record, const struct changes *changes)
{
    if (changes->block_source != LB_AT_LAUNCH)
        return false;
    if (record->bounds[LB_REQUIRED_THREADS].presence == LB_PRESENT)
        return changes->threads != bound_threads(record);
    return changes->threads > bound_threads(record);
}

static uint32_t occupancy_at_block(const struct lb_record *record, const struct changes *changes)
{
    struct lb_record launched = *record;

    if (lb_record_set_launch(&launched, changes->threads, changes->dynamic_shared) != LB_OK)
        return LB_NOT_RECORDED;
    return bound_refuses_launch(record, changes) ? 0 : launched.figures[LB_FIELD_PERCENT];
}

static bool has_grown(const uint32_t *before, const uint32_t *after, enum lb_field field)
{
    return after[field] > before[field] && after[field] != LB_NOT_RECORDED;
}

static void compare_occupancy(const struct lb_record *before, const struct lb_record *after,
                              struct changes *changes)
{
    const uint32_t earlier = occupancy_at_block(before, changes);

    changes->percent = occupancy_at_block(after, changes);
    compare_figure(LB_FIELD_PERCENT, earlier, changes->percent, LB_WORSE, changes);
    /* On a GPU whose limits are not known, only a kernel that needs no more is safe. */
    if (earlier == LB_NOT_RECORDED && changes->percent == LB_NOT_RECORDED &&
        (has_grown(before->figures, after->figures, LB_FIELD_REGISTERS) ||
         has_grown(before->figures, after->figures, LB_FIELD_SCALAR_REGISTERS) ||
         has_grown(before->figures, after->figures, LB_FIELD_SHARED_BYTES)))
        add_figure(changes, LB_UNCHECKED, LB_FIELD_PERCENT, earlier, earlier);
}

static uint32_t unfit_launches(const struct lb_record *record, const struct changes *changes)
{
    const uint32_t stated = recorded_or_zero(record->figures[LB_FIELD_UNFIT_LAUNCHES]);
    const uint64_t needed = larger(changes->block_source == LB_AT_LAUNCH ? changes->threads : 1,
                                   recorded_or_zero(bound_threads(record)));

    return stated > 0 ? stated : record->figures[LB_FIELD_LAUNCHABLE_THREADS] < needed;
}

static void compare_launches(uint32_t before, uint32_t after, struct changes *changes)
{
    if (before != after)
        add(changes, (struct lb_change){"launch", after > before ? LB_WORSE : LB_BETTER, LB_LAUNCH,
                                        .before = as_count(before), .after = as_count(after)});
}

/* What another bound does to the largest block is said by that bound's own change. */
static void compare_largest_block(const struct lb_record *before, const struct lb_record *after,
                                  struct changes *changes)
{
    const uint32_t earlier = before->figures[LB_FIELD_LAUNCHABLE_THREADS];
    const uint32_t later = after->figures[LB_FIELD_LAUNCHABLE_THREADS];
    const bool has_launches = after->figures[LB_FIELD_UNFIT_LAUNCHES] != LB_NOT_RECORDED;

    if (earlier == LB_NOT_RECORDED || (bound_threads(before) != bound_threads(after) &&
                                       later >= smaller(earlier, bound_threads(after))))
        return;
    compare_figure(LB_FIELD_LAUNCHABLE_THREADS, earlier, later,
                   has_launches ? LB_CHANGED : LB_WORSE, changes);
}

/* ---- Verdicts ---- */

/* These matter only through occupancy and the largest block. */
static const enum lb_field only_shown[] = {LB_FIELD_REGISTERS, LB_FIELD_SCALAR_REGISTERS,
                                           LB_FIELD_ACCUMULATOR_REGISTERS, LB_FIELD_SHARED_BYTES,
                                           LB_FIELD_WAVE_SIZE};

static bool is_only_shown(const struct lb_change *change)
{
    for (size_t i = 0; i < COUNT_OF(only_shown); i++)
        if (change->cause == LB_FIGURE && change->field == only_shown[i])
            return true;
    return false;
}

/* A kernel that has traded one resource for another has only changed. */
static enum lb_verdict verdict_of(const struct changes *changes, enum lb_verdict otherwise)
{
    bool has_gain = false;
    bool is_all_better = changes->count > 0;

    for (size_t i = 0; i < changes->count; i++) {
        const struct lb_change *change = &changes->list[i];
        if (change->verdict == LB_WORSE || change->verdict == LB_UNCHECKED)
            return LB_WORSE;
        has_gain |= change->verdict == LB_BETTER && !is_only_shown(change);
        is_all_better &= change->verdict == LB_BETTER;
    }
    return has_gain || is_all_better ? LB_BETTER : otherwise;
}

static void compare(const struct lb_record *before, const struct lb_record *after,
                    struct changes *changes)
{
    const uint32_t *earlier = before->figures;
    const uint32_t *later = after->figures;

    choose_block(before, after, changes);
    FOR_EACH_KEY (key)
        compare_bound(key, before, after, changes);
    compare_spills(LB_FIELD_SPILLS, earlier, later, changes);
    compare_spills(LB_FIELD_SCALAR_SPILLS, earlier, later, changes);
    compare_figure(LB_FIELD_STACK_BYTES, earlier[LB_FIELD_STACK_BYTES], later[LB_FIELD_STACK_BYTES],
                   LB_WORSE, changes);
    compare_occupancy(before, after, changes);
    compare_largest_block(before, after, changes);
    compare_launches(unfit_launches(before, changes), unfit_launches(after, changes), changes);
    for (size_t i = 0; i < COUNT_OF(only_shown); i++)
        compare_figure(only_shown[i], earlier[only_shown[i]], later[only_shown[i]], LB_CHANGED,
                       changes);
    changes->verdict = verdict_of(changes, LB_CHANGED);
}

/* 0.2.0 saved fewer figures, and took registers and spills as the file lists them. So the later
 * kernel is counted that way too, and lends the earlier one what it lacks. */
static void count_as_0_2(uint32_t *saved, uint32_t *now)
{
    static const enum lb_field noted[][2] = {
        {LB_FIELD_REGISTERS, LB_FIELD_NOTED_REGISTERS},
        {LB_FIELD_SCALAR_REGISTERS, LB_FIELD_NOTED_SCALAR_REGISTERS},
        {LB_FIELD_SPILLS, LB_FIELD_NOTED_SPILLS}};
    static const enum lb_field lent[] = {LB_FIELD_SCALAR_SPILLS,
                                         LB_FIELD_NOTED_SCALAR_SPILLS,
                                         LB_FIELD_ACCUMULATOR_REGISTERS,
                                         LB_FIELD_WAVE_SIZE,
                                         LB_FIELD_CU_MODE,
                                         LB_FIELD_BARRIERS};

    if (now[LB_FIELD_NOTED_REGISTERS] < now[LB_FIELD_REGISTERS] &&
        now[LB_FIELD_NOTED_REGISTERS] <= saved[LB_FIELD_REGISTERS])
        saved[LB_FIELD_LAUNCHABLE_THREADS] = now[LB_FIELD_LAUNCHABLE_THREADS];
    for (size_t i = 0; i < COUNT_OF(noted); i++)
        if (now[noted[i][1]] != LB_NOT_RECORDED)
            now[noted[i][0]] = now[noted[i][1]];
    for (size_t i = 0; i < COUNT_OF(lent); i++)
        if (saved[lent[i]] == LB_NOT_RECORDED)
            saved[lent[i]] = now[lent[i]];
}

void lbi_changes_of_pair(const struct lb_record *before, const struct lb_record *after,
                         struct changes *changes)
{
    if (!(before->flags & LB_SAVED_BY_0_2)) {
        compare(before, after, changes);
        return;
    }
    struct lb_record saved = *before;
    struct lb_record now = *after;

    count_as_0_2(saved.figures, now.figures);
    compare(&saved, &now, changes);
}

void lbi_changes_of_new(const struct lb_record *after, bool is_copy, struct changes *changes)
{
    static const enum lb_field spills[] = {LB_FIELD_SPILLS, LB_FIELD_SCALAR_SPILLS};

    choose_block(after, after, changes);
    changes->percent = occupancy_at_block(after, changes);
    for (size_t i = 0; !is_copy && i < COUNT_OF(spills); i++) {
        const uint32_t count = recorded_or_zero(least_spills(after->figures, spills[i]));
        if (count > 0)
            add_figure(changes, LB_WORSE, spills[i], LB_NOT_RECORDED, count);
    }
    if (!is_copy)
        compare_launches(0, unfit_launches(after, changes), changes);
    changes->verdict = verdict_of(changes, LB_NEW);
}

void lbi_changes_of_gone(const struct lb_record *before, bool lacks_code, struct changes *changes)
{
    choose_block(before, before, changes);
    changes->percent = occupancy_at_block(before, changes);
    if (lacks_code)
        add(changes, (struct lb_change){"compiled_code", LB_UNCHECKED, .cause = LB_COMPILED_CODE});
    changes->verdict = verdict_of(changes, LB_GONE);
}
