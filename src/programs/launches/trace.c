#include "programs/launches/trace.h"

#include "base/limit.h"
#include "base/text.h"
#include "programs/launches/unpacker.h"

/* No GPU of either vendor takes more, so a larger value is damage or a misread number. */
enum { MOST_THREADS = 1024, MOST_CLUSTER_BLOCKS = 1024, MOST_SHARED_BYTES = 1 << 20 };

/* Each name is kept, with several patterns, and gzip packs a long one a thousandfold. */
enum { MOST_NAME_BYTES_IN_ALL = 64 << 20 };

bool trace_open(struct trace *trace, struct reporter *reporter, const char *path)
{
    if (!input_open(&trace->input, reporter, path, false))
        return false;
    trace->place.file = trace->input.name;
    trace->is_standard_input = strcmp(path, "-") == 0;
    trace->table_names = buf_new(trace->ctx);
    trace->unpacker = unpacker_new(trace->ctx, &trace->input);
    return trace->unpacker && trace_read_chunk(trace);
}

void trace_close(struct trace *trace)
{
    lbi_buf_free(&trace->table_names);
    unpacker_free(trace->unpacker);
    input_close(&trace->input);
}

bool trace_is_compressed(const struct trace *trace)
{
    return unpacker_is_gzip(trace->unpacker);
}

bool trace_read_chunk(struct trace *trace)
{
    size_t count = 0;

    if (!unpacker_read(trace->unpacker, trace->buffer, sizeof trace->buffer, &count))
        return false;
    trace->chunk = slice_make(trace->buffer, count);
    return true;
}

bool trace_set_name(struct trace *trace, struct traced_launch *launch, struct slice name)
{
    if (lbi_text_trim(name).length == 0)
        return trace_fail(trace, DIAG_MALFORMED, "a launch has no kernel name");
    if (name.length > LIMIT_NAME)
        return trace_fail(trace, DIAG_LIMIT, "a kernel's name is longer than the limit of 64 KiB");
    if (slice_find(name, 0, '\0') < name.length)
        return trace_fail(trace, DIAG_MALFORMED, "a kernel's name holds a NUL byte");
    launch->name = tally_find_name(trace->tally, name);
    if (launch->name == NO_INDEX)
        return false;
    if (trace->tally->name_bytes > MOST_NAME_BYTES_IN_ALL)
        return trace_fail(trace, DIAG_LIMIT,
                          "the different kernel names take more than the limit of 64 MiB in all");
    return true;
}

/* Exact up to far above every limit, and it cannot wrap. */
static uint64_t product_of(const uint64_t sides[3])
{
    const uint64_t most = 1 << 20;
    return smaller(sides[0], most) * smaller(sides[1], most) * smaller(sides[2], most);
}

bool trace_set_block(struct trace *trace, struct traced_launch *launch, const uint64_t sides[3])
{
    const uint64_t threads = product_of(sides);

    if (threads > MOST_THREADS)
        return trace_fail(trace, DIAG_INVALID_VALUE,
                          "a block of %" PRIu64 "x%" PRIu64 "x%" PRIu64
                          " has more than the %d threads that a GPU can launch",
                          sides[0], sides[1], sides[2], MOST_THREADS);
    if (threads == 0)
        return true;
    launch->shape.threads = (uint32_t)threads;
    for (size_t i = 0; i < 3; i++)
        launch->shape.block[i] = (uint32_t)sides[i];
    return true;
}

bool trace_set_threads(struct trace *trace, struct traced_launch *launch, uint64_t threads)
{
    if (threads > MOST_THREADS)
        return trace_fail(trace, DIAG_INVALID_VALUE,
                          "a block of %" PRIu64
                          " has more than the %d threads that a GPU can launch",
                          threads, MOST_THREADS);
    launch->shape.threads = (uint32_t)threads;
    return true;
}

bool trace_set_cluster(struct trace *trace, struct traced_launch *launch, const uint64_t sides[3])
{
    const uint64_t blocks = product_of(sides);

    if (blocks > MOST_CLUSTER_BLOCKS)
        return trace_fail(trace, DIAG_INVALID_VALUE,
                          "a cluster of %" PRIu64 "x%" PRIu64 "x%" PRIu64
                          " has more blocks than a GPU can launch",
                          sides[0], sides[1], sides[2]);
    if (blocks == 0)
        return true;
    launch->shape.cluster_blocks = (uint32_t)blocks;
    for (size_t i = 0; i < 3; i++)
        launch->shape.cluster[i] = (uint32_t)sides[i];
    return true;
}

bool trace_set_cluster_blocks(struct trace *trace, struct traced_launch *launch, uint64_t blocks)
{
    if (blocks > MOST_CLUSTER_BLOCKS)
        return trace_fail(trace, DIAG_INVALID_VALUE,
                          "a cluster of %" PRIu64 " has more blocks than a GPU can launch", blocks);
    launch->shape.cluster_blocks = (uint32_t)blocks;
    return true;
}

static bool check_shared(struct trace *trace, uint64_t bytes, const char *kind)
{
    if (bytes > MOST_SHARED_BYTES)
        return trace_fail(trace, DIAG_INVALID_VALUE,
                          "%" PRIu64 " bytes of %s are more than a GPU has", bytes, kind);
    return true;
}

bool trace_set_dynamic_shared(struct trace *trace, struct traced_launch *launch, uint64_t bytes)
{
    if (!check_shared(trace, bytes, "dynamic shared memory"))
        return false;
    launch->shape.dynamic_shared = (uint32_t)bytes;
    return true;
}

bool trace_set_total_shared(struct trace *trace, struct traced_launch *launch, uint64_t bytes)
{
    if (!check_shared(trace, bytes, "shared memory"))
        return false;
    launch->shape.dynamic_shared = bytes == 0 ? 0 : UNKNOWN_BYTES;
    launch->shape.shared = (uint32_t)bytes;
    return true;
}

void launch_set_time(struct traced_launch *launch, uint64_t ns)
{
    launch->totals.ns = ns;
    launch->totals.has_time = true;
}

/* ROCm's runtime does these with kernels of its own. */
static bool is_copy_or_fill(const char *name)
{
    static const char prefix[] = "__amd_rocclr_";

    return strncmp(name, prefix, strlen(prefix)) == 0;
}

bool trace_add(struct trace *trace, const struct traced_launch *launch)
{
    struct traced_name *name = tally_name(trace->tally, launch->name);

    if (launch->totals.count == 0 || is_copy_or_fill(name->text))
        return true;
    const size_t index = tally_find_launch(trace->tally, launch->name, &launch->shape);
    if (index == NO_INDEX)
        return false;
    totals_add(&tally_launch(trace->tally, index)->totals, launch->totals);
    name->last_trace = trace->number;
    if (name->last_table <= trace->tally->tables_ended) {
        name->last_table = trace->tally->tables_ended + 1;
        if (!lbi_buf_append(&trace->table_names, &launch->name, sizeof launch->name))
            return false;
    }
    if (trace->missing_launches)
        name->may_lack_launches = true;
    totals_add(&trace->all, launch->totals);
    if (launch->shape.threads == 0)
        totals_add(&trace->unsized, launch->totals);
    if (!launch->totals.has_time)
        totals_add(&trace->untimed, launch->totals);
    return true;
}
