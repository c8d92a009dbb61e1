/* Prints each measured candidate as a row of a table, or as JSON. Equal ones share a row. */
#include <stdlib.h>

#include "programs/tune/tuner.h"

enum { BAR_WIDTH = 10, MOST_OTHER_LAUNCHES = 4, MOST_LISTED_CHANGES = 10 };

static const struct {
    const char *name; /* in JSON */
    const char *explanation;
} caveats[CAVEAT_COUNT] = {
    [CAVEAT_BLOCK_SIZE] = {"block-size",
                           "The block sizes are a guess; give its launches, or --threads."},
    [CAVEAT_DYNAMIC_SHARED] = {"dynamic-shared",
                               "It uses dynamic shared memory, which is taken as 0 bytes; give the "
                               "size in its launches, or --dynamic-smem."},
    [CAVEAT_BARRIERS] = {"barriers",
                         "The compiler gave no count of barriers, so none are counted."},
    [CAVEAT_STACK] = {"stack", "The size of its stack is not fixed, so only its own spills count."},
    [CAVEAT_CALLEES] = {"callees", "The figures leave out functions that it calls."},
    [CAVEAT_OPTIONS] = {"options", "It was built with options that were not passed on."},
};

const char *results_explain(enum caveat caveat)
{
    return caveats[caveat].explanation;
}

/* ---- Rows ---- */

static bool are_equal(const struct candidate *a, const struct candidate *b)
{
    return a->state == MEASURED && b->state == MEASURED && a->sweep == b->sweep &&
           have_equal_figures(a, b) && blocks_of(a) == blocks_of(b) &&
           a->can_launch == b->can_launch && a->is_over_budget == b->is_over_budget &&
           a->victim == b->victim;
}

/* From 1; 0 if it is none. */
static size_t trial_number(const struct candidate *candidate)
{
    for (size_t i = 0; i < candidate->kernel->trial_count; i++)
        if (candidate->kernel->trials[i] == candidate)
            return i + 1;
    return 0;
}

/* Of equal candidates, the best one and the trials are shown, or else the first. */
static bool is_shown(const struct candidate *candidate)
{
    const struct candidate *best = candidate->kernel->best;

    if (trial_number(candidate) > 0)
        return true;
    if (best && are_equal(best, candidate))
        return candidate == best;
    for (size_t i = 0; i < candidate->kernel->trial_count; i++)
        if (are_equal(candidate->kernel->trials[i], candidate))
            return candidate->kind == AS_IT_STANDS;
    FOR_EACH_CANDIDATE (first, candidate->sweep)
        if (are_equal(first, candidate))
            return candidate == first;
    return false;
}

static void print_json_row(const struct candidate *candidate)
{
    const struct tuned_kernel *kernel = candidate->kernel;
    const struct sweep *sweep = candidate->sweep;
    json_t *record = record_new("candidate");
    const size_t trial = trial_number(candidate);
    char *source = brief_source_text(candidate);
    size_t merged = 0;

    FOR_EACH_CANDIDATE (other, sweep)
        if (other != candidate && are_equal(other, candidate))
            merged++;
    record_set(record, "file", json_text(kernel->module->file));
    record_set(record, "member", json_text(kernel->module->member));
    record_set(record, "arch", json_text(kernel->module->gpu.name));
    record_set(record, "symbol", json_text(kernel->symbol));
    record_set(record, "name", json_text(kernel->label.name));
    record_set(record, "threads", json_count(sweep->config.threads));
    record_set(record, "dynamic_shared", json_count(sweep->config.dynamic_shared));
    record_set(record, "as_it_stands", json_boolean(candidate->kind == AS_IT_STANDS));
    record_set(record, "max_threads",
               json_number_if(sets_thread_bound(candidate), sweep->thread_bound));
    kernel->module->back_end->add_fields(record, candidate);
    record_set(record, "limit", json_text(candidate->measured.record.limit));
    record_set(record, "can_launch", json_boolean(candidate->can_launch));
    record_set(record, "over_budget", json_boolean(candidate->is_over_budget));
    record_set(record, "merged", json_count(merged));
    record_set(record, "best", json_boolean(candidate == kernel->best));
    record_set(record, "trial", json_number_if(trial > 0, trial));
    record_set(record, "source", json_text(source));
    free(source);
    json_t *guesses = record_set(record, "guesses", json_array());
    for (size_t i = 0; i < CAVEAT_COUNT; i++)
        if (kernel->caveats[i])
            record_append(guesses, json_text(caveats[i].name));
    record_print(record);
}

