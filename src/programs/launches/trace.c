#include "programs/launches/trace.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/limit.h"
#include "base/text.h"

#define ROCM_RUNTIME "__amd_rocclr_"

/* No GPU of either vendor takes more, so a larger value is damage or a misread number. */
enum { MOST_THREADS = 1024, MOST_CLUSTER_BLOCKS = 1024, MOST_SHARED_BYTES = 1 << 20 };

/* Each name is kept, with several patterns, and gzip packs a long one a thousandfold. */
enum { MOST_NAME_BYTES_IN_ALL = 64 << 20 };

bool trace_fail(struct trace *trace, const char *id, const char *format, ...)
{
    char text[DIAG_MESSAGE_BYTES];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    char *message = escaped_copy(text);
    const struct lb_diag diag = {.severity = LB_ERROR,
                                 .id = id,
                                 .message = message,
                                 .location = &trace->place,
                                 .next_note = trace->notes};
    if (!trace->has_failed && !trace->is_other)
        report_diag(trace->input.reporter, &diag);
    free(message);
    trace->has_failed = true;
    return false;
}

static void check_name_bytes(struct trace *trace, const struct tally *tally)
{
    if (tally->name_bytes > MOST_NAME_BYTES_IN_ALL)
        trace_fail(trace, "limit",
                   "the different kernel names take more than the limit of 64 MiB in all");
}

void trace_set_name(struct trace *trace, struct traced_launch *launch, struct slice name)
{
    if (lbi_text_trim(name).length == 0)
        trace_fail(trace, "malformed", "a launch has no kernel name");
    else if (name.length > LIMIT_NAME)
        trace_fail(trace, "limit", "a kernel's name is longer than the limit of 64 KiB");
    else if (slice_find(name, 0, '\0') < name.length)
        trace_fail(trace, "malformed", "a kernel's name holds a NUL byte");
    else
        launch->name = tally_find_name(&trace->tally, name);
    check_name_bytes(trace, &trace->tally);
}

/* Exact up to far above every limit, and it cannot wrap. */
static uint64_t product_of(const uint64_t sides[3])
{
    const uint64_t most = 1 << 20;
    return smaller(sides[0], most) * smaller(sides[1], most) * smaller(sides[2], most);
}

static void copy_sides(uint32_t to[3], const uint64_t from[3])
{
    for (size_t i = 0; i < 3; i++)
        to[i] = (uint32_t)from[i];
}

void trace_set_block(struct trace *trace, struct traced_launch *launch, const uint64_t sides[3])
{
    const uint64_t threads = product_of(sides);

    if (threads > MOST_THREADS) {
        trace_fail(trace, "invalid-value",
                   "a block of %" PRIu64 "x%" PRIu64 "x%" PRIu64
                   " has more than the %d threads that a GPU can launch",
                   sides[0], sides[1], sides[2], MOST_THREADS);
    } else if (threads > 0) {
        launch->shape.threads = (uint32_t)threads;
        copy_sides(launch->shape.block, sides);
    }
}

void trace_set_threads(struct trace *trace, struct traced_launch *launch, uint64_t threads)
{
    if (threads > MOST_THREADS)
        trace_fail(trace, "invalid-value",
                   "a block of %" PRIu64 " has more than the %d threads that a GPU can launch",
                   threads, MOST_THREADS);
    launch->shape.threads = (uint32_t)threads;
}

void trace_set_cluster(struct trace *trace, struct traced_launch *launch, const uint64_t sides[3])
{
    const uint64_t blocks = product_of(sides);

    if (blocks > MOST_CLUSTER_BLOCKS) {
        trace_fail(trace, "invalid-value",
                   "a cluster of %" PRIu64 "x%" PRIu64 "x%" PRIu64
                   " has more blocks than a GPU can launch",
                   sides[0], sides[1], sides[2]);
    } else if (blocks > 0) {
        launch->shape.cluster_blocks = (uint32_t)blocks;
        copy_sides(launch->shape.cluster, sides);
    }
}

void trace_set_cluster_blocks(struct trace *trace, struct traced_launch *launch, uint64_t blocks)
{
    if (blocks > MOST_CLUSTER_BLOCKS)
        trace_fail(trace, "invalid-value",
                   "a cluster of %" PRIu64 " has more blocks than a GPU can launch", blocks);
    launch->shape.cluster_blocks = (uint32_t)blocks;
}

static uint32_t checked_shared(struct trace *trace, uint64_t bytes, const char *kind)
{
    if (bytes > MOST_SHARED_BYTES)
        trace_fail(trace, "invalid-value", "%" PRIu64 " bytes of %s are more than a GPU has", bytes,
                   kind);
    return (uint32_t)bytes;
}

