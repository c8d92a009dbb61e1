/* Has each kernel of a build judged, and prints the results. */
#include <stdlib.h>

#include "programs/cli/columns.h"
#include "programs/cli/json.h"
#include "programs/time/timing.h"

/* ---- Judging ---- */

/* Free `ns`. */
static struct samples samples_of(const struct build *build, size_t kernel)
{
    struct samples samples = {allocate(BUF_COUNT(build->runs, struct buf) + 1, sizeof(uint64_t)),
                              0};

    FOR_EACH_ITEM (const struct buf, run, build->runs)
        samples.ns[samples.count++] = run_totals(run, kernel).ns;
    return samples;
}

static uint64_t median_of(const struct build *build, size_t kernel)
{
    const struct samples samples = samples_of(build, kernel);
    const uint64_t median = samples_median(samples);

    free(samples.ns);
    return median;
}

static bool is_control(const struct build *build, size_t kernel)
{
    return build->changes.length > 0 && !build_change(build, kernel);
}

/* The controls count by their time, since the shortest kernels vary the most. */
static double drift_of(const struct timing *timing, const struct build *base,
                       const struct build *build)
{
    struct totals before = {0};
    struct totals after = {0};

    for (size_t i = 0; i < timing_kernel_count(timing); i++) {
        if (!is_control(build, i) || timing_kernel(timing, i)->is_unsteady)
            continue;
        totals_add(&before, (struct totals){.ns = median_of(base, i)});
        totals_add(&after, (struct totals){.ns = median_of(build, i)});
    }
    return judge_gap(before.ns, after.ns);
}

struct buf results_judge(const struct timing *timing, const struct build *base,
                         const struct build *build, enum evidence evidence)
{
    struct buf results = new_buf();

    if (build->is_dropped)
        return results;
    const double drift = drift_of(timing, base, build);
    for (size_t i = 0; i < timing_kernel_count(timing); i++) {
        const struct samples before = samples_of(base, i);
        const struct samples after = samples_of(build, i);
        struct result result = {samples_median(before), samples_median(after), after.count, UNSURE};

        if (!timing_kernel(timing, i)->is_unsteady)
            result.verdict = judge(before, after, drift, evidence);
        /* Only a build that was dropped launched it. */
        if (result.base_ns == 0 && result.ns == 0)
            result = (struct result){0};
        lbi_buf_append(&results, &result, sizeof result);
        free(before.ns);
        free(after.ns);
    }
    return results;
}

/* ---- Printing ---- */

static const char *const verdict_names[] = {
    [UNSURE] = "unsure", [SAME] = "same", [FASTER] = "faster", [SLOWER] = "slower"};

struct row {
    const char *name;
    const struct build *build;
    struct result result;
    uint64_t heat;
    size_t kernel, place;
};

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;

    if (a->heat != b->heat)
        return compare_numbers(b->heat, a->heat);
    return compare_numbers(a->place, b->place);
}

/* The hottest kernel first, and its builds in their order. */
static struct buf gather_rows(const struct timing *timing, struct build *const *builds)
{
    struct buf rows = new_buf();

    for (size_t i = 0; i < timing_kernel_count(timing); i++) {
        uint64_t heat = 0;
        for (struct build *const *build = builds; *build; build++) {
            const struct result result = result_at(&(*build)->results, i);
            if (result.runs == 0)
                continue;
            heat = heat > 0 ? heat : result.base_ns;
            const struct row row = {
                timed_kernel_title(timing_kernel(timing, i)), *build, result, heat, i, rows.length};
            lbi_buf_append(&rows, &row, sizeof row);
        }
    }
    lbi_buf_sort(&rows, sizeof(struct row), compare_rows);
    return rows;
}

static void print_record(const struct row *row)
{
    json_t *record = record_new("timing");

    record_set(record, "name", json_text(row->name));
    record_set(record, "build", json_text(row->build->name));
    record_set(record, "base_ns", json_count(row->result.base_ns));
    record_set(record, "ns", json_count(row->result.ns));
    record_set(record, "runs", json_count(row->result.runs));
    record_set(record, "verdict", json_text(verdict_names[row->result.verdict]));
    record_print(record);
}

enum { BUILD, BASE, TIME, CHANGE, RUNS, VERDICT, BOUNDS, KERNEL, COLUMN_COUNT };

static void add_bounds(struct columns *columns, const struct trial_rule *rule)
{
    struct buf text = new_buf();

    for (size_t i = 0; rule && i < rule->setting_count; i++) {
        const struct lb_setting *setting = &rule->settings[i];
        lbi_buf_printf(&text, "%s%s%s", i > 0 ? ", " : "", setting->strip ? "no " : "",
                       lb_key_name(setting->key));
        if (!setting->strip)
            lbi_buf_printf(&text, " %" PRIu32, setting->value[0]);
    }
    columns_add(columns, rule ? lbi_buf_string(&text) : "-");
    lbi_buf_free(&text);
}

static void add_row(struct columns *columns, const struct row *row)
{
    const struct result *result = &row->result;
    char text[TIME_TEXT_BYTES];

    columns_add(columns, row->build->name);
    columns_add(columns, time_format(result->base_ns, text));
    columns_add(columns, time_format(result->ns, text));
    (void)snprintf(text, sizeof text, "%+.1f%%",
                   (((double)result->ns / (double)larger(result->base_ns, 1)) - 1) * 100);
    columns_add(columns, text);
    columns_add_number(columns, result->runs);
    columns_add(columns, verdict_names[result->verdict]);
    if (result_differs(*result))
        columns_colour(columns, result->verdict == FASTER ? GREEN : RED);
    if (columns->count == COLUMN_COUNT)
        add_bounds(columns, build_change(row->build, row->kernel));
    columns_add(columns, row->name);
}

static void print_table(struct reporter *reporter, const struct buf *rows)
{
    static const char *const headings[] = {"BUILD", "BASE",    "TIME",   "CHANGE",
                                           "RUNS",  "VERDICT", "BOUNDS", "KERNEL"};
    struct columns columns = {
        .reporter = reporter,
        .count = COLUMN_COUNT - 1,
        .right_aligned = {[BASE] = true, [TIME] = true, [CHANGE] = true, [RUNS] = true},
        .window = columns_terminal_width()};
    bool has_unsure = false;

    FOR_EACH_ITEM (const struct row, row, *rows)
        if (row->build->changes.length > 0)
            columns.count = COLUMN_COUNT;
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        if (i != BOUNDS || columns.count == COLUMN_COUNT)
            columns_add(&columns, headings[i]);
    FOR_EACH_ITEM (const struct row, row, *rows) {
        /* A control is worth a row only if it has moved. */
        if (is_control(row->build, row->kernel) && row->result.verdict == SAME)
            continue;
        add_row(&columns, row);
        has_unsure |= row->result.verdict == UNSURE;
    }
    columns_flush(&columns);
    if (has_unsure)
        (void)puts("\nunsure: the runs are too few or too noisy. Take more, "
                   "on an idle GPU with locked clocks.");
}

void results_show(struct timing *timing, struct build *const *builds)
{
    if (timing_kernel_count(timing) > 0)
        labels_find_overloads(&timing_kernel(timing, 0)->label, timing_kernel_count(timing),
                              sizeof(struct timed_kernel));
    struct buf rows = gather_rows(timing, builds);

    report_progress_clear(timing->reporter);
    if (timing->reporter->json) {
        FOR_EACH_ITEM (const struct row, row, rows)
            print_record(row);
    } else if (rows.length > 0) {
        print_table(timing->reporter, &rows);
    }
    (void)fflush(stdout);
    lbi_buf_free(&rows);
}
