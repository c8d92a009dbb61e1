#include "programs/launches/formats.h"

#include <stdlib.h>

#include "base/text.h"
#include "programs/launches/csv_line.h"
#include "programs/launches/csv_reader.h"
#include "programs/launches/gaps.h"
#include "programs/launches/profilers.h"

static const struct csv_layout *const csv_layouts[] = {&nsys_csv_layout, &ncu_csv_layout,
                                                       &rocprof_csv_layout, NULL};
static const struct schema *const schemas[] = {&rocpd_schema, &nsys_schema, NULL};

static bool read_csv(struct trace *trace)
{
    return csv_read(trace, csv_layouts);
}

static bool read_database(struct trace *trace)
{
    return database_read(trace, schemas);
}

/* A program's output above a CSV header may start like JSON, or be JSON. */
static bool is_json(struct trace *trace)
{
    const struct slice text = lbi_text_trim_start(lbi_text_without_mark(trace->chunk));
    const struct slice inside = lbi_text_trim_start(slice_from(text, 1));
    const bool opens_list = slice_starts(inside, "{") || slice_starts(inside, "]");

    if (slice_starts(text, "{") || (slice_starts(text, "[") && opens_list))
        return !csv_holds_header(trace, csv_layouts);
    return false;
}

static bool is_binary(struct trace *trace)
{
    if (slice_find(trace->chunk, 0, '\0') == trace->chunk.length)
        return false;
    return !csv_holds_header(trace, csv_layouts);
}

#define MAGIC(text) {(const uint8_t *)(text), sizeof(text) - 1}
#define UTF16_REFUSAL "this text is UTF-16; convert it with: iconv -f UTF-16 -t UTF-8 FILE"

/* The first row that fits is taken. The last has neither `magic` nor `is_it`, and always fits. */
static const struct format {
    struct slice magic;
    bool (*is_it)(struct trace *trace);
    bool (*read)(struct trace *trace);
    const char *refusal; /* in place of `read` */
} formats[] = {
    {MAGIC(SQLITE_MAGIC "\0"), .read = read_database},
    {MAGIC("NVIDIA Tegra Profiler Report"),
     .refusal = "only Nsight Systems can read its own report; export it with: "
                "nsys export --type sqlite REPORT"},
    {MAGIC("NVR\0"),
     .refusal = "only Nsight Compute can read its own report; export it with: " NCU_CSV_COMMAND},
    {MAGIC("\xFF\xFE"), .refusal = UTF16_REFUSAL},
    {MAGIC("\xFE\xFF"), .refusal = UTF16_REFUSAL},
    {MAGIC("PK\3\4"),
     .refusal = "this is a zip archive or a spreadsheet; unpack it, or save it as CSV"},
    {.is_it = is_json, .read = kineto_read},
    {.is_it = is_binary,
     .refusal = "this is no trace: it is not CSV, JSON or SQLite, plain or in gzip"},
    {.read = read_csv},
};

static bool fits(const struct format *format, struct trace *trace)
{
    struct slice start;

    if (format->is_it)
        return format->is_it(trace);
    if (!slice_cut(trace->chunk, 0, format->magic.length, &start))
        return false;
    return slice_equal(start, format->magic);
}

static bool read_by_format(struct trace *trace)
{
    const struct format *format = formats;

    if (trace->chunk.length == 0)
        return trace_fail(trace, DIAG_EMPTY_INPUT, "the input is empty");
    while (!fits(format, trace))
        format++;
    if (format->refusal)
        return trace_fail(trace, DIAG_WRONG_FORMAT, "%s", format->refusal);
    return format->read(trace);
}

bool formats_read(struct tally *tally, struct reporter *reporter, const char *path, size_t number)
{
    struct lb_ctx *ctx = tally->names.ctx;

    ctx_start_call(ctx);
    struct trace *trace = lbi_ctx_allocate(ctx, 1, sizeof *trace);
    if (!trace)
        return false;
    trace->ctx = ctx;
    trace->tally = tally;
    trace->number = number;

    bool ok = trace_open(trace, reporter, path);
    if (ok)
        ok = read_by_format(trace);
    /* A profiler that is still writing is also the likely cause of a file that was cut short. */
    if (trace->unpacker && input_confirm(&trace->input, ctx->status) != LB_OK)
        ok = false;
    gaps_end_table(trace);
    if (ok)
        gaps_report(trace);
    trace_close(trace);
    free(trace);
    return ok;
}
