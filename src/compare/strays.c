/* A kernel with no partner is not always new or gone. It may be one more copy of a kernel that the
 * earlier build has, or it may have lost only its code for one GPU. */
#include <stdlib.h>

#include "compare/compare.h"

/* Of a group's different earlier kernels, a stray is compared with at most so many. */
enum { MOST_TRIES = 32 };

/* A build directory has a kernel once for each file that it is linked into, and that number says
 * nothing of the kernel. So an exact copy of one that has a partner shares it. */
static void share_partners(const struct group *group, const void *user)
{
    (void)user;
    for (enum lb_stage side = LB_BEFORE; side <= LB_AFTER; side++) {
        struct group_entry *entries = group->of[side];
        lbi_sort_namesakes(entries, group->count[side]);
        for (size_t start = 0, end = 0; start < group->count[side]; start = end) {
            const struct diff_kernel *paired = NULL;
            for (; end < group->count[side] && entries[end].record == entries[start].record; end++)
                paired = entries[end].kernel->partner ? entries[end].kernel : paired;
            for (size_t i = start; paired && i < end; i++) {
                if (entries[i].kernel->partner)
                    continue;
                entries[i].kernel->partner = paired->partner;
                entries[i].kernel->is_guess = paired->is_guess;
            }
        }
    }
}

/* A program built with -rdc keeps the device linker's input beside its output. The PTX there is no
 * sign that a kernel is in use, and 0.2.0 also listed the cubins. */
static void find_unlinked(struct lb_diff *diff, enum lb_stage side)
{
    bool *is_linked = lbi_ctx_allocate(&diff->ctx, diff->source_count + 1, sizeof *is_linked);

    for (size_t i = 0; is_linked && i < diff_count(diff, side); i++) {
        const struct diff_kernel *kernel = diff_kernel_at(diff, side, i);
        if (kernel->file != NO_INDEX &&
            slice_starts(diff_text(diff, kernel->member), ".nv_fatbin/"))
            is_linked[kernel->file] = true;
    }
    for (size_t i = 0; is_linked && i < diff_count(diff, side); i++) {
        struct diff_kernel *kernel = diff_kernel_at(diff, side, i);
        kernel->is_unlinked = kernel->file != NO_INDEX && is_linked[kernel->file] &&
                              slice_starts(diff_text(diff, kernel->member), "__nv_relfatbin/");
    }
    free(is_linked);
}

/* A directory may hold a stale file beside the fresh one. The stale one has then taken the partner,
 * and would leave the kernel that matters to pass as new. But a kernel is plainly another if it
 * stands beside that partner, or in a file of another name while the namesake has kept its own. */
static bool may_be_fresh_copy(struct lb_diff *diff, const struct diff_kernel *stray,
                              const struct diff_kernel *namesake)
{
    if (!namesake->partner || namesake->partner->file == stray->file)
        return false;
    return !namesake->kept_its_file || lbi_keys_get(diff, LB_AFTER, stray, KEY_STEM) ==
                                           lbi_keys_get(diff, LB_BEFORE, namesake, KEY_STEM);
}

static void find_copies(const struct group *group, const void *user)
{
    const struct group_entry *earlier = group->of[LB_BEFORE];
    const struct lb_record *different[MOST_TRIES];
    size_t count = 0;
    struct changes changes;

    (void)user;
    lbi_sort_namesakes(group->of[LB_BEFORE], group->count[LB_BEFORE]);
    for (size_t i = group->count[LB_BEFORE]; i-- > 0 && count < MOST_TRIES;)
        if (count == 0 || different[count - 1] != earlier[i].record)
            different[count++] = earlier[i].record;
    for (size_t i = 0; i < group->count[LB_AFTER]; i++) {
        struct diff_kernel *stray = group->of[LB_AFTER][i].kernel;
        if (stray->is_odd_lambda)
            continue;
        for (size_t tried = 0; !stray->partner && !stray->is_copy && tried < count; tried++) {
            lbi_changes_of_pair(different[tried], group->of[LB_AFTER][i].record, &changes);
            stray->is_copy = changes.verdict != LB_WORSE;
        }
        if (!stray->partner && !stray->is_copy &&
            may_be_fresh_copy(group->diff, stray, earlier->kernel)) {
            stray->partner = earlier->kernel;
            stray->is_guess = true;
        }
    }
}

static void set_lacks_code(const struct group *group, bool lacks_code)
{
    for (size_t i = 0; i < group->count[LB_BEFORE]; i++) {
        const struct group_entry *before = &group->of[LB_BEFORE][i];
        before->kernel->lacks_code =
            lacks_code && !before->kernel->partner && (before->record->flags & LB_COMPILED);
    }
}

static void suspect(const struct group *group, const void *user)
{
    (void)user;
    for (size_t i = 0; i < group->count[LB_AFTER]; i++) {
        if (!group->of[LB_AFTER][i].kernel->is_unlinked) {
            set_lacks_code(group, true);
            return;
        }
    }
}

static void acquit(const struct group *group, const void *user)
{
    (void)user;
    set_lacks_code(group, false);
}

/* Code is lost if the later build has none for that GPU, or has the kernel only in other forms. So
 * each step overrules the one before, for the groups that the later build shares. */
static void find_lost_code(struct lb_diff *diff)
{
    static const struct {
        enum key name, target;
        group_fn *judge;
    } steps[] = {{KEY_NONE, KEY_NONE, suspect},
                 {KEY_NONE, KEY_GPU, acquit},
                 {KEY_SIGNATURE, KEY_NONE, suspect},
                 {KEY_SIGNATURE, KEY_GPU, acquit}};

    for (size_t i = 0; i < COUNT_OF(steps); i++)
        lbi_for_each_group(
            diff, (struct likeness){{steps[i].name, steps[i].name}, steps[i].target, KEY_NONE},
            PAIRED_TOO, steps[i].judge, NULL);
}

void lbi_judge_strays(struct lb_diff *diff)
{
    const struct likeness namesakes = {{KEY_SIGNATURE, KEY_SIGNATURE}, KEY_GPU, KEY_NONE};

    if (diff_has_stray(diff, LB_BEFORE) || diff_has_stray(diff, LB_AFTER))
        lbi_for_each_group(diff, namesakes, PAIRED_TOO, share_partners, NULL);
    if (diff_has_stray(diff, LB_AFTER))
        lbi_for_each_group(diff, namesakes, PAIRED_TOO, find_copies, NULL);
    if (!diff_has_stray(diff, LB_BEFORE))
        return;
    find_unlinked(diff, LB_BEFORE);
    find_unlinked(diff, LB_AFTER);
    find_lost_code(diff);
}
