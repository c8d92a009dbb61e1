/* A saved listing is a sequence of JSON objects, in any layout. jansson parses all of it, but what
 * repeats it parses only once. A line that we wrote has five parts:
 *
 *     {"type":...,"arch":...  ,  "symbol":...  ,  "line":...  ,  "resources":...  ,  "basis":...}
 *      origin                    names            bounds         figures             basis
 *
 * If each part, put between braces, is an object that has its own fields and no other part's, the
 * line is the object that has them all. Any other text, damaged or just laid out otherwise, is
 * parsed as a whole record, and only that reports errors. On rocSPARSE this saves three quarters of
 * the time. */
#include "programs/records/saved.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/encoding.h"
#include "base/table.h"
#include "base/text.h"
#include "programs/cli/words.h"
#include "programs/records/kernel_json.h"

struct saved_reader {
    const struct saved_sink *sink;
    struct lb_location at; /* the line on which `rest` starts */
    struct slice rest;
    size_t kernels;
    uint64_t countable, counted; /* the kernels that an `end` record is due for, and its count */
    bool has_end;
    struct table seen[PART_COUNT]; /* from a part's text to a record that has it */
    size_t last_seen[PART_COUNT];  /* a library lists the same kernels for each GPU, in one order */
    struct buf parsed;             /* of struct saved_kernel: those that brought a new part */
    struct buf scratch;
};

