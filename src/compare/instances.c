/* Instances of a template whose names have changed by more than a key can leave out: the template
 * has gained or lost parameters, or a lambda has taken another's number. */
#include <stdlib.h>

#include "base/text.h"
#include "compare/compare.h"

/* Each instance is tried against each, so a template with more is left to the keys. */
enum { MOST_INSTANCES = 256 };

static int compare_names(const void *left, const void *right)
{
    const struct group_entry *a = left;
    const struct group_entry *b = right;

    return a->name != b->name ? compare_numbers(a->name, b->name)
                              : compare_numbers((uintptr_t)a->kernel, (uintptr_t)b->kernel);
}

/* ---- Parameters ---- */

/* The copies of one signature. */
struct instance {
    struct group_entry *entries;
    size_t count;
    struct slice name;
    size_t matches, last_match;
};

/* Returns their number, or 0 if there are too many. */
static size_t list_instances(const struct group *group, enum lb_stage side, struct instance *list)
{
    struct group_entry *entries = group->of[side];
    size_t count = 0;

    for (size_t i = 0; i < group->count[side]; i++)
        entries[i].name = lbi_keys_get(group->diff, side, entries[i].kernel, KEY_SIGNATURE);
    qsort(entries, group->count[side], sizeof *entries, compare_names);
    for (size_t i = 0; i < group->count[side]; i++) {
        if (i > 0 && entries[i].name == entries[i - 1].name) {
            list[count - 1].count++;
            continue;
        }
        if (count == MOST_INSTANCES)
            return 0;
        const size_t name = lbi_keys_get(group->diff, side, entries[i].kernel, KEY_LOOSE_NAME);
        list[count++] = (struct instance){&entries[i], 1, diff_text(group->diff, name), 0, 0};
    }
    return count;
}

static bool is_between_arguments(uint8_t c)
{
    return c == '<' || c == '>' || c == ',';
}

/* "unsigned int" is one. Empty at the end. */
static struct slice take_argument(struct slice *rest)
{
    size_t start = 0;

    while (is_between_arguments(slice_at(*rest, start)) || slice_at(*rest, start) == ' ')
        start++;
    size_t end = start;
    while (end < rest->length && !is_between_arguments(rest->data[end]))
        end++;
    const struct slice argument = slice_range(*rest, start, end);
    *rest = slice_from(*rest, end);
    return argument;
}

/* Whether `longer` has all the arguments of `shorter` in their order, at whatever depth. */
static bool has_arguments_of(struct slice longer, struct slice shorter)
{
    struct slice wanted = take_argument(&shorter);

    while (wanted.length > 0 && longer.length > 0)
        if (slice_equal(take_argument(&longer), wanted))
            wanted = take_argument(&shorter);
    return wanted.length == 0;
}

static void try_match(struct instance *before, struct instance *after, size_t place_of_after)
{
    if (before->name.length < after->name.length ? !has_arguments_of(after->name, before->name)
                                                 : !has_arguments_of(before->name, after->name))
        return;
    before->matches++;
    before->last_match = place_of_after;
    after->matches++;
}

void lbi_pair_instances(const struct group *group, const void *user)
{
    struct instance earlier[MOST_INSTANCES];
    struct instance later[MOST_INSTANCES];
    const size_t earlier_count = list_instances(group, LB_BEFORE, earlier);
    const size_t later_count = list_instances(group, LB_AFTER, later);

    (void)user;
    for (size_t i = 0; i < earlier_count; i++)
        for (size_t j = 0; j < later_count; j++)
            try_match(&earlier[i], &later[j], j);
    for (size_t i = 0; i < earlier_count; i++) {
        const struct instance *after = &later[earlier[i].last_match];
        if (earlier[i].matches != 1 || after->matches != 1)
            continue;
        lbi_pair_namesakes(&(struct group){
            group->diff, {earlier[i].entries, after->entries}, {earlier[i].count, after->count}});
        for (size_t j = 0; j < after->count; j++)
            after->entries[j].kernel->is_guess = after->entries[j].kernel->partner != NULL;
    }
}

/* ---- Lambdas ---- */