static const char *mark_of(const struct candidate *candidate)
{
    static const char *const numbers[MOST_TRIALS] = {"1", "2", "3", "4"};

    if (candidate == candidate->kernel->best)
        return "*";
    if (trial_number(candidate) > 0)
        return numbers[trial_number(candidate) - 1];
    if (candidate->victim)
        return "x";
    return candidate->is_over_budget && candidate->can_launch ? "!" : "";
}

static void add_table_row(struct columns *columns, const struct candidate *candidate)
{
    const struct back_end *back_end = candidate->kernel->module->back_end;
    const uint32_t percent = figure(candidate, LB_FIELD_PERCENT);
    const int filled = (int)(percent * BAR_WIDTH + 50) / 100;
    const char *failure = does_not_build(candidate) ? "refused" : "cannot launch";
    char *bounds = back_end->describe_bounds(candidate);
    char *bar = string_printf("%.*s%.*s %3" PRIu32 "%%", filled, "##########", BAR_WIDTH - filled,
                              "..........", percent);

    columns_add(columns, mark_of(candidate));
    columns_add_number(columns, candidate->sweep->config.threads);
    columns_add(columns, candidate->kind == AS_IT_STANDS ? "as it stands" : bounds);
    back_end->add_cells(columns, candidate);
    columns_add(columns, candidate->can_launch ? bar : failure);
    columns_add(columns, candidate->measured.record.limit ? candidate->measured.record.limit : "");
    free(bounds);
    free(bar);
}

static void print_table(const struct tuned_kernel *kernel, struct columns *columns)
{
    struct words headings = {0};

    words_add_all(&headings, WORDS("", "THREADS", "BOUNDS"));
    words_add_all(&headings, kernel->module->back_end->headings);
    words_add_all(&headings, WORDS("OCCUPANCY", "LIMIT"));
    columns->count = headings.count;
    memset(columns->widths, 0, sizeof columns->widths);
    columns->widths[0] = strlen("*");
    for (size_t i = 0; i < headings.count; i++)
        columns_add(columns, headings.list[i]);
    FOR_EACH_SWEEP (sweep, kernel)
        FOR_EACH_CANDIDATE (candidate, sweep)
            if (is_shown(candidate))
                add_table_row(columns, candidate);
    columns_flush(columns);
    words_free(&headings);
}

/* ---- Above and below a table ---- */

static void print_escaped(const char *before, const char *text, const char *after)
{
    char *escaped = escaped_copy(text);

    (void)printf("%s%s%s", before, escaped, after);
    free(escaped);
}

/* It names the file and the member only where there are several. */
static void print_title(const struct tuner *tuner, const char *indent, const char *name,
                        const struct tuned_kernel *kernel, bool with_member)
{
    const struct module *module = kernel->module;

    print_escaped(indent, name, " on ");
    (void)fputs(module->gpu.name, stdout);
    if (module->kept_source && module->kept_source[0] != '\0') {
        print_escaped(", from ", module->kept_source, "");
        return;
    }
    if (!tuner->only_file)
        print_escaped(", from ", module->file, "");
    if (with_member && module->has_siblings && module->member)
        print_escaped(tuner->only_file ? ", from " : "(", module->member,
                      tuner->only_file ? "" : ")");
}