/* Reports an error, and returns false. `note` may be NULL. */
PRINTF_LIKE(5, 6)
static bool fail(const struct saved_reader *reader, const char *id, struct lb_location at,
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
static bool fail_with_recipe(const struct saved_reader *reader, const char *id,
                             struct lb_location at, const char *start, const char *fault)
{
    const struct lb_diag recipe = {
        .severity = LB_NOTE,
        .id = id,
        .message =
            "save one with launchbounds list --json, or with an editor's --list --resources --json",
        .location = &(struct lb_location){.file = at.file}};

    return fail(reader, id, at, &recipe, "%s %s", start, fault);
}

static void advance(struct saved_reader *reader, size_t bytes)
{
    reader->at.line += lbi_text_count_lines(slice_range(reader->rest, 0, bytes));
    reader->rest = slice_from(reader->rest, bytes);
}

static void skip_white_space(struct saved_reader *reader)
{
    size_t bytes = 0;

    while (is_space(slice_at(reader->rest, bytes)))
        bytes++;
    advance(reader, bytes);
}

/* A part that the line lacks is empty, as the basis is in a listing of 0.2.0. */
static bool split_line(struct slice line, struct slice parts[PART_COUNT])
{
    static const char *const next[PART_COUNT - 1] = {
        ",\"symbol\":", ",\"line\":", ",\"resources\":", ",\"basis\":"};

    if (!slice_take_prefix(&line, "{") || !slice_take_suffix(&line, "}"))
        return false;
    for (size_t i = 0; i < COUNT_OF(next); i++) {
        const size_t comma = lbi_text_search(line, 0, next[i]);
        parts[i] = slice_head(line, comma);
        line = slice_from(line, comma + 1);
    }
    parts[PART_COUNT - 1] = line;
    return true;
}

/* Takes `opening`, and then a string's contents, as long as they mean just what they show. */
static bool take_plain_string(struct slice *text, const char *opening, struct slice *contents)
{
    size_t end = 0;

    if (!slice_take_prefix(text, opening))
        return false;
    while (end < text->length && text->data[end] >= ' ' && text->data[end] <= '~' &&
           text->data[end] != '"' && text->data[end] != '\\')
        end++;
    *contents = slice_head(*text, end);
    *text = slice_from(*text, end);
    return slice_take_prefix(text, "\"");
}

/* Names are long, and a third of what would be left to parse. */
static bool take_plain_names(struct saved_reader *reader, struct slice text,
                             struct saved_kernel *kernel)
{
    struct slice symbol;
    struct slice name;

    if (!take_plain_string(&text, "\"symbol\":\"", &symbol) ||
        !take_plain_string(&text, ",\"name\":\"", &name) || text.length > 0)
        return false;
    kernel->record.symbol = lbi_arena_copy(reader->sink->texts, symbol);
    return true;
}

static bool parse_part(struct saved_reader *reader, enum record_part part, struct slice text,
                       struct saved_kernel *kernel)
{
    struct buf *braced = &reader->scratch;

    if (part == PART_NAMES && take_plain_names(reader, text, kernel))
        return true;
    braced->length = 0;
    lbi_buf_append_text(braced, "{");
    lbi_buf_append_slice(braced, text);
    lbi_buf_append_text(braced, "}");
    json_t *object = json_loadb((const char *)braced->data, braced->length, 0, NULL);
    const bool ok = object && kernel_json_is_of_part(object, part) &&
                    kernel_json_read(object, part, reader->sink->texts, kernel) == NULL;
    json_decref(object);
    return ok;
}

static void deliver(struct saved_reader *reader, struct saved_kernel *kernel)
{
    kernel_json_finish(kernel);
    kernel->record.saved_line = reader->at.line;
    reader->kernels++;
    if (!(kernel->record.flags & LB_SAVED_BY_0_2))
        reader->countable++;
    reader->sink->on_kernel(reader->sink->user, &kernel->record);
}

static void remember_parts(struct saved_reader *reader, const struct slice parts[PART_COUNT],
                           const bool is_new[PART_COUNT], const struct saved_kernel *kernel)
{
    const size_t index = BUF_COUNT(reader->parsed, struct saved_kernel);
    bool has_new = false;

    for (enum record_part part = PART_ORIGIN; part < PART_COUNT; part++) {
        if (is_new[part])
            lbi_table_put(&reader->seen[part], parts[part], index);
        has_new = has_new || is_new[part];
    }
    if (has_new)
        lbi_buf_append(&reader->parsed, kernel, sizeof *kernel);
}

/* Returns whether the line was such a one. */
static bool take_line_in_parts(struct saved_reader *reader)
{
    const size_t end = slice_find(reader->rest, 0, '\n');
    struct slice line = slice_range(reader->rest, 0, end);
    struct saved_kernel kernel = {.record.size = sizeof kernel.record};
    struct slice parts[PART_COUNT];

    if (slice_ends(line, "\r"))
        line.length--;
    if (!split_line(line, parts))
        return false;
    (void)lb_record_clear(&kernel.record);
    const struct saved_kernel *parsed = BUF_ITEMS(reader->parsed, struct saved_kernel);
    bool is_new[PART_COUNT];
    for (enum record_part part = PART_ORIGIN; part < PART_COUNT; part++) {
        const size_t earlier =
            lbi_table_get_near(&reader->seen[part], parts[part], &reader->last_seen[part]);
        is_new[part] = !parsed || earlier == NO_INDEX;
        if (!is_new[part])
            kernel_json_copy(&parsed[earlier], part, &kernel);
        else if (!parse_part(reader, part, parts[part], &kernel))
            return false;
    }
    remember_parts(reader, parts, is_new, &kernel);
    deliver(reader, &kernel);
    reader->rest = slice_from(reader->rest, end);
    return true;
}

static bool is_table(struct slice text)
{
    return slice_starts(text, "FILE  ") || slice_starts(text, "ARCH  ");
}

static bool fail_for_no_record(const struct saved_reader *reader)
{
    const char *found = "text that is no JSON object";

    if (slice_starts(reader->rest, "["))
        found = "a JSON array; jq '.[]' gives its records";
    else if (is_table(reader->rest))
        found = "a table";
    return fail_with_recipe(reader, "syntax", reader->at,
                            "expected a record of the listing, but found", found);
}

static bool fail_for_bad_json(const struct saved_reader *reader, const json_error_t *error)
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
                    "this record of the listing holds \\u0000, which no listing has");
    return fail(reader, "syntax", reader->at, note,
                "this record of the listing is not valid JSON: %s", error->text);
}

static const char *text_in(const json_t *record, const char *key)
{
    const char *text = json_string_value(json_object_get(record, key));

    return text ? text : "";
}

/* Findings about kernels are no fault of the listing. 0.2.0 left no other sign of a failure. */
static bool take_diagnostic(const struct saved_reader *reader, const json_t *record)
{
    if (strcmp(text_in(record, "severity"), "error") != 0 ||
        !has_word(WORDS("empty-input", "io", "limit", "malformed", "out-of-memory", "syntax",
                        "unsupported", "usage", "wrong-format"),
                  text_in(record, "id")))
        return true;
    const char *file = text_in(record, "file");
    return fail(reader, "incomplete", reader->at, NULL,
                "the listing records its own failure, so save it again: %.500s%s%.500s", file,
                file[0] ? ": " : "", text_in(record, "message"));
}