/* Returns false if a number is there twice, as in a file with several copies. */
static bool sort_by_number(const struct group *group, enum lb_stage side)
{
    struct group_entry *entries = group->of[side];

    for (size_t i = 0; i < group->count[side]; i++) {
        struct slice text = diff_text(
            group->diff, lbi_keys_get(group->diff, side, entries[i].kernel, KEY_SIGNATURE));
        /* Of nested lambdas, the outer comes first and counts most. */
        entries[i].name = 0;
        while (text.length > 0) {
            size_t number = 0;
            text = slice_from(text, (size_t)smaller(slice_find(text, 0, '#') + 1, text.length));
            for (size_t at = 0; is_digit(slice_at(text, at)); at++)
                number = number * 10 + (size_t)(text.data[at] - '0');
            entries[i].name = number > 0 ? entries[i].name * 256 + number : entries[i].name;
        }
    }
    qsort(entries, group->count[side], sizeof *entries, compare_names);
    for (size_t i = 1; i < group->count[side]; i++)
        if (entries[i].name == entries[i - 1].name)
            return false;
    return true;
}

struct lambda_pass {
    bool is_for_compiled;
    bool *is_odd; /* by symbol, as the compiled code has shown */
};

/* The place among `many` that leaves the most kernels as they were, and else the end. PTX has no
 * figures to go by, so it follows its cubin. */
static size_t find_first_odd(const struct group *group, enum lb_stage more, const bool *is_odd)
{
    const enum lb_stage fewer = more == LB_AFTER ? LB_BEFORE : LB_AFTER;
    const struct group_entry *many = group->of[more];
    const struct group_entry *few = group->of[fewer];
    const size_t shift = group->count[more] - group->count[fewer];
    size_t first = group->count[fewer];
    int64_t gain = 0;
    int64_t best_gain = 0;

    for (size_t i = 0; is_odd && i <= first; i++)
        if (is_odd[many[i].kernel->symbol])
            return i;
    for (size_t i = group->count[fewer]; i-- > 0;) {
        gain += (few[i].record == many[i + shift].record) - (few[i].record == many[i].record);
        if (gain > best_gain) {
            best_gain = gain;
            first = i;
        }
    }
    return first;
}

static void pair_by_order(const struct group *group, const void *user)
{
    const struct lambda_pass *pass = user;
    const enum lb_stage more =
        group->count[LB_AFTER] > group->count[LB_BEFORE] ? LB_AFTER : LB_BEFORE;
    const enum lb_stage fewer = more == LB_AFTER ? LB_BEFORE : LB_AFTER;
    const size_t shift = group->count[more] - group->count[fewer];
    const bool is_compiled = (group->of[more]->record->flags & LB_COMPILED) != 0;

    if (shift == 0 || is_compiled != pass->is_for_compiled || !sort_by_number(group, LB_BEFORE) ||
        !sort_by_number(group, LB_AFTER))
        return;
    const size_t first_odd = find_first_odd(group, more, is_compiled ? NULL : pass->is_odd);
    for (size_t i = 0; i < group->count[more]; i++) {
        struct diff_kernel *kernel = group->of[more][i].kernel;
        kernel->partner = NULL;
        kernel->is_odd_lambda = i >= first_odd && i < first_odd + shift;
        if (kernel->is_odd_lambda) {
            pass->is_odd[kernel->symbol] = true;
            continue;
        }
        kernel->partner = group->of[fewer][i < first_odd ? i : i - shift].kernel;
        kernel->partner->partner = kernel;
        kernel->is_guess = kernel->partner->is_guess = true;
    }
}

/* A function's lambdas are numbered in their order, so one more or less moves all that follow. */
void lbi_pair_lambdas(struct lb_diff *diff, struct likeness likeness)
{
    bool *is_odd = lbi_ctx_allocate(&diff->ctx, diff->source_count, sizeof *is_odd);

    if (!is_odd)
        return;
    lbi_for_each_group(diff, likeness, PAIRED_TOO, pair_by_order,
                       &(struct lambda_pass){true, is_odd});
    lbi_for_each_group(diff, likeness, PAIRED_TOO, pair_by_order,
                       &(struct lambda_pass){false, is_odd});
    free(is_odd);
}