void results_print_heading(const struct tuner *tuner, const struct tuned_kernel *kernel,
                           const char *name, double total_ns)
{
    const uint32_t dynamic_shared = kernel->sweeps[0].config.dynamic_shared;

    print_title(tuner, "", name, kernel, true);
    if (dynamic_shared > 0)
        (void)printf(", with %" PRIu32 " bytes of dynamic shared memory", dynamic_shared);
    if (kernel->ns > 0)
        (void)printf(": %.1f%% of the time", 100 * (double)kernel->ns / total_ns);
    (void)putchar('\n');
}

static void print_other_launch(const struct tuned_kernel *kernel, struct launch_config launch)
{
    const struct lb_record before = record_at(&kernel->original, launch);

    (void)printf("   It is also launched with %" PRIu32 " threads", launch.threads);
    if (launch.dynamic_shared > 0)
        (void)printf(" and %" PRIu32 " bytes", launch.dynamic_shared);
    if (before.figures[LB_FIELD_BLOCKS] > 0)
        (void)printf(": %" PRIu32 "%% as it stands", before.figures[LB_FIELD_PERCENT]);
    else
        (void)fputs(": it cannot launch as it stands", stdout);
    (void)printf(", %" PRIu32 "%% as marked.\n",
                 record_at(kernel->best, launch).figures[LB_FIELD_PERCENT]);
}

/* The largest first, since that one sets the bound. */
static void print_other_launches(const struct tuned_kernel *kernel)
{
    const struct launch_config *launches = BUF_ITEMS(kernel->launches, struct launch_config);
    const struct launch_config hottest = kernel->sweeps[0].config;
    size_t others = 0;

    for (size_t i = BUF_COUNT(kernel->launches, struct launch_config); i-- > 0;) {
        if (launches[i].threads == hottest.threads &&
            launches[i].dynamic_shared == hottest.dynamic_shared)
            continue;
        if (others < MOST_OTHER_LAUNCHES)
            print_other_launch(kernel, launches[i]);
        others++;
    }
    if (others > MOST_OTHER_LAUNCHES)
        (void)printf("   The marked row also runs %zu more of its launches.\n",
                     others - MOST_OTHER_LAUNCHES);
}

/* The table has no column for them. */
static bool is_over_by_scalar_spills(const struct candidate *candidate)
{
    const uint32_t budget = candidate->kernel->max_spills;
    const uint32_t all = candidate->measured.spill_count;

    return is_shown(candidate) && spilled_vgprs(candidate) <= budget && all > budget &&
           all != LB_NOT_RECORDED;
}

static void print_budgets(const struct tuned_kernel *kernel)
{
    const struct candidate *over = kernel_find(kernel, is_over_by_scalar_spills);

    if (kernel_find(kernel, fails_only_a_budget))
        (void)puts("   A row with ! breaks a budget in the rules.");
    if (over)
        (void)printf("   The row with %" PRIu32 " VGPRs spills %" PRIu32
                     " SGPRs, which max_spills counts too.\n",
                     figure(over, LB_FIELD_REGISTERS),
                     over->measured.spill_count - spilled_vgprs(over));
}

static void print_side_effects(const struct tuned_kernel *kernel)
{
    const struct module *module = kernel->module;
    const size_t index = lbi_table_get(&module->neighbour_by_symbol, slice_of(kernel->symbol));
    const struct neighbour *own =
        index == NO_INDEX ? NULL : &BUF_ITEMS(module->neighbours, struct neighbour)[index];

    if (own && !kernel_would_change(kernel) && own->now.registers != own->before.registers)
        (void)printf("   The marked rows of other kernels give it %" PRIu32
                     " registers, through a function that they share.\n",
                     own->now.registers);
    if (kernel_withdrawn(kernel))
        print_escaped("   A row with x makes ", kernel_withdrawn(kernel)->victim,
                      " worse, through a function that both call.\n");
}

