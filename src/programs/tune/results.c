#include "programs/tune/results.h"

#include <stdlib.h>

#include "programs/cli/memory.h"
#include "programs/tune/choice.h"

enum { BAR_WIDTH = 10, MOST_OTHER_LAUNCHES = 4, MOST_LISTED_CHANGES = 10 };

static const struct {
    const char *name; /* in JSON */
    const char *explanation;
} guesses[GUESS_COUNT] = {
    [GUESS_BLOCK_SIZE] = {"block-size",
                          "The block sizes are a guess; give its launches, or --threads."},
    [GUESS_DYNAMIC_SHARED] = {"dynamic-shared",
                              "It uses dynamic shared memory, which is taken as 0 bytes; give the "
                              "size in its launches, or --dynamic-smem."},
    [GUESS_BARRIERS] = {"barriers", "The compiler gave no count of barriers, so none are counted."},
    [GUESS_STACK] = {"stack", "The size of its stack is not fixed, so only its own spills count."},
    [GUESS_CALLEES] = {"callees", "The figures leave out functions that it calls."},
    [GUESS_OPTIONS] = {"options", "It was built with options that were not passed on."},
};

const char *results_explain_guess(enum guess guess)
{
    return guesses[guess].explanation;
}

static bool is_shown(const struct row *row)
{
    return row->state == ROW_MEASURED && !row->is_merged;
}

/* ---- JSON ---- */

static void print_json_row(const struct tuner *tuner, const struct tuned_kernel *kernel,
                           const struct row *row)
{
    struct record record = record_new("candidate");
    json_t *root = record.root;

    record_set(&record, root, "file", json_text(tuner->input.name));
    record_set(&record, root, "member", json_text(kernel->module->member));
    record_set(&record, root, "arch", json_text(kernel->module->gpu));
    record_set(&record, root, "symbol", json_text(kernel->symbol));
    record_set(&record, root, "name", json_text(kernel->name));
    record_set(&record, root, "threads", json_count(row->search->block.threads));
    record_set(&record, root, "dynamic_shared", json_count(row->search->block.dynamic_shared));
    record_set(&record, root, "as_it_stands", json_boolean(row->kind == ROW_AS_IT_STANDS));
    record_set(&record, root, "max_threads",
               json_number_if(row_sets_thread_bound(row), row->search->thread_bound));
    tuner->back_end->add_fields(&record, row);
    record_set(&record, root, "limit", json_text(row->occupancy.limit));
    record_set(&record, root, "can_launch", json_boolean(row->can_launch));
    record_set(&record, root, "over_budget", json_boolean(row->is_over_budget));
    record_set(&record, root, "merged", json_count(row->merged_count));
    record_set(&record, root, "best", json_boolean(row == kernel->best));
    json_t *guessed = record_set(&record, root, "guesses", json_array());
    for (size_t i = 0; i < GUESS_COUNT; i++)
        if (kernel->guesses[i])
            record_append(&record, guessed, json_text(guesses[i].name));
    record_print(&record);
}

static void print_json(const struct tuner *tuner, const struct tuned_kernel *kernel)
{
    for (size_t i = 0; i < kernel->search_count; i++)
        for (size_t row = 0; row < kernel->searches[i].row_count; row++)
            if (is_shown(&kernel->searches[i].rows[row]))
                print_json_row(tuner, kernel, &kernel->searches[i].rows[row]);
}

/* ---- The table ---- */

static void print_escaped(const struct tuner *tuner, const char *before, const char *text)
{
    char *escaped = escaped_copy(text);

    if (escaped)
        (void)printf("%s%s", before, escaped);
    else
        tuner->reporter->lost_output = true;
    free(escaped);
}

static double percent_of(double part, double whole)
{
    return 100 * part / whole;
}

