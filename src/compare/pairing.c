/* Kernels pair up in passes. Each asks less than the one before, of those that are still alone. */
#include "compare/compare.h"

enum certainty {
    IF_AS_MANY, /* otherwise a later pass may find the missing ones under another symbol */
    SURE,
    GUESS,
    GUESS_IF_UNIQUE, /* each build must have only one signature left under that name */
    BY_ORDER,        /* of lambdas. It overrules the passes before it */
    BY_ARGUMENTS     /* of a template */
};

static const struct pass {
    struct likeness likeness;
    enum certainty certainty;
} passes[] = {
    /* This settles nearly all, with no demangling. */
    {{{KEY_SYMBOL, KEY_SYMBOL}, KEY_ARCH, KEY_PATH}, IF_AS_MANY},
    {{{KEY_SIGNATURE, KEY_SIGNATURE}, KEY_ARCH, KEY_PATH}, SURE},
    {{{KEY_LAMBDAS, KEY_LAMBDAS}, KEY_ARCH, KEY_PATH}, BY_ORDER},
    {{{KEY_SIGNATURE, KEY_SIGNATURE}, KEY_ARCH, KEY_STEM}, SURE},
    {{{KEY_SIGNATURE, KEY_SIGNATURE}, KEY_ARCH, KEY_NONE}, SURE},
    /* sm_90 has become sm_90a. */
    {{{KEY_SIGNATURE, KEY_SIGNATURE}, KEY_GPU, KEY_PATH}, SURE},
    {{{KEY_SIGNATURE, KEY_SIGNATURE}, KEY_GPU, KEY_NONE}, SURE},
    /* The parameters have changed. */
    {{{KEY_NAME, KEY_NAME}, KEY_GPU, KEY_PATH}, GUESS_IF_UNIQUE},
    {{{KEY_NAME, KEY_NAME}, KEY_GPU, KEY_NONE}, GUESS_IF_UNIQUE},
    /* So has a namespace, or the parameters of a lambda's function. */
    {{{KEY_LOOSE_NAME, KEY_LOOSE_NAME}, KEY_GPU, KEY_NONE}, GUESS_IF_UNIQUE},
    /* A template has gained parameters, or lost some. Mostly that is the last one. */
    {{{KEY_NAME, KEY_SHORTER_NAME}, KEY_GPU, KEY_NONE}, GUESS_IF_UNIQUE},
    {{{KEY_SHORTER_NAME, KEY_NAME}, KEY_GPU, KEY_NONE}, GUESS_IF_UNIQUE},
    {{{KEY_TEMPLATE, KEY_TEMPLATE}, KEY_GPU, KEY_NONE}, BY_ARGUMENTS},
    /* An OpenMP region has moved to another line. */
    {{{KEY_REGION, KEY_REGION}, KEY_GPU, KEY_NONE}, GUESS},
};

static int compare_keys(const struct group_entry *a, const struct group_entry *b)
{
    if (a->name != b->name)
        return compare_numbers(a->name, b->name);
    if (a->target != b->target)
        return compare_numbers(a->target, b->target);
    if (a->format != b->format)
        return compare_numbers(a->format, b->format);
    return compare_numbers(a->origin, b->origin);
}

/* Within a group the earlier kernels come first, and each side keeps its order. */
static int compare_group_entries(const void *left, const void *right)
{
    const struct group_entry *a = left;
    const struct group_entry *b = right;
    const int order = compare_keys(a, b);

    if (order != 0)
        return order;
    if (a->side != b->side)
        return compare_numbers(a->side, b->side);
    return compare_numbers((uintptr_t)a->kernel, (uintptr_t)b->kernel);
}

