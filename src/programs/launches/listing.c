/* The table of launches, and their JSON records. */
#include "programs/cli/columns.h"
#include "programs/cli/json.h"
#include "programs/launches/kernels.h"

enum { BAR, SHARE, TIME, LAUNCHES, BLOCK, KERNEL, COLUMN_COUNT };
enum { BAR_WIDTH = 10, CELL_BYTES = 48 };

static void set_sides(json_t *record, const char *key, const uint32_t sides[3])
{
    if (sides[0] == 0) {
        record_set(record, key, json_null());
        return;
    }
    json_t *list = record_set(record, key, json_array());
    for (size_t i = 0; i < 3; i++)
        record_append(list, json_count(sides[i]));
}

static void print_records(const struct kernel *kernel)
{
    for (size_t i = 0; i < kernel->launch_count; i++) {
        const struct shape *shape = &kernel->launches[i].shape;
        const struct totals *totals = &kernel->launches[i].totals;
        json_t *record = record_new("launch");

        record_set(record, "name", json_text(kernel->traced_name));
        set_sides(record, "block", shape->block);
        record_set(record, "threads", json_number_if(shape->threads > 0, shape->threads));
        set_sides(record, "cluster", shape->cluster);
        record_set(record, "cluster_blocks",
                   json_number_if(shape->cluster_blocks > 0, shape->cluster_blocks));
        record_set(record, "dynamic_shared",
                   json_number_if(shape->dynamic_shared != UNKNOWN_BYTES, shape->dynamic_shared));
        record_set(record, "shared", json_number_if(shape->shared > 0, shape->shared));
        record_set(record, "count", json_count(totals->count));
        record_set(record, "ns", json_number_if(totals->has_time, totals->ns));
        record_print(record);
    }
}

/* The units line up. */
static const char *format_time(struct totals totals, char text[CELL_BYTES])
{
    char time[TIME_TEXT_BYTES];

    if (!totals.has_time)
        return "-";
    const bool is_in_seconds = slice_ends(slice_of(time_format(totals.ns, time)), " s");
    (void)snprintf(text, CELL_BYTES, "%s%s", time, is_in_seconds ? " " : "");
    return text;
}

static const char *format_block(const struct shape *shape, char text[CELL_BYTES])
{
    if (shape->threads == 0)
        return "unknown";
    if (shape->block[0] > 0)
        return sides_format(shape->block, text);
    (void)snprintf(text, CELL_BYTES, "%" PRIu32 " in all", shape->threads);
    return text;
}

static void add_share(struct columns *columns, struct totals part, struct totals whole)
{
    char text[CELL_BYTES];

    if (!part.has_time || whole.ns == 0) {
        columns_add(columns, "");
        columns_add(columns, "-");
        return;
    }
    const double share = (double)part.ns / (double)whole.ns;
    const int filled = ((int)(share * 100) * BAR_WIDTH + 50) / 100;
    (void)snprintf(text, sizeof text, "%.*s%.*s", filled, "##########", BAR_WIDTH - filled,
                   "..........");
    columns_add(columns, text);
    (void)snprintf(text, sizeof text, "%.1f%%", share * 100);
    columns_add(columns, text);
}

static bool is_same_block(const struct shape *a, const struct shape *b)
{
    return a->threads == b->threads && memcmp(a->block, b->block, sizeof a->block) == 0;
}

/* A row for each block size, whatever the cluster and the shared memory. */
static void add_rows(struct columns *columns, const struct kernel *kernel, struct totals whole)
{
    char text[CELL_BYTES];

    for (size_t i = 0; i < kernel->launch_count;) {
        const struct shape *shape = &kernel->launches[i].shape;
        struct totals totals = {0};

        for (; i < kernel->launch_count && is_same_block(shape, &kernel->launches[i].shape); i++)
            totals_add(&totals, kernel->launches[i].totals);
        add_share(columns, totals, whole);
        columns_add(columns, format_time(totals, text));
        columns_add_number(columns, totals.count);
        columns_add(columns, format_block(shape, text));
        if (shape->threads == 0)
            columns_colour(columns, MAGENTA);
        columns_add(columns, kernel_label(kernel));
    }
}

static void print_table(struct buf sorted, struct totals whole, struct reporter *reporter)
{
    static const char *const headings[COLUMN_COUNT] = {[BAR] = "",        [SHARE] = "SHARE",
                                                       [TIME] = "TIME",   [LAUNCHES] = "LAUNCHES",
                                                       [BLOCK] = "BLOCK", [KERNEL] = "KERNEL"};
    struct columns columns = {.reporter = reporter,
                              .count = COLUMN_COUNT,
                              .right_aligned = {[SHARE] = true, [TIME] = true, [LAUNCHES] = true},
                              .window = columns_terminal_width()};

    for (size_t i = 0; i < COLUMN_COUNT; i++)
        columns_add(&columns, headings[i]);
    FOR_EACH_ITEM (const struct kernel *, kernel, sorted)
        add_rows(&columns, *kernel, whole);
    columns_flush(&columns);
}

void kernels_print(const struct kernels *kernels, struct reporter *reporter)
{
    struct buf sorted = kernels_sorted(kernels, HOTTEST_FIRST);

    report_progress_clear(reporter);
    if (reporter->json) {
        FOR_EACH_ITEM (const struct kernel *, kernel, sorted)
            print_records(*kernel);
    } else {
        print_table(sorted, kernels->totals, reporter);
    }
    lbi_buf_free(&sorted);
}