static void print_remarks(const struct tuner *tuner, const struct tuned_kernel *kernel)
{
    char *source = kernel->best ? brief_source_text(kernel->best) : NULL;

    if (source)
        (void)printf("   In the source, the marked row is %s.\n", source);
    free(source);
    if (kernel->follows_twin)
        (void)puts("   It is marked for another GPU, whose code comes from the same PTX.");
    if (kernel->is_timed)
        (void)puts("   It has a rule from a timing or a trial; delete that to tune it again.");
    if (kernel->best)
        print_other_launches(kernel);
    else
        (void)puts("   No row is marked.");
    print_budgets(kernel);
    print_side_effects(kernel);
    if (kernel->has_unknown_launch)
        (void)puts("   One of its launches has no known size, so no new thread bound is tried.");
    else if (kernel->bound_refusal)
        (void)printf("   No new thread bound is tried: %s.\n", kernel->bound_refusal);
    else if (tuner->block_size_count > 0 && !kernel->knows_launches)
        (void)puts("   Its launches are not known, so no new thread bound is marked.");
    if (kernel->given.count > 0 || kernel->keeps_threads || kernel->keeps_min_resident)
        (void)puts("   Its rules already set bounds, so every row has those.");
    if (tuner->goal == GOAL_CURES && kernel->author_chose_registers &&
        !kernel->keeps_min_resident && !kernel_would_change(kernel) &&
        kernel->original.measured.spill_cost > SPILL_TOLERANCE)
        (void)puts("   Its author chose its register budget, so its spills are accepted; "
                   "--goal spills tries to remove them.");
    for (size_t i = 0; i < CAVEAT_COUNT; i++)
        if (i == CAVEAT_CALLEES && kernel->callee_registers > 0)
            (void)puts("   Its registers are those of a function that it calls, as linked. That "
                       "function's spills are left out.");
        else if (kernel->caveats[i])
            (void)printf("   %s\n", caveats[i].explanation);
    (void)putchar('\n');
}

/* ---- The summary ---- */

/* A kernel has the same launches in each module and for each GPU, so its time counts once. */
static double time_of(const struct tuner *tuner, bool only_changed)
{
    struct table counted = {.ctx = program_memory()};
    double ns = 0;

    FOR_EACH_ITEM (struct tuned_kernel *const, kernel, tuner->by_time) {
        const size_t count = counted.count;
        if (!only_changed || kernel_would_change(*kernel))
            lbi_table_put(&counted, slice_of((*kernel)->signature), 0);
        if (counted.count > count)
            ns += (double)(*kernel)->ns;
    }
    lbi_table_free(&counted);
    return ns;
}

struct gains {
    size_t changed, launch, more_occupancy, less_occupancy;
    size_t fewer_spills[LB_AMD + 1]; /* by vendor */
};

static void count_gains(const struct candidate *best, struct gains *gains)
{
    const struct candidate *before = original_of(best);

    gains->changed++;
    if (!before->can_launch) {
        gains->launch++;
        return;
    }
    if (best->measured.spill_cost < before->measured.spill_cost)
        gains->fewer_spills[best->measured.record.vendor]++;
    if (blocks_of(best) > blocks_of(before))
        gains->more_occupancy++;
    if (blocks_of(best) < blocks_of(before))
        gains->less_occupancy++;
}

static void print_gain(const char **separator, size_t count, const char *what)
{
    if (count == 0)
        return;
    (void)printf("%s%zu would %s", *separator, count, what);
    *separator = ", ";
}

static void print_summary(const struct tuner *tuner, double total_ns)
{
    const size_t count = BUF_COUNT(tuner->kernels, struct tuned_kernel);
    const char *separator = ": ";
    struct gains gains = {0};

    FOR_EACH_ITEM (const struct tuned_kernel, kernel, tuner->kernels)
        if (kernel_would_change(kernel))
            count_gains(kernel->best, &gains);
    (void)printf("The marked rows change %zu of %zu kernel%s", gains.changed, count, plural(count));
    if (total_ns > 0)
        (void)printf(", with %.1f%% of the time", 100 * time_of(tuner, true) / total_ns);
    print_gain(&separator, gains.launch, "become able to launch");
    for (enum lb_vendor vendor = LB_NVIDIA; vendor <= LB_AMD; vendor++)
        print_gain(&separator, gains.fewer_spills[vendor], back_end_of(vendor)->lower_cost);
    print_gain(&separator, gains.more_occupancy, "gain occupancy");
    print_gain(&separator, gains.less_occupancy, "lose occupancy");
    (void)puts(".");
}

