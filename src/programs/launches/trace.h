/* One trace: its bytes, and what every format does with a launch.
 *
 * A trace remembers that it has failed, and reports only its first fault. So a format reads the
 * values of a launch without a check after each, and asks once at the end of the row. */
#ifndef LB_PROGRAMS_LAUNCHES_TRACE_H
#define LB_PROGRAMS_LAUNCHES_TRACE_H

#include "programs/cli/input.h"
#include "programs/launches/tally.h"

enum { TRACE_CHUNK_BYTES = 128 << 10 };

/* What to tell a profiler's user. Each follows a semicolon in a message, and may be NULL. */
struct profiler {
    const char *for_launches; /* how to record launches at all */
    const char *for_sizes;    /* how to get the sizes that are missing */
    const char *for_symbols;  /* how to get whole names; NULL if they are never shortened */
};

struct trace {
    struct tally tally;
    bool has_failed;
    bool may_be_other; /* it was only found in a directory, so it need not be a trace */
    bool is_other;     /* and it is none. That is a failure too, but is not reported */

    struct input input;
    bool is_standard_input, is_gzip;
    struct unpacker *unpacker;
    struct slice chunk; /* what was last read; empty at the end */

    /* The format keeps these up to date. */
    struct lb_location place;
    const struct lb_diag *notes;     /* for a fault; or NULL */
    const struct profiler *profiler; /* NULL until the content shows that this is a trace */
    bool may_simplify_names;         /* the profiler of the current table does so by default */
    const char *missing_launches;    /* why some were not recorded, and the cure; or NULL */
    uint64_t nameless;               /* launches of kernels that the profiler itself did not know */
    char *gpu;             /* the product that ran the launches; NULL if the trace does not say */
    struct lb_gpu arch;    /* of that product; with an empty name if the trace does not say */
    bool has_several_gpus; /* of different names */
    char *remark;          /* the profiler's own words on why it has no launch; or NULL */

    size_t tables_ended;    /* a CSV file may have several, and any other trace is one */
    struct buf table_names; /* of size_t: those that the current table launches */
    const char *name_gap, *name_gap_cure; /* of the first table with short names, or NULL */
    struct totals all, unsized, untimed;  /* of its launches */
    uint8_t buffer[TRACE_CHUNK_BYTES];
};

/* ---- For those who want its launches ---- */

/* Tells the format by the content, and reads the whole file. Free the result, failed or not. */
struct trace *trace_read(struct reporter *reporter, const char *path, bool may_be_other);
void trace_free(struct trace *trace);
/* Adds its launches to `tally`, and warns of what it lacks. */
bool trace_merge(struct trace *trace, struct tally *tally);

/* Gives `take` the trace at `path`; or for a directory, one trace of each run below it. Goes on
 * after a failure, to report the other traces too. */
typedef bool trace_fn(void *user, struct trace *trace);
bool traces_read(const char *path, struct reporter *reporter, trace_fn *take, void *user);

/* ---- For the formats ---- */

/* Reports a fault at the current place. Returns false. */
bool trace_fail(struct trace *trace, const char *id, const char *format, ...) PRINTF_LIKE(3, 4);
/* The same, for a fault that any file has which is no trace. */
#define trace_reject(trace, ...)                                      \
    ((trace)->is_other = (trace)->may_be_other && !(trace)->profiler, \
     trace_fail((trace), __VA_ARGS__))

/* Reads the first chunk, unpacked if the file is gzip; and each further one. */
bool trace_start_reading(struct trace *trace);
bool trace_read_chunk(struct trace *trace);
void trace_end_reading(struct trace *trace);

/* Each of these checks a value from the trace, and puts it into the launch.
 * A size with a 0 in it is how profilers say that they have none. */
void trace_set_name(struct trace *trace, struct traced_launch *launch, struct slice name);
void trace_set_block(struct trace *trace, struct traced_launch *launch, const uint64_t sides[3]);
void trace_set_threads(struct trace *trace, struct traced_launch *launch, uint64_t threads);
void trace_set_cluster(struct trace *trace, struct traced_launch *launch, const uint64_t sides[3]);
void trace_set_cluster_blocks(struct trace *trace, struct traced_launch *launch, uint64_t blocks);
void trace_set_dynamic_shared(struct trace *trace, struct traced_launch *launch, uint64_t bytes);
/* Static and dynamic together. That tells the dynamic part only where it is 0. */
void trace_set_total_shared(struct trace *trace, struct traced_launch *launch, uint64_t bytes);
void launch_set_time(struct traced_launch *launch, uint64_t ns);

/* `name` may be empty. */
void trace_note_gpu(struct trace *trace, struct slice name);
/* `capability` is NVIDIA's, such as "9.0"; other text is passed over. */
void trace_note_arch(struct trace *trace, struct slice capability);

/* Does nothing once the trace has failed. */
void trace_add(struct trace *trace, const struct traced_launch *launch);

/* ---- What a profiler, or damage, has done to names ---- */

/* Nsight's tools can print a kernel as "RANGE/KERNEL", where the NVTX range may be any text. */
struct slice name_without_range(struct slice name);
/* Whether a range may be left on it, or a profiler has put an ellipsis for a part of it. */
bool name_may_be_altered(struct slice name);
/* Whether it ends inside its template arguments or parameters. */
bool name_is_cut(struct slice name);
/* "fill" for "app::fill<int>(int*)", and for Nsight Compute's "unnamed>::fill(int *)". */
struct slice name_last_word(struct slice name);
/* Marks the names that may not be whole. Joined files may have been exported in different ways, so
 * each table is judged alone. */
void trace_end_table(struct trace *trace);

#endif
