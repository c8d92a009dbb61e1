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

#include <stdarg.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/encoding.h"
#include "base/table.h"
#include "base/text.h"
#include "programs/cli/memory.h"
#include "programs/edit/kernel_json.h"

struct baseline_reader {
    const struct baseline_sink *sink;
    struct lb_location at; /* the line on which `rest` starts */
    struct slice rest;
    size_t kernels;
    struct table seen[PART_COUNT]; /* from a part's text to a record that has it */
    struct buf parsed;             /* of struct lb_record: those that brought a new part */
    struct arena texts;
    struct buf scratch;
};

/* Reports an error, and returns false. `note` may be NULL. */
PRINTF_LIKE(5, 6)
static bool fail(const struct baseline_reader *reader, const char *id, struct lb_location at,
                 const struct lb_diag *note, const char *format, ...)
{
    char raw[DIAG_MESSAGE_BYTES];
    char message[DIAG_MESSAGE_BYTES];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    lb_escape(raw, message, sizeof message);
    reader->sink->on_error(reader->sink->user, &(struct lb_diag){.severity = LB_ERROR,
                                                                 .id = id,
                                                                 .message = message,
                                                                 .location = &at,
                                                                 .next_note = note});
    return false;
}

/* For text that was never a listing. `fault` ends the sentence that `start` begins. */
static bool fail_with_recipe(const struct baseline_reader *reader, const char *id,
                             struct lb_location at, const char *start, const char *fault)
{
    const struct lb_diag recipe = {
        .severity = LB_NOTE,
        .id = id,
        .message = "a baseline is the standard output of --list --resources --json",
        .location = &(struct lb_location){.file = at.file}};

    return fail(reader, id, at, &recipe, "%s %s", start, fault);
}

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
                       struct lb_record *kernel)
{
    struct buf *braced = &reader->scratch;

    braced->length = 0;
    lbi_buf_append_text(braced, "{");
    lbi_buf_append_slice(braced, text);
    lbi_buf_append_text(braced, "}");
    json_t *object = json_loadb((const char *)braced->data, braced->length, 0, NULL);
    const bool ok = object && kernel_json_is_of_part(object, part) &&
                    kernel_json_read(object, part, &reader->texts, kernel) == NULL;
    json_decref(object);
    return ok;
}

static void copy_part(enum record_part part, const struct lb_record *from, struct lb_record *to)
{
    if (part == PART_ORIGIN) {
        to->format = from->format;
        to->arch = from->arch;
    } else if (part == PART_NAMES) {
        to->symbol = from->symbol;
    } else {
        to->flags = from->flags;
        memcpy(to->bounds, from->bounds, sizeof to->bounds);
        memcpy(to->figures, from->figures, sizeof to->figures);
    }
}

static void deliver(struct baseline_reader *reader, struct lb_record *kernel)
{
    kernel->location = &reader->at;
    reader->kernels++;
    reader->sink->on_kernel(reader->sink->user, kernel);
}

/* Returns whether the line was such a one. */
static bool take_line_in_parts(struct baseline_reader *reader)
{
    const size_t end = slice_find(reader->rest, 0, '\n');
    struct slice line = slice_range(reader->rest, 0, end);
    struct lb_record kernel = {.size = sizeof kernel};
    struct slice parts[PART_COUNT];

    if (slice_ends(line, "\r"))
        line.length--;
    if (!split_line(line, parts))
        return false;
    for (enum record_part part = PART_ORIGIN; part < PART_COUNT; part++) {
        const size_t earlier = lbi_table_get(&reader->seen[part], parts[part]);
        const struct lb_record *parsed = BUF_ITEMS(reader->parsed, struct lb_record);
        if (parsed && earlier != NO_INDEX) {
            copy_part(part, &parsed[earlier], &kernel);
            continue;
        }
        if (!parse_part(reader, part, parts[part], &kernel))
            return false;
        lbi_table_put(&reader->seen[part], parts[part],
                      BUF_COUNT(reader->parsed, struct lb_record));
        lbi_buf_append(&reader->parsed, &kernel, sizeof kernel);
    }
    deliver(reader, &kernel);
    reader->rest = slice_from(reader->rest, end);
    return true;
}

static bool fail_for_no_record(const struct baseline_reader *reader)
{
    const char *found = "text that is no JSON object";

    if (slice_starts(reader->rest, "["))
        found = "a JSON array; jq '.[]' gives its records";
    else if (slice_starts(reader->rest, "FILE  ") || slice_starts(reader->rest, "ARCH  "))
        found = "a table";
    return fail_with_recipe(reader, "syntax", reader->at,
                            "expected a record of the baseline, but found", found);
}