static bool take_end(struct saved_reader *reader, const json_t *record)
{
    const json_t *kernels = json_object_get(record, "kernels");

    if (!json_is_integer(kernels) || json_integer_value(kernels) < 0)
        return fail(reader, "wrong-format", reader->at, NULL,
                    "this record of the listing needs a whole number for \"kernels\"");
    if (!json_is_true(json_object_get(record, "whole")))
        return fail(reader, "incomplete", reader->at, NULL,
                    "the run that saved this listing could not read all its inputs; save it again");
    reader->has_end = true;
    reader->counted += (uint64_t)json_integer_value(kernels);
    if (!reader->sink->is_of_new_build)
        return true;
    if (json_is_true(json_object_get(record, "skipped")))
        return fail(reader, "incomplete", reader->at, NULL,
                    "this listing passed over GPU code that could not be read; if that code does "
                    "not matter, save it with -Wno-skipped-member");
    return !json_is_true(json_object_get(record, "requested")) ||
           fail(reader, "incomplete", reader->at, NULL,
                "this listing shows bounds that its rules ask for, and that the build lacks; save "
                "it without those rules");
}

/* Only the totals are compared, so listings may be joined and sorted. */
static bool check_whole(const struct saved_reader *reader)
{
    const struct lb_location whole = {.file = reader->at.file};

    if (reader->kernels == 0)
        return fail_with_recipe(reader, "empty-input", whole, "the listing", "holds no kernel");
    if (reader->countable == reader->counted)
        return true;
    if (!reader->has_end)
        return fail(reader, "incomplete", whole, NULL,
                    "the listing has no \"end\" record, so it was cut short or filtered; save it "
                    "again");
    return fail(reader, "incomplete", whole, NULL,
                "the listing has %" PRIu64 " kernels, but was saved with %" PRIu64
                "; save it again, and choose kernels with -k",
                reader->countable, reader->counted);
}

static bool take_record(struct saved_reader *reader, const json_t *record)
{
    const char *type = text_in(record, "type");
    struct saved_kernel kernel = {.record.size = sizeof kernel.record};

    if (strcmp(type, "diagnostic") == 0)
        return take_diagnostic(reader, record);
    if (strcmp(type, "end") == 0)
        return take_end(reader, record);
    (void)lb_record_clear(&kernel.record);
    for (enum record_part part = PART_ORIGIN; part < PART_COUNT; part++) {
        const char *fault = kernel_json_read(record, part, reader->sink->texts, &kernel);
        if (fault)
            return fail_with_recipe(reader, "wrong-format", reader->at,
                                    "this record of the listing", fault);
    }
    deliver(reader, &kernel);
    return true;
}

static bool read_whole_record(struct saved_reader *reader)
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

static bool read_records(struct saved_reader *reader)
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
    return check_whole(reader);
}

static bool check_text(const struct saved_reader *reader, struct slice text)
{
    const struct lb_location whole = {.file = reader->at.file};

    if (text.length > LIMIT_LISTING)
        return fail(reader, "limit", whole, NULL, "the listing is larger than the limit of 1 GiB");
    if (is_wide_text(text))
        return fail(reader, "wrong-format", whole, NULL,
                    "the listing is UTF-16 or UTF-32, as Windows PowerShell's > writes it; "
                    "save it as UTF-8");
    /* jansson passes over a NUL after a number or a literal, and then misplaces the record's end.
     */
    const size_t nul = slice_find(text, 0, '\0');
    if (nul < text.length)
        return fail(reader, "syntax",
                    at_line(whole, lbi_text_count_lines(slice_range(text, 0, nul)) + 1, 1), NULL,
                    "this line of the listing holds a NUL byte, so the file is damaged");
    return true;
}

bool saved_is_meant(struct slice text)
{
    /* Past a mark of UTF-16, blanks and the NULs between them. */
    size_t at = slice_starts(text, "\xFF\xFE") || slice_starts(text, "\xFE\xFF") ? 2 : 0;

    text = lbi_text_without_mark(text);
    while (at < 64 && (is_space(slice_at(text, at)) || slice_at(text, at) == 0))
        at++;
    return slice_at(text, at) == '{' || slice_at(text, at) == '[' || is_table(slice_from(text, at));
}

bool saved_read(const char *file, struct slice text, const struct saved_sink *sink)
{
    struct lb_ctx *memory = program_memory();
    struct saved_reader reader = {.sink = sink,
                                  .at = {.file = file, .line = 1, .column = 1},
                                  .rest = lbi_text_without_mark(text),
                                  .parsed = new_buf(),
                                  .scratch = new_buf()};

    for (enum record_part part = PART_ORIGIN; part < PART_COUNT; part++)
        reader.seen[part].ctx = memory;
    json_start();
    const bool ok = check_text(&reader, text) && read_records(&reader);
    for (enum record_part part = PART_ORIGIN; part < PART_COUNT; part++)
        lbi_table_free(&reader.seen[part]);
    lbi_buf_free(&reader.parsed);
    lbi_buf_free(&reader.scratch);
    return ok;
}
