/* How two records of one kernel differ, and whether each difference is for the worse. */
#include "compare/compare.h"

static bool has_same_figure(const struct lb_record *before, const struct lb_record *after,
                            enum lb_field field)
{
    return before->figures[field] == after->figures[field];
}

/* 0.2.0 took AMDGPU registers and spills from the metadata alone, and counted waves that no whole
 * group fills. Only a record of the code itself, which alone has the mode, can be counted so. */
static bool is_counted_otherwise(const struct lb_record *before, const struct lb_record *after)
{
    return (before->flags & LB_SAVED_BY_0_2) && after->figures[LB_FIELD_CU_MODE] != LB_NOT_RECORDED;
}

static bool is_equal_as_noted(const struct lb_record *before, const struct lb_record *after)
{
    const uint32_t *saved = before->figures;
    const uint32_t *now = after->figures;

    return saved[LB_FIELD_REGISTERS] == now[LB_FIELD_NOTED_REGISTERS] &&
           saved[LB_FIELD_SCALAR_REGISTERS] == now[LB_FIELD_NOTED_SCALAR_REGISTERS] &&
           saved[LB_FIELD_SPILLS] == now[LB_FIELD_NOTED_SPILLS] &&
           has_same_figure(before, after, LB_FIELD_SHARED_BYTES) &&
           has_same_figure(before, after, LB_FIELD_STACK_BYTES) &&
           has_same_figure(before, after, LB_FIELD_THREADS);
}

bool lbi_records_are_equal(const struct lb_record *before, const struct lb_record *after)
{
    if (memcmp(before->bounds, after->bounds, sizeof before->bounds) != 0 ||
        (before->flags & LB_COMPILED) != (after->flags & LB_COMPILED))
        return false;
    if (is_counted_otherwise(before, after))
        return is_equal_as_noted(before, after);
    for (enum lb_field field = LB_FIELD_REGISTERS; (int)field < FIELD_COUNT; field++)
        if (!has_same_figure(before, after, field) &&
            lb_field_describe(field)->group != LB_UNLISTED)
            return false;
    return true;
}

static void add(struct changes *changes, struct lb_change change)
{
    changes->verdicts |= change.verdict;
    changes->list[changes->count++] = change;
}

static struct lb_bound as_count(uint32_t figure)
{
    if (figure == LB_NOT_RECORDED)
        return (struct lb_bound){.presence = LB_ABSENT};
    return (struct lb_bound){LB_PRESENT, {figure, 1, 1}};
}

static void add_figure(struct changes *changes, enum lb_verdict verdict, enum lb_field field,
                       uint32_t before, uint32_t after)
{
    add(changes, (struct lb_change){.verdict = verdict,
                                    .cause = field == LB_FIELD_THREADS ? LB_OTHER_BLOCK : LB_FIGURE,
                                    .field = field,
                                    .before = as_count(before),
                                    .after = as_count(after)});
}

static void compare_bound(enum lb_key key, struct lb_bound before, struct lb_bound after,
                          struct changes *changes)
{
    struct lb_change change = {
        .verdict = LB_WORSE, .cause = LB_BOUND, .key = key, .before = before, .after = after};

    if (before.presence == LB_ABSENT) {
        if (after.presence != LB_PRESENT)
            return;
        change.verdict = LB_BETTER;
    } else if (after.presence != LB_ABSENT) {
        if (before.presence == LB_UNKNOWN)
            return;
        if (after.presence == LB_UNKNOWN)
            change.verdict = LB_UNCHECKED;
        else if (memcmp(before.value, after.value, sizeof after.value) == 0)
            return;
    }
    add(changes, change);
}

static void compare_figure(enum lb_field field, uint32_t before, uint32_t after,
                           struct changes *changes)
{
    if (before == LB_NOT_RECORDED || before == after)
        return;
    const bool is_worse = (after > before) == (lb_field_describe(field)->worse > 0);
    const enum lb_verdict verdict = is_worse ? LB_WORSE : LB_BETTER;
    add_figure(changes, after == LB_NOT_RECORDED ? LB_UNCHECKED : verdict, field, before, after);
}

/* False if either is not recorded, since LB_NOT_RECORDED is above every figure. */
static bool has_not_grown(uint32_t before, uint32_t after)
{
    return before != LB_NOT_RECORDED && after <= before;
}

/* Spills go to the stack, so with no stack there are none. */
static uint32_t spills_of(const uint32_t *figures)
{
    if (figures[LB_FIELD_SPILLS] == LB_NOT_RECORDED && figures[LB_FIELD_STACK_BYTES] == 0)
        return 0;
    return figures[LB_FIELD_SPILLS];
}

static void compare_spills(const uint32_t *before, const uint32_t *after, struct changes *changes)
{
    if (spills_of(before) != LB_NOT_RECORDED && spills_of(after) == LB_NOT_RECORDED &&
        has_not_grown(before[LB_FIELD_STACK_BYTES], after[LB_FIELD_STACK_BYTES]))
        add_figure(changes, LB_IMPLIED, LB_FIELD_SPILLS, spills_of(before), LB_NOT_RECORDED);
    else
        compare_figure(LB_FIELD_SPILLS, spills_of(before), spills_of(after), changes);
}