static bool fail_for_bad_json(const struct baseline_reader *reader, const json_error_t *error)
{
    const enum json_error_code code = json_error_code(error);
    const struct lb_location at = at_line(reader->at, reader->at.line + (uint64_t)error->line - 1,
                                          (uint64_t)(error->column > 0 ? error->column : 1));
    const struct lb_diag here = {
        .severity = LB_NOTE, .id = "syntax", .message = "the fault shows here", .location = &at};
    const struct lb_diag *note = error->line > 1 || error->column > 1 ? &here : NULL;

    /* That is valid JSON, and jansson's words for it are meant for a programmer. */
    if (code == json_error_null_character || code == json_error_null_byte_in_key)
        return fail(reader, "syntax", reader->at, note,
                    "this record of the baseline holds \\u0000, which no listing has");
    return fail(reader, "syntax", reader->at, note,
                "this record of the baseline is not valid JSON: %s", error->text);
}

static bool take_record(struct baseline_reader *reader, const json_t *record)
{
    const char *type = json_string_value(json_object_get(record, "type"));
    struct lb_record kernel = {.size = sizeof kernel};

    if (type && strcmp(type, "diagnostic") == 0)
        return true;
    for (enum record_part part = PART_ORIGIN; part < PART_COUNT; part++) {
        const char *fault = kernel_json_read(record, part, &reader->texts, &kernel);
        if (fault)
            return fail_with_recipe(reader, "wrong-format", reader->at,
                                    "this record of the baseline", fault);
    }
    deliver(reader, &kernel);
    return true;
}

static bool read_whole_record(struct baseline_reader *reader)
{
    json_error_t error;

    if (!slice_starts(reader->rest, "{"))
        return fail_for_no_record(reader);
    json_t *record = json_loadb((const char *)reader->rest.data, reader->rest.length,
                                JSON_DISABLE_EOF_CHECK, &error);
    if (!record)
        return fail_for_bad_json(reader, &error);
    const bool ok = take_record(reader, record);
    advance(reader, (size_t)error.position);
    json_decref(record);
    return ok;
}

static bool read_records(struct baseline_reader *reader)
{
    /* Only the first record of a line is tried in parts, or a long line would be searched anew for
     * each. */
    uint64_t tried_line = 0;

    for (skip_white_space(reader); reader->rest.length > 0; skip_white_space(reader)) {
        const bool was_taken = reader->at.line != tried_line && take_line_in_parts(reader);
        tried_line = reader->at.line;
        if (!was_taken && !read_whole_record(reader))
            return false;
    }
    return reader->kernels > 0 ||
           fail_with_recipe(reader, "empty-input", (struct lb_location){.file = reader->at.file},
                            "the baseline", "holds no kernel");
}

static bool check_text(const struct baseline_reader *reader, struct slice text)
{
    const struct lb_location whole = {.file = reader->at.file};

    if (text.length > LIMIT_BASELINE)
        return fail(reader, "limit", whole, NULL, "the baseline is larger than the limit of 1 GiB");
    if (is_wide_text(text))
        return fail(reader, "wrong-format", whole, NULL,
                    "the baseline is UTF-16 or UTF-32, as Windows PowerShell's > writes it; "
                    "save it as UTF-8");
    /* jansson passes over a NUL after a number or a literal, and then misplaces the record's end.
     */
    const size_t nul = slice_find(text, 0, '\0');
    if (nul < text.length)
        return fail(reader, "syntax",
                    at_line(whole, lbi_text_count_lines(slice_range(text, 0, nul)) + 1, 1), NULL,
                    "this line of the baseline holds a NUL byte, so the file is damaged");
    return true;
}

bool baseline_read(const char *file, struct slice text, const struct baseline_sink *sink)
{
    struct lb_ctx *memory = program_memory();
    struct baseline_reader reader = {.sink = sink,
                                     .at = {.file = file, .line = 1, .column = 1},
                                     .rest = lbi_text_without_mark(text),
                                     .seen = {{.ctx = memory}, {.ctx = memory}, {.ctx = memory}},
                                     .parsed = new_buf(),
                                     .texts = {.ctx = memory},
                                     .scratch = new_buf()};

    json_start();
    const bool ok = check_text(&reader, text) && read_records(&reader);
    for (enum record_part part = PART_ORIGIN; part < PART_COUNT; part++)
        lbi_table_free(&reader.seen[part]);
    lbi_buf_free(&reader.parsed);
    lbi_arena_free(&reader.texts);
    lbi_buf_free(&reader.scratch);
    return ok;
}
