/* The default results: only the kernels with a change or a trial, and those as source text.
 *
 * One attribute in the source reaches every instance of a template. So what all instances agree on
 * is printed once, and the rest for each of them. */
#include <stdlib.h>

#include "base/text.h"
#include "programs/tune/tuner.h"

enum { LONGEST_NAME = 80 };

/* ---- Source text ---- */

/* The second argument is min_blocks in CUDA, and the least waves_per_eu in HIP. nvcc refuses the
 * attribute beside __maxnreg__, and OpenMP has clauses instead. */
char *brief_source_text(const struct candidate *candidate)
{
    const struct tuned_kernel *kernel = candidate->kernel;
    const uint32_t min_resident = min_resident_of(candidate);

    if (raised_register_cap(candidate) > 0)
        return string_printf("__maxnreg__(%" PRIu32 ")", raised_register_cap(candidate));
    if (candidate->kind == AS_IT_STANDS || kernel->is_required || kernel->bound_refusal ||
        slice_starts(slice_of(kernel->symbol), "__omp_offloading_") ||
        (kernel->has_register_cap && !strips_register_cap(candidate)))
        return NULL;
    struct buf text = new_buf();
    lbi_buf_printf(&text, "__launch_bounds__(%" PRIu32, candidate->sweep->thread_bound);
    if (min_resident > 0 || kernel->own_cluster_blocks > 0)
        lbi_buf_printf(&text, ", %" PRIu32, min_resident);
    if (kernel->own_cluster_blocks > 0)
        lbi_buf_printf(&text, ", %" PRIu32, kernel->own_cluster_blocks);
    lbi_buf_append_text(&text, ")");
    char *result = string_of(buf_slice(&text));
    lbi_buf_free(&text);
    return result;
}

/* ---- Templates ---- */

/* 0 is its best candidate, if that is a change, and then come its trials. NULL if it has none. */
static const struct candidate *choice_at(const struct tuned_kernel *kernel, size_t number)
{
    if (number == 0)
        return kernel_would_change(kernel) ? kernel->best : NULL;
    return number <= kernel->trial_count ? kernel->trials[number - 1] : NULL;
}

/* The instances of one template for one GPU. A plain kernel may be in several modules too. */
struct family {
    const struct tuned_kernel *hottest;
    const char *name;
    size_t count;
    size_t agreed; /* all have the same choices below this number */
    double ns;
};

/* As in "tile<...>". */
static void append_template_name(struct buf *out, const char *name)
{
    size_t depth = 0;

    for (; *name; name++) {
        if (*name == '<' && depth++ == 0)
            lbi_buf_append_text(out, "<...>");
        else if (*name == '>' && depth > 0)
            depth--;
        else if (depth == 0)
            lbi_buf_append(out, name, 1);
    }
}

struct families {
    struct buf list;
    struct table by_key, counted; /* the second has each instance whose time is counted */
};

static struct family *family_of(struct tuner *tuner, struct families *families,
                                const struct tuned_kernel *kernel)
{
    const size_t start = strlen(kernel->module->gpu.name) + 1;
    struct buf key = new_buf();

    lbi_buf_printf(&key, "%s ", kernel->module->gpu.name);
    if (strchr(kernel->label.name, '<'))
        append_template_name(&key, kernel->label.name);
    else
        lbi_buf_append_text(&key, kernel_title(kernel));
    size_t index = lbi_table_get(&families->by_key, buf_slice(&key));
    if (index == NO_INDEX) {
        const char *kept = tuner_keep(tuner, lbi_buf_string(&key));
        const struct family added = {kernel, kept + start, .agreed = MOST_TRIALS + 1};
        index = BUF_COUNT(families->list, struct family);
        lbi_table_put(&families->by_key, slice_of(kept), index);
        lbi_buf_append(&families->list, &added, sizeof added);
    }
    lbi_buf_free(&key);
    return &BUF_ITEMS(families->list, struct family)[index];
}

static void join_family(struct tuner *tuner, struct families *families,
                        const struct tuned_kernel *kernel)
{
    struct family *family = family_of(tuner, families, kernel);
    char *instance = string_printf("%s %s", kernel->module->gpu.name, kernel->signature);
    size_t agreed = 0;

    while (agreed < family->agreed &&
           have_same_rule(choice_at(family->hottest, agreed), choice_at(kernel, agreed)))
        agreed++;
    family->agreed = agreed;
    family->count++;
    if (lbi_table_get(&families->counted, slice_of(instance)) == NO_INDEX) {
        lbi_table_put(&families->counted, slice_of(tuner_keep(tuner, instance)), 0);
        family->ns += (double)kernel->ns;
    }
    free(instance);
}

