/* Tells a trace's format by its content, and reads it. */
#include <stdlib.h>

#include "base/text.h"
#include "programs/launches/profilers.h"

const struct csv_layout *const csv_layouts[] = {&nsys_csv_layout, &ncu_csv_layout,
                                                &rocprof_csv_layout};
const struct schema *const database_schemas[] = {&rocpd_schema, &nsys_schema, NULL};

/* A program's output above a CSV header may start like JSON, or be JSON. */
static bool is_json(struct trace *trace)
{
    const struct slice text = lbi_text_trim_start(lbi_text_without_mark(trace->chunk));
    const struct slice inside = lbi_text_trim_start(slice_from(text, 1));
    const bool opens_list = slice_starts(inside, "{") || slice_starts(inside, "]");

    return (slice_starts(text, "{") || (slice_starts(text, "[") && opens_list)) &&
           !csv_holds_header(trace);
}

static bool is_binary(struct trace *trace)
{
    return slice_find(trace->chunk, 0, '\0') < trace->chunk.length && !csv_holds_header(trace);
}

#define MAGIC(text) {(const uint8_t *)(text), sizeof(text) - 1}
#define UTF16_REFUSAL "this text is UTF-16; convert it with: iconv -f UTF-16 -t UTF-8 FILE"

/* The first row that fits is taken. The last has neither `magic` nor `is_it`, and always fits. */
static const struct format {
    struct slice magic;
    bool (*is_it)(struct trace *trace);
    bool (*read)(struct trace *trace);
    const char *refusal; /* in place of `read` */
    bool may_be_trace;   /* in spite of that */
} formats[] = {
    {MAGIC(SQLITE_MAGIC "\0"), .read = database_read},
    {MAGIC("NVIDIA Tegra Profiler Report"),
     .refusal = "only Nsight Systems can read its own report; export it with: "
                "nsys export --type sqlite REPORT"},
    {MAGIC("NVR\0"),
     .refusal = "only Nsight Compute can read its own report; export it with: " NCU_CSV_COMMAND},
    {MAGIC("\xFF\xFE"), .refusal = UTF16_REFUSAL, .may_be_trace = true},
    {MAGIC("\xFE\xFF"), .refusal = UTF16_REFUSAL, .may_be_trace = true},
    {MAGIC("PK\3\4"),
     .refusal = "this is a zip archive or a spreadsheet; unpack it, or save it as CSV"},
    {.is_it = is_json, .read = kineto_read},
    {.is_it = is_binary,
     .refusal = "this is no trace: it is not CSV, JSON or SQLite, plain or in gzip"},
    {.read = csv_read},
};

static bool fits(const struct format *format, struct trace *trace)
{
    if (format->is_it)
        return format->is_it(trace);
    return slice_equal(slice_head(trace->chunk, format->magic.length), format->magic);
}

static bool read_by_format(struct trace *trace)
{
    const struct format *format = formats;

    if (trace->chunk.length == 0)
        return trace_reject(trace, "empty-input", "the input is empty");
    while (!fits(format, trace))
        format++;
    if (format->may_be_trace)
        trace->may_be_other = false;
    if (format->refusal)
        return trace_reject(trace, "wrong-format", "%s", format->refusal);
    return format->read(trace);
}

struct trace *trace_read(struct reporter *reporter, const char *path, bool may_be_other)
{
    struct trace *trace = allocate(1, sizeof *trace);

    trace->tally = tally_new();
    trace->table_names = new_buf();
    trace->may_be_other = may_be_other;
    trace->is_standard_input = strcmp(path, "-") == 0;
    trace->has_failed = !input_open(&trace->input, reporter, path, false);
    trace->place.file = trace->input.name;
    if (trace->has_failed)
        return trace;
    if (trace_start_reading(trace) && read_by_format(trace))
        trace_end_table(trace);
    /* A profiler that is still writing is also the likely cause of a file that was cut short. */
    if (!trace->is_other && input_confirm(&trace->input, LB_OK) != LB_OK)
        trace->has_failed = true;
    return trace;
}

void trace_free(struct trace *trace)
{
    trace_end_reading(trace);
    input_close(&trace->input);
    lbi_buf_free(&trace->table_names);
    tally_free(&trace->tally);
    free(trace->gpu);
    free(trace->remark);
    free(trace);
}