static void print_heading(const struct tuner *tuner, const struct tuned_kernel *kernel,
                          double total_ns)
{
    const uint32_t dynamic_shared = kernel->searches[0].block.dynamic_shared;

    print_escaped(tuner, "", kernel->label);
    print_escaped(tuner, " on ", kernel->module->gpu);
    if (BUF_COUNT(tuner->modules, struct module) > 1)
        print_escaped(tuner, ", from ", kernel->module->member);
    if (dynamic_shared > 0)
        (void)printf(", with %" PRIu32 " bytes of dynamic shared memory", dynamic_shared);
    if (kernel->ns > 0)
        (void)printf(": %.1f%% of the time", percent_of((double)kernel->ns, total_ns));
    (void)putchar('\n');
}

static const char *mark_of(const struct tuned_kernel *kernel, const struct row *row)
{
    if (row == kernel->best)
        return "*";
    if (row->victim)
        return "x";
    return row->is_over_budget && row->can_launch ? "!" : "";
}

static void add_table_row(const struct tuner *tuner, struct columns *columns,
                          const struct tuned_kernel *kernel, const struct row *row)
{
    const int filled = (int)(row->occupancy.percent * BAR_WIDTH + 50) / 100;
    char text[BOUNDS_TEXT_BYTES] = "as it stands";

    columns_add(columns, mark_of(kernel, row));
    columns_add_number(columns, row->search->block.threads);
    if (row->kind != ROW_AS_IT_STANDS)
        tuner->back_end->describe_bounds(kernel, row, text, sizeof text);
    columns_add(columns, text);
    tuner->back_end->add_cells(columns, row);
    (void)snprintf(text, sizeof text, "%.*s%.*s %3" PRIu32 "%%", filled, "##########",
                   BAR_WIDTH - filled, "..........", row->occupancy.percent);
    columns_add(columns, row->can_launch ? text : "cannot launch");
    columns_add(columns, row->occupancy.limit);
}

static void print_rows(const struct tuner *tuner, const struct tuned_kernel *kernel,
                       struct columns *columns)
{
    const struct back_end *back_end = tuner->back_end;
    static const char *const first[] = {"", "THREADS", "BOUNDS"};
    static const char *const last[] = {"OCCUPANCY", "LIMIT"};

    columns->count = COUNT_OF(first) + back_end->heading_count + COUNT_OF(last);
    memset(columns->widths, 0, sizeof columns->widths);
    columns->widths[0] = strlen("*");
    for (size_t i = 0; i < COUNT_OF(first); i++)
        columns_add(columns, first[i]);
    for (size_t i = 0; i < back_end->heading_count; i++)
        columns_add(columns, back_end->headings[i]);
    for (size_t i = 0; i < COUNT_OF(last); i++)
        columns_add(columns, last[i]);
    for (size_t i = 0; i < kernel->search_count; i++)
        for (size_t row = 0; row < kernel->searches[i].row_count; row++)
            if (is_shown(&kernel->searches[i].rows[row]))
                add_table_row(tuner, columns, kernel, &kernel->searches[i].rows[row]);
    columns_flush(columns);
}

static void print_other_launch(const struct tuned_kernel *kernel, struct block launch)
{
    const struct lb_occupancy before =
        module_occupancy(kernel->module, kernel->standing.measured.use, launch);
    const struct lb_occupancy after =
        module_occupancy(kernel->module, kernel->best->measured.use, launch);

    (void)printf("   It is also launched with %" PRIu32 " threads", launch.threads);
    if (launch.dynamic_shared > 0)
        (void)printf(" and %" PRIu32 " bytes", launch.dynamic_shared);
    if (before.blocks > 0)
        (void)printf(": %" PRIu32 "%% as it stands", before.percent);
    else
        (void)fputs(": it cannot launch as it stands", stdout);
    (void)printf(", %" PRIu32 "%% as marked.\n", after.percent);
}

/* The largest first, since that one sets the bound. */
static void print_other_launches(const struct tuned_kernel *kernel)
{
    const struct block *launches = BUF_ITEMS(kernel->launches, struct block);
    size_t others = 0;

    for (size_t i = BUF_COUNT(kernel->launches, struct block); i-- > 0;) {
        if (launches[i].threads == kernel->hottest.threads &&
            launches[i].dynamic_shared == kernel->hottest.dynamic_shared)
            continue;
        if (others < MOST_OTHER_LAUNCHES)
            print_other_launch(kernel, launches[i]);
        others++;
    }
    if (others > MOST_OTHER_LAUNCHES)
        (void)printf("   The marked row also runs %zu more of its launches.\n",
                     others - MOST_OTHER_LAUNCHES);
}

