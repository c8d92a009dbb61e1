/* A baseline is a sequence of JSON objects, in any layout. jansson parses all of it, but what
 * repeats it parses only once. A line that we wrote has three parts:
 *
 *     {"type":"kernel",...,"arch":"sm_90"  ,  "symbol":...,"name":...  ,  "line":...,"bounds":...}
 *      origin: one for each module            names: once per GPU         measures: few differ
 *
 * If each part, put between braces, is an object that has its own fields and no other part's, the
 * line is the object that has them all. Any other text, damaged or just laid out otherwise, is
 * parsed as a whole record, and only that reports errors. On rocSPARSE this saves three quarters of
 * the time. */
#include "programs/edit/baseline.h"

#include <errno.h>

#include "base/encoding.h"
#include "base/table.h"
#include "base/text.h"
#include "programs/edit/baseline_fields.h"

struct baseline_reader {
    struct lb_ctx *ctx;
    struct baseline *baseline;
    struct lb_location at; /* the line on which `rest` starts */
    struct slice rest;
    struct table seen[PART_COUNT]; /* from a part's text to a kernel that has it */
    struct buf scratch;
};

static void advance(struct baseline_reader *reader, size_t bytes)
{
    reader->at.line += lbi_text_count_lines(slice_range(reader->rest, 0, bytes));
    reader->rest = slice_from(reader->rest, bytes);
}

static void skip_white_space(struct baseline_reader *reader)
{
    size_t bytes = 0;

    while (is_space(slice_at(reader->rest, bytes)))
        bytes++;
    advance(reader, bytes);
}

static bool split_line(struct slice line, struct slice parts[PART_COUNT])
{
    if (!slice_starts(line, "{") || !slice_ends(line, "}"))
        return false;
    const size_t names = lbi_text_search(line, 0, ",\"symbol\":");
    if (names == line.length)
        return false;
    const size_t measures = lbi_text_search(line, names, ",\"line\":");
    if (measures == line.length)
        return false;
    parts[PART_ORIGIN] = slice_range(line, 1, names);
    parts[PART_NAMES] = slice_range(line, names + 1, measures);
    parts[PART_MEASURES] = slice_range(line, measures + 1, line.length - 1);
    return true;
}

static bool parse_part(struct baseline_reader *reader, enum record_part part, struct slice text,
                       struct snapshot *kernel)
{
    struct buf *braced = &reader->scratch;

    braced->length = 0;
    if (!lbi_buf_reserve(braced, text.length + 2))
        return false;
    lbi_buf_append_text(braced, "{");
    lbi_buf_append_slice(braced, text);
    lbi_buf_append_text(braced, "}");
    json_t *object = json_loadb((const char *)braced->data, braced->length, 0, NULL);
    bool ok = object && fields_are_of_part(object, part);
    if (ok)
        ok = fields_read(object, part, &reader->baseline->strings, kernel) == NULL;
    json_decref(object);
    return ok;
}

static void copy_part(enum record_part part, const struct snapshot *from, struct snapshot *to)
{
    if (part == PART_ORIGIN) {
        to->format = from->format;
        to->arch = from->arch;
    } else if (part == PART_NAMES) {
        to->symbol = from->symbol;
    } else {
        to->measures = from->measures;
    }
}

enum line_outcome { LINE_TAKEN, LINE_LEFT };

static enum line_outcome take_line_in_parts(struct baseline_reader *reader)
{
    const size_t end = slice_find(reader->rest, 0, '\n');
    struct slice line = slice_range(reader->rest, 0, end);
    struct buf *kernels = &reader->baseline->kernels;
    struct snapshot kernel = {.place = reader->at};
    struct slice parts[PART_COUNT];
    bool is_new[PART_COUNT];

    if (slice_ends(line, "\r"))
        line.length--;
    if (!split_line(line, parts))
        return LINE_LEFT;
    for (enum record_part part = PART_ORIGIN; part < PART_COUNT; part++) {
        const size_t earlier = lbi_table_get(&reader->seen[part], parts[part]);
        is_new[part] = earlier == NO_INDEX;
        if (!is_new[part])
            copy_part(part, &BUF_ITEMS(*kernels, struct snapshot)[earlier], &kernel);
        else if (!parse_part(reader, part, parts[part], &kernel))
            return LINE_LEFT;
    }
    const size_t index = BUF_COUNT(*kernels, struct snapshot);
    if (!lbi_buf_append(kernels, &kernel, sizeof kernel))
        return LINE_LEFT;
    for (enum record_part part = PART_ORIGIN; part < PART_COUNT; part++)
        if (is_new[part])
            lbi_table_put(&reader->seen[part], parts[part], index);
    reader->rest = slice_from(reader->rest, end);
    return LINE_TAKEN;
}

static void end_with_recipe(const struct baseline_reader *reader)
{
    lbi_diag_note(reader->ctx, (struct lb_location){.file = reader->at.file},
                  "a baseline is the standard output of --list --resources --json");
    lbi_diag_end(reader->ctx);
}

static void report_no_record(const struct baseline_reader *reader)
{
    const char *found = "text that is no JSON object";

    if (slice_starts(reader->rest, "["))
        found = "a JSON array; jq '.[]' gives its records";
    else if (slice_starts(reader->rest, "FILE  ") || slice_starts(reader->rest, "ARCH  "))
        found = "a table";
    lbi_diag_begin(reader->ctx, AS_FATAL, DIAG_SYNTAX, reader->at,
                   "expected a record of the baseline, but found %s", found);
    end_with_recipe(reader);
}

