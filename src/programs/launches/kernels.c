/* One kernel may be a symbol in one trace, and spelled by GNU's, LLVM's or NVIDIA's demangler in
 * others. Which names are the same is left to the library, since it also matches the rules that are
 * written:
 *
 * 1. Each name gives a short pattern, and a whole one with its parameters.
 * 2. Symbols go first, since nothing is lost in them. Each name that is not yet taken starts a
 *    kernel, and takes the names that its whole pattern selects.
 * 3. A kernel whose short pattern selects another one is an overload, and is shown by the whole.
 *
 * A rule always has the whole pattern, since there may be overloads that no trace shows. */
#include "programs/launches/kernels.h"

#include <stdlib.h>

#include "base/limit.h"
#include "programs/cli/rules.h"
#include "programs/launches/name_kind.h"

/* Each name is compared with all that have the same short pattern. */
enum { MOST_NAMESAKES = 1024 };

struct spelling {
    size_t name; /* in the tally */
    const char *text, *short_pattern, *whole_pattern;
    enum name_kind kind;
    size_t kernel;
    bool is_confused;
};

/* The order of the traces must not matter, so that the output diffs well. */
static int compare_spellings(const void *left, const void *right)
{
    const struct spelling *a = left;
    const struct spelling *b = right;

    if (a->kind == MANGLED_NAME && b->kind != MANGLED_NAME)
        return -1;
    if (a->kind != MANGLED_NAME && b->kind == MANGLED_NAME)
        return 1;
    return strcmp(a->text, b->text);
}

/* NULL on failure, which has been reported. */
static const char *pattern_for(struct arena *arena, const char *name, bool with_parameters)
{
    char pattern[LIMIT_NAME + 1];
    const size_t length = lb_pattern_from_name(name, with_parameters, pattern, sizeof pattern);

    if (length == 0) {
        lbi_diag_no_memory(arena->ctx);
        return NULL;
    }
    return lbi_arena_copy(arena, slice_of(pattern));
}

static const char *without_escapes(struct arena *arena, const char *pattern)
{
    struct buf text = buf_new(arena->ctx);
    const char *copy = NULL;

    if (lbi_buf_reserve(&text, strlen(pattern))) {
        for (; *pattern; pattern++) {
            if (pattern[0] == '\\' && pattern[1])
                pattern++;
            text.data[text.length++] = (uint8_t)*pattern;
        }
        copy = lbi_arena_copy(arena, buf_slice(&text));
    }
    lbi_buf_free(&text);
    return copy;
}

static bool list_spellings(struct kernels *kernels, struct buf *spellings)
{
    for (size_t i = 0; i < BUF_COUNT(kernels->tally->names, struct traced_name); i++) {
        const struct traced_name *name = tally_name(kernels->tally, i);
        struct spelling spelling = {
            .name = i, .text = name->text, .kind = name_kind_of(name->text), .kernel = NO_INDEX};

        kernels->kernel_of_name[i] = NO_INDEX;
        if (name->last_trace == 0)
            continue;
        spelling.short_pattern = pattern_for(&kernels->text, name->text, false);
        if (!spelling.short_pattern)
            return false;
        spelling.whole_pattern = pattern_for(&kernels->text, name->text, true);
        if (!spelling.whole_pattern || !lbi_buf_append(spellings, &spelling, sizeof spelling))
            return false;
    }
    lbi_buf_sort(spellings, sizeof(struct spelling), compare_spellings);
    return true;
}

static bool check_namesakes(const struct buf *spellings)
{
    struct table counts = {.ctx = spellings->ctx};
    bool ok = true;

    for (size_t i = 0; ok && i < BUF_COUNT(*spellings, struct spelling); i++) {
        const struct slice name = slice_of(BUF_ITEMS(*spellings, struct spelling)[i].short_pattern);
        const size_t earlier = lbi_table_get(&counts, name);
        if (earlier == MOST_NAMESAKES)
            ok = diag_fail(spellings->ctx, DIAG_LIMIT, at_nowhere(),
                           "the traces have more overloads of '%.*s' than the limit of %d",
                           SLICE_ARGS(name), MOST_NAMESAKES);
        else
            ok = lbi_table_put(&counts, name, earlier == NO_INDEX ? 1 : earlier + 1);
    }
    lbi_table_free(&counts);
    return ok;
}