static bool has_row_over_budget(const struct tuned_kernel *kernel)
{
    for (size_t i = 0; i < kernel->search_count; i++) {
        const struct search *search = &kernel->searches[i];
        for (const struct row *row = search->rows; row < search->rows + search->row_count; row++)
            if (is_shown(row) && row->can_launch && row->is_over_budget)
                return true;
    }
    return false;
}

/* The table has no column for them. */
static void print_scalar_spills(const struct tuned_kernel *kernel)
{
    const uint32_t limit = kernel->limits.max_spills;

    for (size_t i = 0; i < kernel->search_count; i++) {
        const struct search *search = &kernel->searches[i];
        for (const struct row *row = search->rows; row < search->rows + search->row_count; row++) {
            const struct measurement *use = &row->measured;
            if (!is_shown(row) || use->spilled_vgprs > limit || use->spill_count <= limit ||
                use->spill_count == LB_NOT_RECORDED)
                continue;
            (void)printf("   The row with %" PRIu32 " VGPRs spills %" PRIu32
                         " SGPRs, which max_spills counts too.\n",
                         use->use.registers, use->spill_count - use->spilled_vgprs);
            return;
        }
    }
}

static void print_side_effect(const struct tuned_kernel *kernel)
{
    const struct module *module = kernel->module;
    const size_t index = lbi_table_get(&module->neighbour_by_symbol, slice_of(kernel->symbol));

    if (index == NO_INDEX || kernel_would_change(kernel))
        return;
    const struct neighbour *own = &BUF_ITEMS(module->neighbours, struct neighbour)[index];
    if (own->now.registers != own->before.registers)
        (void)printf("   The marked rows of other kernels give it %" PRIu32
                     " registers, through a function that they share.\n",
                     own->now.registers);
}

static void print_why_no_bound(const struct tuner *tuner, const struct tuned_kernel *kernel)
{
    if (kernel->has_unknown_launch)
        (void)puts("   One of its launches has no known size, so no new thread bound is tried.");
    else if (kernel->bound_refusal)
        (void)printf("   No new thread bound is tried: %s.\n", kernel->bound_refusal);
    else if (tuner->block_size_count > 0 && !kernel->knows_launches)
        (void)puts("   Its launches are not known, so no new thread bound is marked.");
}

static void print_remarks(const struct tuner *tuner, const struct tuned_kernel *kernel)
{
    if (kernel->best)
        print_other_launches(kernel);
    else
        (void)puts("   No row is marked.");
    if (has_row_over_budget(kernel))
        (void)puts("   A row with ! breaks a budget in the rules.");
    print_scalar_spills(kernel);
    print_side_effect(kernel);
    if (kernel_withdrawn_row(kernel)) {
        print_escaped(tuner, "   A row with x makes ", kernel_withdrawn_row(kernel)->victim);
        (void)puts(" worse, through a function that both call.");
    }
    print_why_no_bound(tuner, kernel);
    if (kernel->given_count > 0 || kernel->keeps_threads || kernel->keeps_budget)
        (void)puts("   Its rules already set bounds, so every row has those.");
    if (tuner->goal == GOAL_DEFAULT && kernel->has_authors_budget && !kernel->keeps_budget &&
        !kernel_would_change(kernel) && kernel->standing.measured.spill_cost > SPILL_TOLERANCE)
        (void)puts("   Its author chose its register budget, so its spills are accepted; "
                   "--goal spills tries to remove them.");
    for (size_t i = 0; i < GUESS_COUNT; i++)
        if (i == GUESS_CALLEES && kernel->callee_registers > 0)
            (void)puts("   Its registers are those of a function that it calls, as linked. That "
                       "function's spills are left out.");
        else if (kernel->guesses[i])
            (void)printf("   %s\n", guesses[i].explanation);
    (void)putchar('\n');
}