static void report_bad_json(const struct baseline_reader *reader, const json_error_t *error)
{
    const enum json_error_code code = json_error_code(error);

    /* That is valid JSON, and jansson's words for it are meant for a programmer. */
    if (code == json_error_null_character || code == json_error_null_byte_in_key)
        lbi_diag_begin(reader->ctx, AS_FATAL, DIAG_SYNTAX, reader->at,
                       "this record of the baseline holds \\u0000, which no listing has");
    else
        lbi_diag_begin(reader->ctx, AS_FATAL, DIAG_SYNTAX, reader->at,
                       "this record of the baseline is not valid JSON: %s", error->text);
    if (error->line > 1 || error->column > 1)
        lbi_diag_note(reader->ctx,
                      at_line(reader->at, reader->at.line + (uint64_t)error->line - 1,
                              (uint64_t)(error->column > 0 ? error->column : 1)),
                      "the fault shows here");
    lbi_diag_end(reader->ctx);
}

static void take_record(struct baseline_reader *reader, const json_t *record)
{
    const char *type = json_string_value(json_object_get(record, "type"));
    struct snapshot kernel = {.place = reader->at};

    if (type && strcmp(type, "diagnostic") == 0)
        return;
    for (enum record_part part = PART_ORIGIN; part < PART_COUNT; part++) {
        const char *fault = fields_read(record, part, &reader->baseline->strings, &kernel);
        if (!ctx_can_go_on(reader->ctx))
            return;
        if (fault) {
            lbi_diag_begin(reader->ctx, AS_FATAL, DIAG_WRONG_FORMAT, reader->at,
                           "this record of the baseline %s", fault);
            end_with_recipe(reader);
            return;
        }
    }
    lbi_buf_append(&reader->baseline->kernels, &kernel, sizeof kernel);
}

static void read_whole_record(struct baseline_reader *reader)
{
    json_error_t error;

    if (!slice_starts(reader->rest, "{")) {
        report_no_record(reader);
        return;
    }
    errno = 0;
    json_t *record = json_loadb((const char *)reader->rest.data, reader->rest.length,
                                JSON_DISABLE_EOF_CHECK, &error);
    if (record) {
        take_record(reader, record);
        advance(reader, (size_t)error.position);
    } else if (errno == ENOMEM) {
        lbi_diag_no_memory(reader->ctx);
    } else {
        report_bad_json(reader, &error);
    }
    json_decref(record);
}

static void read_records(struct baseline_reader *reader)
{
    /* Only the first record of a line is tried in parts, or a long line would be searched anew for
     * each. */
    uint64_t tried_line = 0;

    skip_white_space(reader);
    while (reader->rest.length > 0 && ctx_can_go_on(reader->ctx)) {
        enum line_outcome outcome = LINE_LEFT;
        if (reader->at.line != tried_line)
            outcome = take_line_in_parts(reader);
        tried_line = reader->at.line;
        if (outcome == LINE_LEFT && ctx_can_go_on(reader->ctx))
            read_whole_record(reader);
        skip_white_space(reader);
    }
}

bool baseline_read(struct baseline *baseline, struct lb_ctx *ctx, const char *file,
                   struct slice text)
{
    const struct lb_location whole = {.file = file};
    struct baseline_reader reader = {.ctx = ctx,
                                     .baseline = baseline,
                                     .at = at_line(whole, 1, 1),
                                     .rest = lbi_text_without_mark(text),
                                     .seen = {{.ctx = ctx}, {.ctx = ctx}, {.ctx = ctx}},
                                     .scratch = buf_new(ctx)};

    *baseline = (struct baseline){.kernels = buf_new(ctx), .strings = {.ctx = ctx}};
    ctx_start_call(ctx);
    if (text.length > LIMIT_BASELINE)
        return diag_fail(ctx, DIAG_LIMIT, whole, "the baseline is larger than the limit of 1 GiB");
    if (is_wide_text(text))
        return diag_fail(ctx, DIAG_WRONG_FORMAT, whole,
                         "the baseline is UTF-16 or UTF-32, as Windows PowerShell's > writes it; "
                         "save it as UTF-8");
    /* jansson passes over a NUL after a number or a literal, and then misplaces the record's end.
     */
    const size_t nul = slice_find(text, 0, '\0');
    if (nul < text.length)
        return diag_fail(ctx, DIAG_SYNTAX,
                         at_line(whole, lbi_text_count_lines(slice_range(text, 0, nul)) + 1, 1),
                         "this line of the baseline holds a NUL byte, so the file is damaged");
    read_records(&reader);
    if (ctx_can_go_on(ctx) && baseline->kernels.length == 0) {
        lbi_diag_begin(ctx, AS_FATAL, DIAG_EMPTY_INPUT, whole, "the baseline holds no kernel");
        end_with_recipe(&reader);
    }
    for (enum record_part part = PART_ORIGIN; part < PART_COUNT; part++)
        lbi_table_free(&reader.seen[part]);
    lbi_buf_free(&reader.scratch);
    return ctx_can_go_on(ctx);
}

void baseline_free(struct baseline *baseline)
{
    lbi_buf_free(&baseline->kernels);
    lbi_arena_free(&baseline->strings);
}