/* Among many tables, the few that change something are hard to find. */
static void print_changes(const struct tuner *tuner)
{
    size_t count = 0;

    FOR_EACH_ITEM (struct tuned_kernel *const, next, tuner->by_time) {
        const struct tuned_kernel *kernel = *next;
        if (!kernel_would_change(kernel) || ++count > MOST_LISTED_CHANGES)
            continue;
        char *change =
            kernel->module->back_end->describe_change(original_of(kernel->best), kernel->best);
        print_title(tuner, "  ", kernel_title(kernel), kernel, false);
        (void)printf(": %s\n", change);
        free(change);
    }
    if (count > MOST_LISTED_CHANGES)
        (void)printf("  and %zu more\n", count - MOST_LISTED_CHANGES);
}

static void print_text(struct tuner *tuner)
{
    static const char *const marks[] = {
        [GOAL_CURES] = "A cure, or else the kernel as it stands. Numbered rows are trials.",
        [GOAL_SPILLS] = "The fewest spills, then the kernel as it stands, then the most occupancy.",
        [GOAL_OCCUPANCY] = "The most occupancy that adds no spills."};
    struct columns columns = {.reporter = &tuner->reporter};
    bool has_vendor[LB_AMD + 1] = {false};
    const double total_ns = time_of(tuner, false);

    FOR_EACH_ITEM (struct tuned_kernel *const, kernel, tuner->by_time) {
        has_vendor[(*kernel)->module->gpu.vendor] = true;
        results_print_heading(tuner, *kernel, kernel_title(*kernel), total_ns);
        print_table(*kernel, &columns);
        print_remarks(tuner, *kernel);
    }
    print_summary(tuner, total_ns);
    if (BUF_COUNT(tuner->kernels, struct tuned_kernel) > 1)
        print_changes(tuner);
    (void)printf("* %s\n", marks[tuner->goal]);
    if (has_vendor[LB_NVIDIA])
        (void)printf("  %s%s\n", has_vendor[LB_AMD] ? "NVIDIA: " : "", ptxas_back_end.legend);
    if (has_vendor[LB_AMD])
        (void)printf("  %s%s\n", has_vendor[LB_NVIDIA] ? "AMD: " : "", clang_back_end.legend);
    (void)puts("  Nothing was timed: time the kernel before you keep a bound.");
}

static void print_briefly(struct tuner *tuner)
{
    const double total_ns = time_of(tuner, false);
    size_t with_trials = 0;

    brief_print(tuner, total_ns);
    print_summary(tuner, total_ns);
    FOR_EACH_ITEM (const struct tuned_kernel, kernel, tuner->kernels)
        with_trials += kernel->trial_count > 0;
    if (with_trials > 0)
        (void)printf("%zu ha%s trials, which only a timing can judge; see --write-trials. ",
                     with_trials, with_trials == 1 ? "s" : "ve");
    (void)puts("Nothing was timed. For all rows, use -k or --all.");
}

void results_print(struct tuner *tuner)
{
    if (tuner->reporter.json) {
        FOR_EACH_ITEM (struct tuned_kernel *const, kernel, tuner->by_time)
            FOR_EACH_SWEEP (sweep, *kernel)
                FOR_EACH_CANDIDATE (candidate, sweep)
                    if (is_shown(candidate))
                        print_json_row(candidate);
    } else if (tuner->is_brief) {
        print_briefly(tuner);
    } else {
        print_text(tuner);
    }
    /* The messages that follow come after the results, where both go to one file. */
    (void)fflush(stdout);
}