static struct lb_rules *rules_new(struct lb_ctx *ctx)
{
    struct lb_rules *rules = lb_rules_new(ctx);

    if (!rules)
        lbi_diag_no_memory(ctx);
    return rules;
}

static bool add_pattern(struct lb_rules *rules, const char *pattern)
{
    const struct lb_rule rule = {.size = sizeof rule, .pattern = pattern};

    return lb_rules_add(rules, &rule) == LB_OK;
}

/* NULL on failure, which has been reported. */
static struct lb_rules *selection_new(struct lb_ctx *ctx, const char *pattern)
{
    struct lb_rules *rules = rules_new(ctx);

    if (rules && lb_rules_select(rules, pattern) == LB_OK)
        return rules;
    lb_rules_free(rules);
    return NULL;
}

/* The short pattern of one spelling selects another. */
struct overlap {
    size_t pattern, name;
};

static int compare_overlaps(const void *left, const void *right)
{
    const struct overlap *a = left;
    const struct overlap *b = right;

    if (a->pattern != b->pattern)
        return compare_numbers(a->pattern, b->pattern);
    return compare_numbers(a->name, b->name);
}

static bool find_overlaps(const struct buf *list, struct buf *overlaps)
{
    const struct spelling *spellings = BUF_ITEMS(*list, struct spelling);
    const size_t count = BUF_COUNT(*list, struct spelling);
    struct lb_rules *rules = rules_new(list->ctx);
    struct buf found = buf_new(list->ctx);
    bool ok = rules != NULL;

    for (size_t i = 0; ok && i < count; i++)
        ok = add_pattern(rules, spellings[i].short_pattern);
    for (size_t name = 0; ok && name < count; name++) {
        found.length = 0;
        rules_find_numbers(rules, spellings[name].text, NULL, &found);
        for (size_t i = 0; ok && i < BUF_COUNT(found, size_t); i++) {
            const struct overlap overlap = {BUF_ITEMS(found, size_t)[i], name};
            if (overlap.pattern != name)
                ok = lbi_buf_append(overlaps, &overlap, sizeof overlap);
        }
    }
    lbi_buf_sort(overlaps, sizeof(struct overlap), compare_overlaps);
    lbi_buf_free(&found);
    lb_rules_free(rules);
    return ok;
}

/* What the short pattern of one spelling selects. */
struct selected {
    const struct overlap *overlaps;
    size_t count;
};

static bool is_template(const struct spelling *spelling)
{
    return strchr(spelling->short_pattern, '<') != NULL;
}

enum relation { SAME_KERNEL, OTHER_KERNEL, CONFUSED };

/* How `other` stands to `first`, whose short pattern selects it. */
static enum relation relation_of(const struct spelling *first, struct lb_rules *whole_pattern,
                                 const struct spelling *other)
{
    /* The pattern "fill" selects fill(float *) too, but the C kernel can be given by its symbol.
     * The other one then needs its parameters, which a symbol such as _Z4fill does not have. */
    if ((first->kind == PLAIN_NAME) != (other->kind == PLAIN_NAME))
        return strcmp(first->whole_pattern, other->whole_pattern) == 0 ? CONFUSED : OTHER_KERNEL;
    if (!lb_rules_selects(whole_pattern, other->text))
        return OTHER_KERNEL;
    /* And "app::fill", from a trace without parameters, selects app::fill<int>. */
    if (is_template(first) != is_template(other) || other->kernel != NO_INDEX)
        return CONFUSED;
    return SAME_KERNEL;
}

/* Gives its other spellings to the kernel that `first` has started. */
static bool take_spellings(struct lb_ctx *ctx, struct spelling *spellings, struct spelling *first,
                           struct selected selected, bool *selects_others)
{
    struct lb_rules *whole_pattern = selection_new(ctx, first->whole_pattern);
    bool ok = whole_pattern != NULL;

