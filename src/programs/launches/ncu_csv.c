/* The CSV of `ncu --csv`. It has two pages:
 *
 *   details  a row for each metric of each launch: Metric Name, Metric Unit and Metric Value
 *   raw      a row of units, and then a row for each launch, with a column for each metric
 *
 * Since 2023 both have a column Block Size, as "(16, 8, 1)". Before that, details has only a metric
 * of that name, which is the product. Numbers follow the locale, and units vary from row to row. */
#include "programs/launches/profilers.h"

enum {
    NAME,
    ID,
    PROCESS,
    METRIC_NAME,
    METRIC_UNIT,
    METRIC_VALUE,
    GPU,
    CAPABILITY,
    /* From here on, each is also the name of a metric. */
    BLOCK,
    THREADS,
    DURATION,
    DYNAMIC_SHARED,
    CLUSTER_BLOCKS,
    BLOCK_X,
    BLOCK_Y,
    BLOCK_Z,
    CLUSTER_X,
    CLUSTER_Y,
    CLUSTER_Z,
    COLUMN_COUNT
};
enum { SIZE_DECIMALS = 2 };

_Static_assert((size_t)COLUMN_COUNT <= MOST_CSV_COLUMNS, "a table holds every column");

static const struct csv_column columns[COLUMN_COUNT] = {
    [NAME] = {.spellings = {"Kernel Name"}},
    [ID] = {.spellings = {"ID"}, .marks_row = true},
    [PROCESS] = {.spellings = {"Process ID"}},
    [METRIC_NAME] = {.spellings = {"Metric Name"}},
    [METRIC_UNIT] = {.spellings = {"Metric Unit"}},
    [METRIC_VALUE] = {.spellings = {"Metric Value"}},
    [GPU] = {.spellings = {"device__attribute_display_name"}},
    [CAPABILITY] = {.spellings = {"CC"}},
    [BLOCK] = {.spellings = {"Block Size"}, .marks_row = true},
    [THREADS] = {.spellings = {"launch__block_size"}},
    [DURATION] = {.spellings = {"Duration", "gpu__time_duration.sum"}},
    [DYNAMIC_SHARED] = {.spellings = {"Dynamic Shared Memory Per Block",
                                      "launch__shared_mem_per_block_dynamic"}},
    [CLUSTER_BLOCKS] = {.spellings = {"Cluster Size", "launch__cluster_size"}},
    [BLOCK_X] = {.spellings = {"launch__block_dim_x"}},
    [BLOCK_Y] = {.spellings = {"launch__block_dim_y"}},
    [BLOCK_Z] = {.spellings = {"launch__block_dim_z"}},
    [CLUSTER_X] = {.spellings = {"launch__cluster_dim_x"}},
    [CLUSTER_Y] = {.spellings = {"launch__cluster_dim_y"}},
    [CLUSTER_Z] = {.spellings = {"launch__cluster_dim_z"}},
};

static bool is_details_page(const struct csv_table *table)
{
    return csv_has(table, METRIC_NAME) || csv_has(table, METRIC_VALUE);
}

static bool is_header(const struct csv_table *table)
{
    if (is_details_page(table))
        return csv_has(table, ID) && csv_has(table, METRIC_NAME) && csv_has(table, METRIC_VALUE);
    return csv_has(table, BLOCK) || csv_has(table, THREADS) || csv_has(table, BLOCK_X);
}

static void read_cluster_metric(struct trace *trace, size_t metric, struct csv_cell cell,
                                struct traced_launch *launch)
{
    uint64_t blocks = 0;

    csv_read_whole(trace, cell, &blocks);
    if (metric != CLUSTER_BLOCKS)
        launch->shape.cluster[metric - CLUSTER_X] = (uint32_t)smaller(blocks, UINT32_MAX);
    else if (launch->shape.cluster_blocks == 0)
        trace_set_cluster_blocks(trace, launch, blocks);
}

static void read_metric(struct trace *trace, size_t metric, struct csv_cell cell,
                        struct traced_launch *launch)
{
    /* The three sides of a block say more than their product. */
    if ((metric == BLOCK || metric == THREADS) && launch->shape.threads == 0)
        csv_read_threads(trace, cell, launch);
    else if (metric == DURATION)
        csv_read_duration(trace, cell, launch);
    else if (metric == DYNAMIC_SHARED)
        csv_read_dynamic_shared(trace, cell, SIZE_DECIMALS, launch);
    else if (metric == CLUSTER_BLOCKS || metric >= CLUSTER_X)
        read_cluster_metric(trace, metric, cell, launch);
}

static void read_details_row(struct csv_table *table)
{
    static const size_t key[] = {ID, PROCESS, BLOCK};
    const size_t metric = csv_find_column(table->layout, csv_cell(table, METRIC_NAME).text);
    struct traced_launch *launch = csv_gather(table, key, COUNT_OF(key));

    csv_read_block(table->trace, csv_cell(table, BLOCK), launch);
    if (metric == NO_INDEX)
        return;
    const struct csv_cell cell = {csv_cell(table, METRIC_VALUE).text,
                                  csv_cell(table, METRIC_UNIT).text, columns[metric].spellings[0]};
    read_metric(table->trace, metric, cell, launch);
}

static void read_raw_row(struct csv_table *table)
{
    static const size_t metrics[] = {THREADS, DURATION, DYNAMIC_SHARED, CLUSTER_BLOCKS};
    struct trace *trace = table->trace;
    struct traced_launch launch = launch_of_unknown_shape();
    uint64_t sides[3];

    csv_read_name(table, &launch);
    trace_note_gpu(trace, csv_cell(table, GPU).text);
    trace_note_arch(trace, csv_cell(table, CAPABILITY).text);
    csv_read_sides(table, BLOCK_X, sides);
    trace_set_block(trace, &launch, sides);
    csv_read_block(trace, csv_cell(table, BLOCK), &launch);
    csv_read_sides(table, CLUSTER_X, sides);
    trace_set_cluster(trace, &launch, sides);
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        read_metric(trace, metrics[i], csv_cell(table, metrics[i]), &launch);
    trace_add(trace, &launch);
}

static bool is_row_of_units(const struct csv_table *table)
{
    return csv_cell(table, NAME).text.length == 0 && csv_cell(table, ID).text.length == 0 &&
           csv_cell(table, BLOCK).text.length == 0;
}

static void read_row(struct csv_table *table)
{
    /* The versions that lack the column are older than the simplifying. */
    table->trace->may_simplify_names = csv_has(table, BLOCK);
    if (is_details_page(table))
        read_details_row(table);
    else if (!is_row_of_units(table))
        read_raw_row(table);
    else
        for (size_t column = 0; column < COLUMN_COUNT; column++)
            csv_set_unit(table, column, csv_cell(table, column).text);
}

static const struct profiler profiler = {
    .for_sizes = "profile with: ncu --section LaunchStats",
    .for_symbols = "export symbols with: " NCU_CSV_COMMAND,
};

const struct csv_layout ncu_csv_layout = {
    .profiler = &profiler,
    .origin = "Nsight Compute writes launches with: " NCU_CSV_COMMAND,
    .columns = columns,
    .column_count = COLUMN_COUNT,
    .has_short_rows = true,
    .has_ranges = true,
    .has_remarks = true,
    .is_header = is_header,
    .read_row = read_row};
