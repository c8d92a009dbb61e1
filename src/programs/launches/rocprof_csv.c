/* The CSV of rocprof, rocprofv2, rocprofv3 and `rocpd convert`: a row for each dispatch.
 *
 * Only rocprofv3's kernel trace has the sides of a work-group; the others have their product.
 * Its counter collection has a row for each counter of each dispatch. Times are in nanoseconds,
 * and may be absent.
 *
 * The columns lds and Group_Segment_Size come from the dispatch, and are static and dynamic LDS
 * together. LDS_Block_Size comes from the kernel's symbol, and is only the static part; and
 * rocprof-compute copies that into LDS_Per_Workgroup. So those two say nothing of a launch. */
#include "programs/launches/profilers.h"

enum {
    NAME,
    BLOCK_X,
    BLOCK_Y,
    BLOCK_Z,
    THREADS,
    START,
    END,
    DURATION,
    LDS,
    DISPATCH,
    PROCESS,
    COUNTER,
    COLUMN_COUNT
};

_Static_assert((size_t)COLUMN_COUNT <= MOST_CSV_COLUMNS, "a table holds every column");

static const struct csv_column columns[COLUMN_COUNT] = {
    [NAME] = {.spellings = {"Kernel_Name", "KernelName"}},
    [BLOCK_X] = {.spellings = {"Workgroup_Size_X"}, .marks_row = true},
    [BLOCK_Y] = {.spellings = {"Workgroup_Size_Y"}, .marks_row = true},
    [BLOCK_Z] = {.spellings = {"Workgroup_Size_Z"}, .marks_row = true},
    [THREADS] = {.spellings = {"Workgroup_Size", "wgr"}, .marks_row = true},
    [START] = {.spellings = {"Start_Timestamp", "BeginNs"}},
    [END] = {.spellings = {"End_Timestamp", "EndNs"}},
    [DURATION] = {.spellings = {"DurationNs"}},
    [LDS] = {.spellings = {"Group_Segment_Size", "lds"}},
    [DISPATCH] = {.spellings = {"Dispatch_Id"}},
    [PROCESS] = {.spellings = {"Process_Id"}},
    [COUNTER] = {.spellings = {"Counter_Name"}},
};

static bool is_header(const struct csv_table *table)
{
    return csv_has_sides(table, BLOCK_X) || csv_has(table, THREADS);
}

static void read_time(struct csv_table *table, struct traced_launch *launch)
{
    struct csv_cell duration = csv_cell(table, DURATION);
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;

    if (csv_has(table, DURATION)) {
        duration.unit = slice_of("ns");
        csv_read_duration(table->trace, duration, launch);
        return;
    }
    csv_read_timestamp(table->trace, csv_cell(table, START), &start);
    csv_read_timestamp(table->trace, csv_cell(table, END), &end);
    /* A launch that had not ended when the trace did gets no time. */
    if (end > 0 && end >= start)
        launch_set_time(launch, end - start);
}

static void read_dispatch(struct csv_table *table, struct traced_launch *launch)
{
    const struct csv_cell lds = csv_cell(table, LDS);
    uint64_t bytes = 0;
    uint64_t sides[3];

    csv_read_whole(table->trace, lds, &bytes);
    if (lds.text.length > 0)
        trace_set_total_shared(table->trace, launch, bytes);
    if (csv_has_sides(table, BLOCK_X)) {
        csv_read_sides(table, BLOCK_X, sides);
        trace_set_block(table->trace, launch, sides);
    } else {
        csv_read_threads(table->trace, csv_cell(table, THREADS), launch);
    }
    read_time(table, launch);
}

static void read_row(struct csv_table *table)
{
    static const size_t key[] = {DISPATCH, PROCESS, THREADS, BLOCK_X, BLOCK_Y, BLOCK_Z};
    struct traced_launch launch = launch_of_unknown_shape();

    if (csv_has(table, COUNTER) && csv_has(table, DISPATCH)) {
        read_dispatch(table, csv_gather(table, key, COUNT_OF(key)));
        return;
    }
    csv_read_name(table, &launch);
    read_dispatch(table, &launch);
    trace_add(table->trace, &launch);
}

static const struct profiler profiler = {.for_symbols =
                                             "record symbols with: " ROCPROF_CSV_COMMAND};

const struct csv_layout rocprof_csv_layout = {.profiler = &profiler,
                                              .origin =
                                                  "ROCm writes launches with: " ROCPROF_CSV_COMMAND,
                                              .columns = columns,
                                              .column_count = COLUMN_COUNT,
                                              .is_header = is_header,
                                              .read_row = read_row};