static bool needs_no_more(const uint32_t *before, const uint32_t *after)
{
    /* A cubin has no scalar registers on either side. */
    return has_not_grown(before[LB_FIELD_REGISTERS], after[LB_FIELD_REGISTERS]) &&
           has_not_grown(before[LB_FIELD_SHARED_BYTES], after[LB_FIELD_SHARED_BYTES]) &&
           after[LB_FIELD_SCALAR_REGISTERS] <= before[LB_FIELD_SCALAR_REGISTERS];
}

static void compare_occupancy(const uint32_t *before, const uint32_t *after, bool has_same_bounds,
                              struct changes *changes)
{
    /* With the same bounds, only stated launches can make the blocks differ. */
    const bool has_other_launch =
        has_same_bounds && before[LB_FIELD_THREADS] != after[LB_FIELD_THREADS];

    if (before[LB_FIELD_PERCENT] == LB_NOT_RECORDED)
        return;
    if (!has_other_launch && after[LB_FIELD_PERCENT] != LB_NOT_RECORDED) {
        compare_figure(LB_FIELD_PERCENT, before[LB_FIELD_PERCENT], after[LB_FIELD_PERCENT],
                       changes);
        return;
    }
    /* A lost bound explains an occupancy that is gone, and fails by itself. */
    if (has_other_launch || !(changes->verdicts & LB_WORSE))
        add_figure(changes, needs_no_more(before, after) ? LB_IMPLIED : LB_UNCHECKED,
                   LB_FIELD_THREADS, before[LB_FIELD_THREADS], after[LB_FIELD_THREADS]);
}

static void compare(const struct lb_record *before, const struct lb_record *after,
                    struct changes *changes)
{
    /* Scalar spills go to VGPRs, so the stack cannot stand in for them. */
    static const enum lb_field plain[] = {LB_FIELD_SCALAR_SPILLS, LB_FIELD_STACK_BYTES,
                                          LB_FIELD_LAUNCHABLE_THREADS};

    changes->count = 0;
    changes->verdicts = LB_NO_CHANGE;
    FOR_EACH_KEY (key)
        compare_bound(key, before->bounds[key], after->bounds[key], changes);
    const bool has_same_bounds = changes->count == 0;

    compare_spills(before->figures, after->figures, changes);
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        compare_figure(plain[i], before->figures[plain[i]], after->figures[plain[i]], changes);
    compare_occupancy(before->figures, after->figures, has_same_bounds, changes);
}

/* Holds the later kernel to its own metadata, and works out the occupancy of both anew, with the
 * later one's dynamic LDS. */
static void count_alike(struct lb_record *before, struct lb_record *after)
{
    uint32_t *saved = before->figures;
    uint32_t *now = after->figures;
    const uint32_t dynamic_shared = now[LB_FIELD_DYNAMIC_SHARED];

    if (now[LB_FIELD_REGISTERS] != now[LB_FIELD_NOTED_REGISTERS] &&
        has_not_grown(saved[LB_FIELD_REGISTERS], now[LB_FIELD_NOTED_REGISTERS]))
        saved[LB_FIELD_LAUNCHABLE_THREADS] = LB_NOT_RECORDED;
    now[LB_FIELD_REGISTERS] = now[LB_FIELD_NOTED_REGISTERS];
    now[LB_FIELD_SCALAR_REGISTERS] = now[LB_FIELD_NOTED_SCALAR_REGISTERS];
    if (saved[LB_FIELD_PERCENT] == LB_NOT_RECORDED || now[LB_FIELD_PERCENT] == LB_NOT_RECORDED)
        return;
    saved[LB_FIELD_WAVE_SIZE] = now[LB_FIELD_WAVE_SIZE];
    saved[LB_FIELD_CU_MODE] = now[LB_FIELD_CU_MODE];
    (void)lb_record_set_launch(before, saved[LB_FIELD_THREADS], dynamic_shared);
    (void)lb_record_set_launch(after, now[LB_FIELD_THREADS], dynamic_shared);
}

void lbi_records_compare(const struct lb_record *before, const struct lb_record *after,
                         struct changes *changes)
{
    if (!(before->flags & LB_SAVED_BY_0_2)) {
        compare(before, after, changes);
        return;
    }
    struct lb_record saved = *before;
    struct lb_record now = *after;

    /* 0.2.0 gave the count that the file lists, whatever that leaves out. */
    if (now.figures[LB_FIELD_SPILLS] == LB_NOT_RECORDED)
        now.figures[LB_FIELD_SPILLS] = now.figures[LB_FIELD_NOTED_SPILLS];
    if (is_counted_otherwise(before, after))
        count_alike(&saved, &now);
    compare(&saved, &now, changes);
}

unsigned lb_record_compare(const struct lb_record *before, const struct lb_record *after,
                           lb_change_fn *on_change, void *user)
{
    struct lb_record earlier;
    struct lb_record later;
    struct changes changes;

    if (!lbi_record_read(&earlier, before) || !lbi_record_read(&later, after))
        return LB_UNCHECKED;
    lbi_records_compare(&earlier, &later, &changes);
    for (size_t i = 0; on_change && i < changes.count; i++)
        on_change(user, &changes.list[i]);
    return changes.verdicts;
}
