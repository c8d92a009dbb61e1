/* The CSV of `nsys stats`. Three reports have block sizes:
 *
 *   cuda_gpu_trace        a row for each launch, copy and memset; BlkX, BlkY and BlkZ
 *   cuda_kern_exec_trace  a row for each launch; BlockXYZ
 *   cuda_gpu_kern_gb_sum  a row for each kernel, grid and block; BlockXYZ and Instances
 *
 * A heading carries its unit, which the user may change. With :nvtx-name, a kernel that was
 * launched inside a range is "RANGE/KERNEL". */
#include "programs/launches/profilers.h"

enum { NAME, BLOCK_X, BLOCK_Y, BLOCK_Z, BLOCK, DURATION, INSTANCES, DYNAMIC_SHARED, COLUMN_COUNT };
enum { SIZE_DECIMALS = 3 };

static const struct csv_column columns[COLUMN_COUNT] = {
    [NAME] = {.spellings = {"Name", "Kernel Name"}},
    [BLOCK_X] = {.spellings = {"BlkX"}, .marks_row = true},
    [BLOCK_Y] = {.spellings = {"BlkY"}, .marks_row = true},
    [BLOCK_Z] = {.spellings = {"BlkZ"}, .marks_row = true},
    [BLOCK] = {.spellings = {"BlockXYZ"}, .marks_row = true},
    [DURATION] = {.spellings = {"Duration", "Kernel Dur", "Total Time"}},
    [INSTANCES] = {.spellings = {"Instances"}},
    [DYNAMIC_SHARED] = {.spellings = {"DymSMem"}},
};

static bool is_header(const struct csv_table *table)
{
    return csv_has(table, BLOCK) || csv_has_sides(table, BLOCK_X);
}

static void read_row(struct csv_table *table)
{
    struct trace *trace = table->trace;
    const struct slice name = csv_cell(table, NAME).text;
    struct traced_launch launch = launch_of_unknown_shape();
    uint64_t sides[3];

    if (csv_has(table, BLOCK)) {
        csv_read_block(trace, csv_cell(table, BLOCK), &launch);
    } else {
        csv_read_sides(table, BLOCK_X, sides);
        trace_set_block(trace, &launch, sides);
    }
    /* Such as "[CUDA memcpy Host-to-Device]". */
    if (launch.shape.threads == 0 && slice_starts(name, "["))
        return;
    csv_read_name(table, &launch);
    csv_read_whole(trace, csv_cell(table, INSTANCES), &launch.totals.count);
    csv_read_duration(trace, csv_cell(table, DURATION), &launch);
    csv_read_dynamic_shared(trace, csv_cell(table, DYNAMIC_SHARED), SIZE_DECIMALS, &launch);
    trace_add(trace, &launch);
}

static const struct profiler profiler = {.for_symbols = "export symbols with: " NSYS_CSV_COMMAND};

const struct csv_layout nsys_csv_layout = {
    .profiler = &profiler,
    .origin = "Nsight Systems writes launches with: " NSYS_CSV_COMMAND,
    .columns = columns,
    .column_count = COLUMN_COUNT,
    .has_ranges = true,
    .is_header = is_header,
    .read_row = read_row};