static void add_entries(struct lb_diff *diff, enum lb_stage side, struct likeness likeness,
                        enum which which, struct buf *entries)
{
    for (size_t i = 0; i < diff_count(diff, side); i++) {
        struct diff_kernel *kernel = diff_kernel_at(diff, side, i);
        if ((kernel->partner || kernel->is_odd_lambda) && which == UNPAIRED)
            continue;
        const struct group_entry entry = {lbi_keys_get(diff, side, kernel, likeness.name[side]),
                                          likeness.target == KEY_NONE ? 0 : kernel->format,
                                          lbi_keys_get(diff, side, kernel, likeness.target),
                                          lbi_keys_get(diff, side, kernel, likeness.origin),
                                          side,
                                          kernel,
                                          diff_record(diff, kernel)};
        if (entry.name != NO_INDEX)
            lbi_buf_append(entries, &entry, sizeof entry);
    }
}

void lbi_for_each_group(struct lb_diff *diff, struct likeness likeness, enum which which,
                        group_fn *on_group, const void *user)
{
    struct buf list = buf_new(&diff->ctx);

    add_entries(diff, LB_BEFORE, likeness, which, &list);
    add_entries(diff, LB_AFTER, likeness, which, &list);
    lbi_buf_sort(&list, sizeof(struct group_entry), compare_group_entries);
    struct group_entry *entries = BUF_ITEMS(list, struct group_entry);
    const size_t count = ctx_can_go_on(&diff->ctx) ? BUF_COUNT(list, struct group_entry) : 0;
    for (size_t start = 0, end = 0; start < count; start = end) {
        struct group group = {diff, {&entries[start]}, {0}};
        for (; end < count && compare_keys(&entries[start], &entries[end]) == 0; end++)
            group.count[entries[end].side]++;
        group.of[LB_AFTER] = group.of[LB_BEFORE] + group.count[LB_BEFORE];
        if (group.count[LB_BEFORE] > 0 && group.count[LB_AFTER] > 0)
            on_group(&group, user);
    }
    lbi_buf_free(&list);
}

static bool has_one_signature(const struct group *group, enum lb_stage side)
{
    const struct group_entry *entries = group->of[side];

    for (size_t i = 1; i < group->count[side]; i++)
        if (lbi_keys_get(group->diff, side, entries[i].kernel, KEY_SIGNATURE) !=
            lbi_keys_get(group->diff, side, entries[0].kernel, KEY_SIGNATURE))
            return false;
    return true;
}

static bool are_all_alike(const struct group *group, enum lb_stage side)
{
    for (size_t i = 1; i < group->count[side]; i++)
        if (group->of[side][i].record != group->of[side][0].record)
            return false;
    return true;
}

static void pair_group(const struct group *group, const void *user)
{
    const struct pass *pass = user;
    const size_t *count = group->count;

    if (pass->certainty == IF_AS_MANY && count[LB_BEFORE] != count[LB_AFTER])
        return;
    if (pass->certainty == GUESS_IF_UNIQUE &&
        !(has_one_signature(group, LB_BEFORE) && has_one_signature(group, LB_AFTER)))
        return;
    /* Among namesakes it is a guess wherever another choice would show other figures. */
    const bool is_guess = pass->certainty >= GUESS || !are_all_alike(group, LB_BEFORE) ||
                          (count[LB_AFTER] > count[LB_BEFORE] && !are_all_alike(group, LB_AFTER));
    lbi_pair_namesakes(group);
    for (size_t i = 0; i < count[LB_AFTER]; i++) {
        struct diff_kernel *after = group->of[LB_AFTER][i].kernel;
        if (!after->partner)
            continue;
        after->is_guess = is_guess;
        after->partner->kept_its_file = pass->likeness.origin == KEY_PATH;
    }
}

void lbi_pair_kernels(struct lb_diff *diff)
{
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        const struct pass *pass = &passes[i];
        if (!diff_has_stray(diff, LB_BEFORE) && !diff_has_stray(diff, LB_AFTER))
            return;
        if (pass->certainty == BY_ORDER)
            lbi_pair_lambdas(diff, pass->likeness);
        else if (pass->certainty == BY_ARGUMENTS)
            lbi_for_each_group(diff, pass->likeness, UNPAIRED, lbi_pair_instances, NULL);
        else
            lbi_for_each_group(diff, pass->likeness, UNPAIRED, pair_group, pass);
    }
}