/* ---- The summary ---- */

struct gains {
    size_t changed;
    size_t launch, fewer_spills, more_occupancy, less_occupancy;
    double ns;
};

static void count_gains(const struct tuned_kernel *kernel, struct gains *gains)
{
    const struct row *best = kernel->best;

    if (!kernel_would_change(kernel))
        return;
    const struct row *before = &best->search->rows[0];
    gains->changed++;
    gains->ns += (double)kernel->ns;
    if (!before->can_launch) {
        gains->launch++;
        return;
    }
    if (best->measured.spill_cost < before->measured.spill_cost)
        gains->fewer_spills++;
    if (best->occupancy.blocks > before->occupancy.blocks)
        gains->more_occupancy++;
    if (best->occupancy.blocks < before->occupancy.blocks)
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
        count_gains(kernel, &gains);
    (void)printf("The marked rows change %zu of %zu kernel%s", gains.changed, count,
                 count == 1 ? "" : "s");
    if (total_ns > 0)
        (void)printf(", with %.1f%% of the time", percent_of(gains.ns, total_ns));
    print_gain(&separator, gains.launch, "become able to launch");
    print_gain(&separator, gains.fewer_spills, tuner->back_end->lower_cost);
    print_gain(&separator, gains.more_occupancy, "gain occupancy");
    print_gain(&separator, gains.less_occupancy, "lose occupancy");
    (void)puts(".");
}

/* Among many tables, the few that change something are hard to find. */
static void print_changes(const struct tuner *tuner)
{
    struct buf change = buf_new(tuner->memory);
    size_t count = 0;

    FOR_EACH_ITEM (struct tuned_kernel *const, next, tuner->by_time) {
        const struct tuned_kernel *kernel = *next;
        if (!kernel_would_change(kernel))
            continue;
        count++;
        if (count > MOST_LISTED_CHANGES)
            continue;
        change.length = 0;
        tuner->back_end->describe_change(&kernel->best->search->rows[0], kernel->best, &change);
        print_escaped(tuner, "  ", kernel->label);
        print_escaped(tuner, " on ", kernel->module->gpu);
        (void)printf(": %s\n", lbi_buf_string(&change));
    }
    if (count > MOST_LISTED_CHANGES)
        (void)printf("  and %zu more\n", count - MOST_LISTED_CHANGES);
    if (!tuner_has_memory(tuner))
        tuner->reporter->lost_output = true;
    lbi_buf_free(&change);
}

static void print_text(const struct tuner *tuner)
{
    static const char *const marks[] = {
        [GOAL_DEFAULT] =
            "A cure, or else the kernel as it stands. The other rows are trials; see --goal.",
        [GOAL_SPILLS] = "The fewest spills, then the kernel as it stands, then the most occupancy.",
        [GOAL_OCCUPANCY] = "The most occupancy that adds no spills."};
    struct columns columns = {.reporter = tuner->reporter};
    double total_ns = 0;

    FOR_EACH_ITEM (const struct tuned_kernel, kernel, tuner->kernels)
        total_ns += (double)kernel->ns;
    FOR_EACH_ITEM (struct tuned_kernel *const, kernel, tuner->by_time) {
        print_heading(tuner, *kernel, total_ns);
        print_rows(tuner, *kernel, &columns);
        print_remarks(tuner, *kernel);
    }
    print_summary(tuner, total_ns);
    if (BUF_COUNT(tuner->kernels, struct tuned_kernel) > 1)
        print_changes(tuner);
    (void)printf("* %s\n%s\n  Nothing was timed: time the kernel before you keep a bound.\n",
                 marks[tuner->goal], tuner->back_end->legend);
}

void results_print(const struct tuner *tuner)
{
    if (tuner->reporter->json) {
        FOR_EACH_ITEM (struct tuned_kernel *const, kernel, tuner->by_time)
            print_json(tuner, *kernel);
    } else {
        print_text(tuner);
    }
    /* The messages that follow come after the results, where both go to one file. */
    (void)fflush(stdout);
}