    for (size_t i = 0; ok && i < selected.count; i++) {
        struct spelling *other = &spellings[selected.overlaps[i].name];
        const enum relation relation = relation_of(first, whole_pattern, other);

        if (relation == SAME_KERNEL)
            other->kernel = first->kernel;
        else
            *selects_others = true;
        if (relation == CONFUSED) {
            first->is_confused = true;
            other->is_confused = true;
        }
        ok = ctx_can_go_on(ctx);
    }
    lb_rules_free(whole_pattern);
    return ok;
}

/* Whether its rule would also select overloads. A demangler gives parameters to all but a SYCL
 * kernel, which is named after a type, and one in Rust, which has no overloads. */
static bool is_less_than_whole(const struct spelling *spelling)
{
    const char *close = strrchr(spelling->text, ')');

    if (spelling->kind == PLAIN_NAME)
        return lb_symbol_depends_on_checkout(spelling->text);
    if (spelling->kind == MANGLED_NAME || (close && !strpbrk(close, ":>")))
        return false;
    /* The pattern lacks the words before a SYCL name, and the hash behind a Rust name. */
    return !strstr(spelling->text, "typeinfo name for ") &&
           !(strstr(spelling->text, "::h") && !strstr(spelling->whole_pattern, "::h"));
}

static bool start_kernel(struct kernels *kernels, struct spelling *spellings,
                         struct spelling *first, struct selected selected)
{
    struct kernel *kernel = &kernels->list[kernels->count];
    bool selects_others = false;

    first->kernel = kernels->count++;
    if (selected.count > 0 &&
        !take_spellings(kernels->text.ctx, spellings, first, selected, &selects_others))
        return false;
    kernel->traced_name = first->text;
    kernel->pattern = first->whole_pattern;
    kernel->label = without_escapes(&kernels->text,
                                    selects_others ? first->whole_pattern : first->short_pattern);
    kernel->may_be_short =
        tally_name(kernels->tally, first->name)->may_be_short || is_less_than_whole(first);
    if (!selects_others && (first->kind == PLAIN_NAME || is_template(first)))
        kernel->pattern_of_0_2 = first->short_pattern;
    if (first->kind == PLAIN_NAME && !lb_symbol_depends_on_checkout(first->text))
        kernel->symbol = kernel->label;
    return kernel->label != NULL;
}

static bool group_spellings(struct kernels *kernels, const struct buf *spelling_list,
                            const struct buf *overlap_list)
{
    struct spelling *spellings = BUF_ITEMS(*spelling_list, struct spelling);
    const size_t count = BUF_COUNT(*spelling_list, struct spelling);
    const struct overlap *overlaps = BUF_ITEMS(*overlap_list, struct overlap);
    size_t next = 0;

    for (size_t i = 0; i < count; i++) {
        const size_t start = next;
        while (next < BUF_COUNT(*overlap_list, struct overlap) && overlaps[next].pattern == i)
            next++;
        const struct selected selected = {next > start ? &overlaps[start] : NULL, next - start};
        if (spellings[i].kernel == NO_INDEX &&
            !start_kernel(kernels, spellings, &spellings[i], selected))
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        kernels->kernel_of_name[spellings[i].name] = spellings[i].kernel;
        if (spellings[i].is_confused)
            kernels->list[spellings[i].kernel].is_confused = true;
        if (tally_name(kernels->tally, spellings[i].name)->may_lack_launches)
            kernels->list[spellings[i].kernel].may_lack_launches = true;
    }
    return true;
}

static int compare_sides(const uint32_t a[3], const uint32_t b[3])
{
    size_t i = 0;

    while (i < 2 && a[i] == b[i])
        i++;
    return compare_numbers(a[i], b[i]);
}

int shapes_compare(const struct shape *a, const struct shape *b)
{
    int order = compare_numbers(a->threads, b->threads);

    if (order == 0)
        order = compare_sides(a->block, b->block);
    if (order == 0)
        order = compare_numbers(a->cluster_blocks, b->cluster_blocks);
    if (order == 0)
        order = compare_sides(a->cluster, b->cluster);
    if (order == 0)
        order = compare_numbers(a->dynamic_shared, b->dynamic_shared);
    if (order == 0)
        order = compare_numbers(a->shared > 0 ? a->shared : UNKNOWN_BYTES,
                                b->shared > 0 ? b->shared : UNKNOWN_BYTES);
    return order;
}

