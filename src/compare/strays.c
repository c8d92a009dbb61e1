/* A kernel with no partner is not always new or gone. It may be one more copy of a kernel that the
 * earlier build has, or it may have lost only its code for one GPU. */
#include "compare/compare.h"

/* Of a group's different earlier kernels, a stray is compared with at most so many. */
enum { MOST_TRIES = 32 };

static bool has_stray(const struct lb_diff *diff, enum lb_stage side)
{
    for (size_t i = 0; i < diff_count(diff, side); i++)
        if (!diff_kernel_at(diff, side, i)->partner)
            return true;
    return false;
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
    set_lacks_code(group, true);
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
    if (has_stray(diff, LB_AFTER))
        lbi_for_each_group(diff,
                           (struct likeness){{KEY_SIGNATURE, KEY_SIGNATURE}, KEY_GPU, KEY_NONE},
                           PAIRED_TOO, find_copies, NULL);
    if (has_stray(diff, LB_BEFORE))
        find_lost_code(diff);
}