static bool has_usable_row(const struct search *search)
{
    for (size_t i = 0; i < search->row_count; i++)
        if (row_is_usable(&search->rows[i]))
            return true;
    return false;
}

/* Returns whether the lack of a marked row is an error. It is none at a size that is only explored.
 */
static bool report_no_mark(const struct tuner *tuner, const struct tuned_kernel *kernel)
{
    const struct search *search = &kernel->searches[0];

    if (!kernel_must_launch(kernel) && search->block.threads != kernel->own_threads)
        return false;
    if (kernel_withdrawn_row(kernel)) {
        report(tuner->reporter, LB_ERROR,
               search->rows[0].can_launch ? "over-budget" : "cannot-launch", tuner->input.name,
               "the bounds that '%.200s' needs on %s make '%.200s' worse, through a function that "
               "both call; to accept that, set them in a rule of your own",
               kernel->label, kernel->module->gpu, kernel_withdrawn_row(kernel)->victim);
        return true;
    }
    if (!has_row_over_budget(kernel)) {
        if (kernel_must_launch(kernel))
            report(tuner->reporter, LB_ERROR, "cannot-launch", tuner->input.name,
                   "no candidate lets '%.200s' run %s on %s", kernel->label,
                   kernel->stated.length > 0 ? "all its stated launches" : "with its block size",
                   kernel->module->gpu);
        return kernel_must_launch(kernel);
    }
    report(tuner->reporter, LB_ERROR, "over-budget", tuner->input.name,
           "%s keeps '%.200s' within the budgets of its rules on %s%s",
           has_usable_row(search) ? "only a trial" : "no candidate", kernel->label,
           kernel->module->gpu, has_usable_row(search) ? "; --goal marks one" : "");
    return true;
}

/* Another GPU, or another version of the compiler, may give the same source more registers. Only a
 * thread bound is sure to help there too. */
static bool report_failing_code(const struct tuner *tuner, const struct tuned_kernel *kernel)
{
    if (!kernel->failing_arch || kernel->given_count > 0 ||
        !kernel->best->search->rows[0].can_launch || row_sets_thread_bound(kernel->best))
        return false;
    report(tuner->reporter, LB_ERROR, "cannot-launch", tuner->input.name,
           "the %s code of '%.200s' cannot run a stated launch, though what %s makes for %s can; "
           "tune with --arch %s and the build's own %s",
           kernel->failing_arch, kernel->label, tuner->compiler, kernel->module->gpu,
           kernel->failing_arch, tuner->back_end->compiler);
    return true;
}

/* With a bound on the kernel alone, nvlink refuses a callee that has more registers. */
static bool report_failing_link(const struct tuner *tuner, const struct tuned_kernel *kernel)
{
    if (!kernel->failing_arch || !kernel->guesses[GUESS_CALLEES] || kernel->launches.length == 0)
        return false;
    const struct block *launches = BUF_ITEMS(kernel->launches, struct block);
    const struct block largest = {launches[BUF_COUNT(kernel->launches, struct block) - 1].threads,
                                  0};
    struct lb_resources use = {.registers = MOST_NVIDIA_REGISTERS};

    while (use.registers > 1 && module_occupancy(kernel->module, use, largest).blocks == 0)
        use.registers--;
    report(tuner->reporter, LB_ERROR, "cannot-launch", tuner->input.name,
           "the %s code of '%.200s' cannot run %" PRIu32 " threads, and no bound on it lowers the "
           "registers of the functions that it calls; compile their files and its own with "
           "-maxrregcount=%" PRIu32,
           kernel->failing_arch, kernel->label, largest.threads, use.registers);
    return true;
}

enum exit_status results_check(const struct tuner *tuner)
{
    enum exit_status status = tuner->has_finding ? EXIT_FINDING : EXIT_CLEAN;

    FOR_EACH_ITEM (const struct tuned_kernel, kernel, tuner->kernels)
        if (report_failing_link(tuner, kernel) ||
            (kernel->best ? report_failing_code(tuner, kernel) : report_no_mark(tuner, kernel)))
            status = EXIT_FINDING;
    return status;
}
