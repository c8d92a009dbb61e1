/* One kernel may be a symbol in one trace, and spelled by GNU's, LLVM's or NVIDIA's demangler in
 * others. Which names are the same is left to the library, since it also matches the rules that are
 * written:
 *
 * 1. Each name gives a short pattern, and a whole one with its parameters.
 * 2. Symbols go first, since nothing is lost in them. Each name that is not yet taken starts a
 *    kernel, and takes the names that its whole pattern selects.
 *
 * A rule always has the whole pattern, since there may be overloads that no trace shows. */
#include "programs/launches/kernels.h"

#include <stdlib.h>

/* Each name is compared with all that have the same short pattern. */
enum { MOST_NAMESAKES = 1024 };

struct spelling {
    size_t index; /* in the tally */
    const char *text;
    struct lb_name *name;
    struct buf selected; /* of size_t: the other spellings that its short pattern selects */
    size_t kernel;
    bool is_confused;
};

/* The order of the traces must not matter, so that the output diffs well. */
static int compare_spellings(const void *left, const void *right)
{
    const struct spelling *a = left;
    const struct spelling *b = right;
    const int order = (b->name->kind == LB_NAME_MANGLED) - (a->name->kind == LB_NAME_MANGLED);

    return order != 0 ? order : strcmp(a->text, b->text);
}

static bool check_namesakes(const struct spelling *spellings, size_t count,
                            struct reporter *reporter)
{
    struct table counts = {.ctx = program_memory()};
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        const struct slice name = slice_of(spellings[i].name->name_pattern);
        const size_t earlier = lbi_table_get(&counts, name);
        lbi_table_put(&counts, name, earlier == NO_INDEX ? 1 : earlier + 1);
        ok = earlier != MOST_NAMESAKES;
        if (!ok)
            report(reporter, LB_ERROR, "limit", NULL,
                   "the traces have more overloads of '%.*s' than the limit of %d",
                   SLICE_ARGS(name), MOST_NAMESAKES);
    }
    lbi_table_free(&counts);
    return ok;
}

static bool find_selected(struct lb_ctx *library, struct spelling *spellings, size_t count)
{
    struct lb_rules *rules = must(lb_rules_new(library));
    struct buf found = new_buf();
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        const struct lb_rule rule = {.size = sizeof rule,
                                     .pattern = spellings[i].name->name_pattern};
        ok = lb_rules_add(rules, &rule) == LB_OK;
    }
    for (size_t i = 0; ok && i < count; i++) {
        found.length = 0;
        rules_find_numbers(rules, spellings[i].text, NULL, &found);
        /* The whole pattern of f(int) also selects a damaged name such as "f(int) (x)". */
        if (slice_ends(slice_of(spellings[i].name->name), ")"))
            rules_find_numbers(rules, spellings[i].name->name, NULL, &found);
        FOR_EACH_ITEM (const size_t, selector, found)
            if (*selector != i)
                lbi_buf_append(&spellings[*selector].selected, &i, sizeof i);
    }
    lbi_buf_free(&found);
    lb_rules_free(rules);
    return ok;
}

static bool is_plain(const struct spelling *spelling)
{
    return spelling->name->kind == LB_NAME_PLAIN;
}

static bool is_template(const struct spelling *spelling)
{
    return strchr(spelling->name->name, '<') != NULL;
}

enum relation { SAME_KERNEL, OTHER_KERNEL, CONFUSED };

/* How `other` stands to `first`, whose short pattern selects it. */
static enum relation relation_of(const struct spelling *first, struct lb_rules *whole_pattern,
                                 const struct spelling *other)
{
    /* The pattern "fill" selects fill(float *) too, but the C kernel can be given by its symbol.
     * The other one then needs its parameters, which a symbol such as _Z4fill does not have. */
    if (is_plain(first) != is_plain(other))
        return strcmp(first->name->pattern, other->name->pattern) == 0 ? CONFUSED : OTHER_KERNEL;
    if (!lb_rules_selects(whole_pattern, other->text))
        return OTHER_KERNEL;
    /* And "app::fill", from a trace without parameters, selects app::fill<int>. */
    if (is_template(first) != is_template(other) || other->kernel != NO_INDEX)
        return CONFUSED;
    return SAME_KERNEL;
}

/* Starts a kernel with `first`, and gives it its other spellings. */
static bool start_kernel(struct kernels *kernels, struct spelling *spellings,
                         struct spelling *first)
{
    struct lb_rules *whole_pattern = must(lb_rules_new(kernels->library));
    const bool ok = first->selected.length == 0 ||
                    lb_rules_select(whole_pattern, first->name->pattern) == LB_OK;
    bool selects_others = false;

    first->kernel = kernels->count++;
    FOR_EACH_ITEM (const size_t, index, first->selected) {
        struct spelling *other = &spellings[*index];
        const enum relation relation = relation_of(first, whole_pattern, other);

        if (relation == SAME_KERNEL)
            other->kernel = first->kernel;
        else
            selects_others = true;
        if (relation == CONFUSED)
            first->is_confused = other->is_confused = true;
    }
    lb_rules_free(whole_pattern);
    kernels->list[first->kernel] = (struct kernel){
        .traced_name = first->text,
        .name = first->name,
        .label = {.name = first->name->name, .identity = first->name->signature},
        .is_by_symbol = is_plain(first) && first->name->is_whole,
        .was_by_name_in_0_2 = !selects_others && (is_plain(first) || is_template(first)),
        .may_be_short =
            tally_name(kernels->tally, first->index)->may_be_short || !first->name->is_whole};
    return ok;
}