static int compare_launches(const void *left, const void *right)
{
    const struct traced_launch *a = left;
    const struct traced_launch *b = right;

    return a->name != b->name ? compare_numbers(a->name, b->name)
                              : shapes_compare(&a->shape, &b->shape);
}

static bool merge_launches(struct kernels *kernels)
{
    const size_t count = BUF_COUNT(kernels->tally->launches, struct traced_launch);
    size_t merged = 0;

    if (!lbi_buf_append_slice(&kernels->launches, buf_slice(&kernels->tally->launches)))
        return false;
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
    return true;
}

bool kernels_gather(struct kernels *kernels, const struct tally *tally)
{
    struct lb_ctx *ctx = tally->names.ctx;
    const size_t name_count = BUF_COUNT(tally->names, struct traced_name);
    struct buf spellings = buf_new(ctx);
    struct buf overlaps = buf_new(ctx);

    *kernels = (struct kernels){.tally = tally, .launches = buf_new(ctx), .text.ctx = ctx};
    kernels->list = lbi_ctx_allocate(ctx, name_count, sizeof *kernels->list);
    kernels->kernel_of_name = lbi_ctx_allocate(ctx, name_count, sizeof *kernels->kernel_of_name);
    if (!kernels->list || !kernels->kernel_of_name)
        return false;

    bool ok = list_spellings(kernels, &spellings);
    if (ok)
        ok = check_namesakes(&spellings);
    if (ok)
        ok = find_overlaps(&spellings, &overlaps);
    if (ok)
        ok = group_spellings(kernels, &spellings, &overlaps);
    if (ok)
        ok = merge_launches(kernels);
    lbi_buf_free(&spellings);
    lbi_buf_free(&overlaps);
    return ok;
}

void kernels_free(struct kernels *kernels)
{
    free(kernels->list);
    free(kernels->kernel_of_name);
    lbi_buf_free(&kernels->launches);
    lbi_arena_free(&kernels->text);
}

bool kernels_select(struct kernels *kernels, const char *pattern, bool *matched)
{
    struct lb_rules *rules = selection_new(kernels->text.ctx, pattern);
    bool ok = rules != NULL;

    for (size_t i = 0; ok && i < BUF_COUNT(kernels->tally->names, struct traced_name); i++) {
        const size_t kernel = kernels->kernel_of_name[i];
        if (kernel != NO_INDEX && lb_rules_selects(rules, tally_name(kernels->tally, i)->text)) {
            kernels->list[kernel].is_selected = true;
            *matched = true;
        }
        ok = ctx_can_go_on(kernels->text.ctx);
    }
    lb_rules_free(rules);
    return ok;
}

struct lb_rules *kernels_as_rules(const struct kernels *kernels)
{
    struct lb_rules *rules = rules_new(kernels->text.ctx);

    for (size_t i = 0; rules && i < kernels->count; i++) {
        const struct kernel *kernel = &kernels->list[i];
        const struct lb_rule rule = {.size = sizeof rule,
                                     .pattern = kernel->symbol ? NULL : kernel->pattern,
                                     .symbol = kernel->symbol};
        if (lb_rules_add(rules, &rule) != LB_OK) {
            lb_rules_free(rules);
            return NULL;
        }
    }
    return rules;
}

static int compare_labels(const void *left, const void *right)
{
    const struct kernel *a = *(const struct kernel *const *)left;
    const struct kernel *b = *(const struct kernel *const *)right;
    const int order = strcmp(a->label, b->label);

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

bool kernels_sort(const struct kernels *kernels, enum kernel_order order, struct buf *sorted)
{
    const size_t item_size = sizeof(const struct kernel *);

    for (size_t i = 0; i < kernels->count; i++) {
        const struct kernel *kernel = &kernels->list[i];
        if (kernel->is_selected && !lbi_buf_append(sorted, (const void *)&kernel, item_size))
            return false;
    }
    lbi_buf_sort(sorted, item_size, order == HOTTEST_FIRST ? compare_heat : compare_labels);
    return true;
}