/* ---- Printing ---- */

static bool has_choices(const struct tuned_kernel *kernel, size_t first, size_t end)
{
    for (size_t number = first; number < end; number++)
        if (choice_at(kernel, number))
            return true;
    return false;
}

static void add_row(struct columns *columns, const struct candidate *candidate, size_t number)
{
    const struct back_end *back_end = candidate->kernel->module->back_end;
    char *label = number > 0 ? string_printf("  trial %zu", number) : string_copy("* change");
    char *source = brief_source_text(candidate);
    char *bounds = source ? string_printf("%s%s", source,
                                          strips_register_cap(candidate) ? ", no __maxnreg__" : "")
                          : back_end->describe_bounds(candidate);
    char *change = back_end->describe_change(original_of(candidate), candidate);

    columns_add(columns, label);
    columns_add(columns, bounds);
    columns_add(columns, change);
    free(label);
    free(source);
    free(bounds);
    free(change);
}

static void print_choices(struct columns *columns, const struct tuned_kernel *kernel, size_t first,
                          size_t end)
{
    columns->count = 3;
    memset(columns->widths, 0, sizeof columns->widths);
    for (size_t number = first; number < end; number++)
        if (choice_at(kernel, number))
            add_row(columns, choice_at(kernel, number), number);
    columns_flush(columns);
    for (enum caveat caveat = CAVEAT_BLOCK_SIZE; caveat < CAVEAT_COUNT; caveat++)
        if (kernel->caveats[caveat])
            (void)printf("  %s\n", results_explain(caveat));
    (void)putchar('\n');
}

static void print_family_heading(const struct family *family, double total_ns)
{
    char *name = escaped_copy(family->name);

    (void)printf("%s on %s, all %zu instances, with the figures of one", name,
                 family->hottest->module->gpu.name, family->count);
    if (family->ns > 0)
        (void)printf(": %.1f%% of the time", 100 * family->ns / total_ns);
    (void)putchar('\n');
    free(name);
}

/* Without this, they would seem to need nothing. */
static void print_untuned(const struct tuner *tuner)
{
    size_t count = 0;
    size_t spilling = 0;

    FOR_EACH_ITEM (const struct tuned_kernel, kernel, tuner->kernels) {
        if (!kernel->caveats[CAVEAT_BLOCK_SIZE])
            continue;
        count++;
        spilling += kernel->original.measured.spill_cost > SPILL_TOLERANCE &&
                    spilled_vgprs(&kernel->original) != 0;
    }
    if (count == 0)
        return;
    (void)printf("No bound is tried for %zu kernel%s with no known block size", count,
                 plural(count));
    if (spilling > 0)
        (void)printf(" (%zu spilling)", spilling);
    (void)puts("; state launches with --rules, or explore with --threads.");
}

void brief_print(struct tuner *tuner, double total_ns)
{
    struct families families = {new_buf(), {.ctx = program_memory()}, {.ctx = program_memory()}};
    struct columns columns = {.reporter = &tuner->reporter};

    FOR_EACH_ITEM (struct tuned_kernel *const, kernel, tuner->by_time)
        join_family(tuner, &families, *kernel);
    FOR_EACH_ITEM (struct tuned_kernel *const, next, tuner->by_time) {
        const struct tuned_kernel *kernel = *next;
        const struct family *family = family_of(tuner, &families, kernel);
        const size_t agreed = family->count > 1 ? family->agreed : 0;

        if (kernel == family->hottest && has_choices(kernel, 0, agreed)) {
            print_family_heading(family, total_ns);
            print_choices(&columns, kernel, 0, agreed);
        }
        if (has_choices(kernel, agreed, MOST_TRIALS + 1)) {
            /* A template's arguments can fill a screen, and a lone instance needs none. */
            const char *name = kernel_title(kernel);
            const bool is_shortened = family->count == 1 && strlen(name) > LONGEST_NAME;
            results_print_heading(tuner, kernel, is_shortened ? family->name : name, total_ns);
            print_choices(&columns, kernel, agreed, MOST_TRIALS + 1);
        }
    }
    print_untuned(tuner);
    lbi_buf_free(&families.list);
    lbi_table_free(&families.by_key);
    lbi_table_free(&families.counted);
}