static bool group_spellings(struct kernels *kernels, struct spelling *spellings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (spellings[i].kernel == NO_INDEX && !start_kernel(kernels, spellings, &spellings[i]))
            return false;
    for (size_t i = 0; i < count; i++) {
        struct kernel *kernel = &kernels->list[spellings[i].kernel];
        kernels->kernel_of_name[spellings[i].index] = spellings[i].kernel;
        kernel->is_confused |= spellings[i].is_confused;
        kernel->may_lack_launches |=
            tally_name(kernels->tally, spellings[i].index)->may_lack_launches;
    }
    labels_find_overloads(&kernels->list->label, kernels->count, sizeof *kernels->list);
    return true;
}

static int compare_launches(const void *left, const void *right)
{
    const struct traced_launch *a = left;
    const struct traced_launch *b = right;

    return a->name != b->name ? compare_numbers(a->name, b->name)
                              : shapes_compare(&a->shape, &b->shape);
}

static void merge_launches(struct kernels *kernels)
{
    const size_t count = BUF_COUNT(kernels->tally->launches, struct traced_launch);
    size_t merged = 0;

    lbi_buf_append_slice(&kernels->launches, buf_slice(&kernels->tally->launches));
    struct traced_launch *launches = BUF_ITEMS(kernels->launches, struct traced_launch);
    for (size_t i = 0; i < count; i++)
        launches[i].name = kernels->kernel_of_name[launches[i].name];
    lbi_buf_sort(&kernels->launches, sizeof *launches, compare_launches);

    for (size_t i = 0; i < count; i++) {
        struct kernel *kernel = &kernels->list[launches[i].name];
        totals_add(&kernel->totals, launches[i].totals);
        totals_add(&kernels->totals, launches[i].totals);
        if (merged > 0 && compare_launches(&launches[merged - 1], &launches[i]) == 0) {
            totals_add(&launches[merged - 1].totals, launches[i].totals);
            continue;
        }
        if (kernel->launch_count == 0)
            kernel->launches = &launches[merged];
        kernel->launch_count++;
        launches[merged++] = launches[i];
    }
    kernels->launches.length = merged * sizeof *launches;
}

bool kernels_gather(struct kernels *kernels, const struct tally *tally, struct reporter *reporter)
{
    const size_t count = BUF_COUNT(tally->names, struct traced_name);
    struct spelling *spellings = allocate(count, sizeof *spellings);

    *kernels = (struct kernels){.tally = tally,
                                .library = rules_context_new(reporter),
                                .list = allocate(count, sizeof *kernels->list),
                                .kernel_of_name = allocate(count, sizeof *kernels->kernel_of_name),
                                .launches = new_buf()};
    for (size_t i = 0; i < count; i++) {
        const char *text = tally_name(tally, i)->text;
        spellings[i] =
            (struct spelling){i, text, must(lb_name_read(text)), new_buf(), NO_INDEX, false};
    }
    qsort(spellings, count, sizeof *spellings, compare_spellings);

    const bool ok = check_namesakes(spellings, count, reporter) &&
                    find_selected(kernels->library, spellings, count) &&
                    group_spellings(kernels, spellings, count);
    if (ok)
        merge_launches(kernels);
    for (size_t i = 0; i < count; i++) {
        /* A kernel keeps the name of its first spelling. */
        if (spellings[i].kernel == NO_INDEX ||
            kernels->list[spellings[i].kernel].traced_name != spellings[i].text)
            lb_free(spellings[i].name);
        lbi_buf_free(&spellings[i].selected);
    }
    free(spellings);
    return ok;
}

void kernels_free(struct kernels *kernels)
{
    for (size_t i = 0; i < kernels->count; i++)
        lb_free(kernels->list[i].name);
    free(kernels->list);
    free(kernels->kernel_of_name);
    lbi_buf_free(&kernels->launches);
    lb_ctx_free(kernels->library);
}

bool kernels_select(struct kernels *kernels, const char *pattern, bool *matched)
{
    struct lb_rules *rules = must(lb_rules_new(kernels->library));
    const bool ok = lb_rules_select(rules, pattern) == LB_OK;

    for (size_t i = 0; ok && i < BUF_COUNT(kernels->tally->names, struct traced_name); i++) {
        if (lb_rules_selects(rules, tally_name(kernels->tally, i)->text)) {
            kernels->list[kernels->kernel_of_name[i]].is_selected = true;
            *matched = true;
        }
    }
    lb_rules_free(rules);
    return ok;
}

static int compare_labels(const void *left, const void *right)
{
    const struct kernel *a = *(const struct kernel *const *)left;
    const struct kernel *b = *(const struct kernel *const *)right;
    const int order = strcmp(kernel_label(a), kernel_label(b));

    return order != 0 ? order : strcmp(a->traced_name, b->traced_name);
}

static int compare_heat(const void *left, const void *right)
{
    const struct kernel *a = *(const struct kernel *const *)left;
    const struct kernel *b = *(const struct kernel *const *)right;
    int order = compare_numbers(b->totals.ns, a->totals.ns);

    if (order == 0)
        order = compare_numbers(b->totals.count, a->totals.count);
    return order != 0 ? order : compare_labels(left, right);
}

struct buf kernels_sorted(const struct kernels *kernels, enum kernel_order order)
{
    const size_t item_size = sizeof(const struct kernel *);
    struct buf sorted = new_buf();

    for (const struct kernel *kernel = kernels->list; kernel < kernels->list + kernels->count;
         kernel++)
        if (kernel->is_selected)
            lbi_buf_append(&sorted, (const void *)&kernel, item_size);
    lbi_buf_sort(&sorted, item_size, order == HOTTEST_FIRST ? compare_heat : compare_labels);
    return sorted;
}