void trace_set_dynamic_shared(struct trace *trace, struct traced_launch *launch, uint64_t bytes)
{
    launch->shape.dynamic_shared = checked_shared(trace, bytes, "dynamic shared memory");
}

void trace_set_total_shared(struct trace *trace, struct traced_launch *launch, uint64_t bytes)
{
    launch->shape.dynamic_shared = bytes == 0 ? 0 : UNKNOWN_BYTES;
    launch->shape.shared = checked_shared(trace, bytes, "shared memory");
}

void launch_set_time(struct traced_launch *launch, uint64_t ns)
{
    launch->totals.ns = ns;
    launch->totals.has_time = true;
}

void trace_note_gpu(struct trace *trace, struct slice name)
{
    if (name.length == 0)
        return;
    if (!trace->gpu)
        trace->gpu = string_of(name);
    else if (!slice_is(name, trace->gpu))
        trace->has_several_gpus = true;
}

void trace_note_arch(struct trace *trace, struct slice capability)
{
    struct lb_gpu gpu = {.size = sizeof gpu};
    char text[sizeof gpu.name];

    (void)snprintf(text, sizeof text, "%.*s", SLICE_ARGS(capability));
    if (lb_gpu_describe(text, &gpu) != LB_OK)
        return;
    if (trace->arch.name[0] != '\0' && strcmp(trace->arch.name, gpu.name) != 0)
        trace->has_several_gpus = true;
    trace->arch = gpu;
}

void trace_add(struct trace *trace, const struct traced_launch *launch)
{
    if (trace->has_failed || launch->totals.count == 0)
        return;
    struct traced_name *name = tally_name(&trace->tally, launch->name);
    /* ROCm's runtime copies and fills memory with kernels of its own. */
    if (strncmp(name->text, ROCM_RUNTIME, strlen(ROCM_RUNTIME)) == 0)
        return;

    const size_t index = tally_find_launch(&trace->tally, launch->name, &launch->shape);
    totals_add(&tally_launch(&trace->tally, index)->totals, launch->totals);
    if (name->last_table <= trace->tables_ended) {
        name->last_table = trace->tables_ended + 1;
        lbi_buf_append(&trace->table_names, &launch->name, sizeof launch->name);
    }
    if (trace->missing_launches)
        name->may_lack_launches = true;
    totals_add(&trace->all, launch->totals);
    if (launch->shape.threads == 0)
        totals_add(&trace->unsized, launch->totals);
    if (!launch->totals.has_time)
        totals_add(&trace->untimed, launch->totals);
}

/* ---- What it lacks ---- */

/* `cure` may be NULL. */
static void warn(const struct trace *trace, const char *id, const char *gap, const char *cure)
{
    report(trace->input.reporter, LB_WARNING, id, trace->input.name, "%s%s%s", gap,
           cure ? "; " : "", cure ? cure : "");
}

static void report_gaps(const struct trace *trace)
{
    char gap[160];

    if (trace->missing_launches)
        warn(trace, "missing-launches", trace->missing_launches, NULL);
    if (trace->nameless > 0) {
        (void)snprintf(
            gap, sizeof gap,
            "the profiler did not know the kernel of %" PRIu64 " launch%s, which %s left out",
            trace->nameless, trace->nameless == 1 ? "" : "es", trace->nameless == 1 ? "is" : "are");
        warn(trace, "missing-launches", gap, NULL);
    }
    if (trace->all.count == 0) {
        warn(trace, "no-launches", "this trace has no kernel launches",
             trace->profiler->for_launches);
        return;
    }
    if (trace->unsized.count > 0) {
        (void)snprintf(gap, sizeof gap,
                       "the block size is missing for %" PRIu64 " of %" PRIu64
                       " launches, so their kernels get no new thread bound",
                       trace->unsized.count, trace->all.count);
        warn(trace, "unknown-size", gap, trace->profiler->for_sizes);
    }
    if (trace->untimed.count > 0) {
        (void)snprintf(gap, sizeof gap,
                       "the duration is missing for %" PRIu64 " of %" PRIu64
                       " launches, so they have no share of the time",
                       trace->untimed.count, trace->all.count);
        warn(trace, "unknown-time", gap, NULL);
    }
    if (trace->name_gap)
        warn(trace, "short-names", trace->name_gap, trace->name_gap_cure);
}

bool trace_merge(struct trace *trace, struct tally *tally)
{
    report_gaps(trace);
    /* An earlier trace has had this error. */
    if (tally->name_bytes > MOST_NAME_BYTES_IN_ALL)
        return false;
    tally_merge(tally, &trace->tally);
    trace->place = (struct lb_location){.file = trace->input.name};
    check_name_bytes(trace, tally);
    return !trace->has_failed;
}
