/* A profiler's CSV is rarely alone in its file. The program's own output comes first, and may hold
 * a quote that is never closed; the profiler adds messages; users join several runs. So the text is
 * cut into lines first. Lines are passed over until one is a header, and only what follows goes to
 * libcsv. From there on nothing is passed over but blank rows and the profiler's own messages: a
 * row that cannot be read may be the launch with the largest block. */
#include <csv.h>

#include "base/limit.h"
#include "base/text.h"
#include "programs/launches/csv_table.h"

/* Rows that were sorted above their header stand right before it, so the last lines are enough. */
enum { SKIPPED_BYTES_KEPT = 256 << 10 };

/* What a line in a table may be, other than a row. */
enum expected {
    ONLY_ROWS,
    PROGRAM_OUTPUT, /* ncu has started on another process */
    REMARK,         /* or a table of something else */
    OTHER_REPORT    /* nsys has started on one */
};

struct csv_reader {
    struct trace *trace;
    struct csv_parser parser;
    struct buf line;
    uint64_t line_number;
    uint8_t last_line_end; /* the byte that ended the line before */
    uint64_t bytes_passed_over;
    struct buf skipped;     /* the last lines outside a table */
    uint64_t first_skipped; /* the number of the first of them */
    bool saw_table, saw_names_without_sizes;
    bool lacks_line_end; /* the file ends in this line */

    struct csv_table table; /* its layout is NULL outside a table */
    size_t heading_count;   /* 0 until the header has been parsed */
    size_t least_cells, last_read;
    uint8_t delimiter;
    enum expected expected;

    /* The row that libcsv is parsing. It may take several lines. */
    bool is_row_open;
    size_t row_bytes;
    struct buf cell_text;
    struct buf cell_ends; /* of size_t */
};

static size_t cell_count(const struct csv_reader *reader)
{
    return BUF_COUNT(reader->cell_ends, size_t);
}

static struct slice cell_at(const struct csv_reader *reader, size_t position)
{
    const size_t *ends = BUF_ITEMS(reader->cell_ends, size_t);

    if (position >= cell_count(reader))
        return slice_of("");
    const size_t start = position > 0 ? ends[position - 1] : 0;
    return lbi_text_trim(slice_range(buf_slice(&reader->cell_text), start, ends[position]));
}

/* A spreadsheet fills rows up with empty cells. */
static size_t filled_cell_count(const struct csv_reader *reader)
{
    size_t count = cell_count(reader);

    while (count > 0 && cell_at(reader, count - 1).length == 0)
        count--;
    return count;
}

static bool check_skipped_lines(struct csv_reader *reader)
{
    struct slice rest = buf_slice(&reader->skipped);
    struct slice line;

    for (uint64_t number = reader->first_skipped; lbi_text_next_item(&rest, '\n', &line); number++)
        if (csv_is_launch(&reader->table, line, reader->delimiter)) {
            reader->trace->place.line = number;
            return trace_fail(reader->trace, "malformed",
                              "this launch stands above its header, which is in line %" PRIu64
                              "; was the file sorted? Move the header to the top",
                              reader->line_number);
        }
    reader->skipped.length = 0;
    return true;
}

static bool take_heading(struct csv_reader *reader, size_t position)
{
    const struct slice heading = cell_at(reader, position);

    if (csv_is_numeric(heading))
        return trace_fail(reader->trace, "malformed",
                          "this header has the value '%.*s' for a heading; was it joined to a file "
                          "that lacks its last line end?",
                          SLICE_ARGS(heading));
    if (!csv_add_heading(&reader->table, heading, position))
        return trace_fail(reader->trace, "malformed",
                          "the column '%.*s' repeats an earlier one; remove one of them",
                          SLICE_ARGS(heading));
    return true;
}

static bool take_header(struct csv_reader *reader)
{
    const struct csv_table *table = &reader->table;

    reader->heading_count = filled_cell_count(reader);
    for (size_t i = 0; i < reader->heading_count; i++)
        if (!take_heading(reader, i))
            return false;
    reader->last_read = 0;
    for (size_t column = 0; column < table->layout->column_count; column++)
        reader->last_read = larger(reader->last_read, table->columns[column].position);
    /* A cell behind the last one that we read shows that this one is whole. */
    reader->least_cells = smaller(reader->last_read + 2, reader->heading_count);
    if (table->layout->has_short_rows)
        reader->least_cells = table->columns[NAME_COLUMN].position + 1;
    return check_skipped_lines(reader);
}

/* Profilers end every line, but editors and spreadsheets may not. Without its end, a line's last
 * cell is whole only if it shows that: "102" may be 1024, and "fill" may be fill_all. */
static bool may_be_cut(const struct csv_reader *reader)
{
    const size_t last = cell_count(reader) - 1;
    const struct slice cell = cell_at(reader, last);

    if (!reader->lacks_line_end || last > reader->last_read)
        return false;
    if (last < reader->last_read)
        return true;
    if (slice_ends(buf_slice(&reader->line), "\""))
        return false;
    return !slice_ends(cell, ")") || name_is_cut(cell);
}

static bool take_row(struct csv_reader *reader)
{
    struct csv_table *table = &reader->table;
    const size_t filled = filled_cell_count(reader);

    if (filled == 0)
        return true;
    if (filled > reader->heading_count)
        return trace_fail(reader->trace, "malformed",
                          "this row has %zu cells, but the header has only %zu", filled,
                          reader->heading_count);
    if (cell_count(reader) < reader->least_cells)
        return trace_fail(reader->trace, "malformed",
                          "this line has only %zu of the header's %zu cells: it is cut short, or "
                          "is no row of the table",
                          cell_count(reader), reader->heading_count);
    if (may_be_cut(reader))
        return trace_fail(reader->trace, "malformed",
                          "the file ends at '%.*s' without a line end, and may be cut short; if "
                          "this row is whole, end the line",
                          SLICE_ARGS(cell_at(reader, cell_count(reader) - 1)));
    for (size_t column = 0; column < table->layout->column_count; column++)
        if (csv_has(table, column))
            table->columns[column].text = cell_at(reader, table->columns[column].position);
    table->layout->read_row(table);
    return !reader->trace->has_failed;
}

static void on_cell(void *text, size_t length, void *user)
{
    struct csv_reader *reader = user;

    lbi_buf_append(&reader->cell_text, text, length);
    lbi_buf_append(&reader->cell_ends, &reader->cell_text.length, sizeof(size_t));
}

static void on_row_end(int terminator, void *user)
{
    struct csv_reader *reader = user;

    (void)terminator;
    reader->is_row_open = false;
}

static bool parse(struct csv_reader *reader, struct slice text)
{
    const size_t parsed =
        csv_parse(&reader->parser, text.data, text.length, on_cell, on_row_end, reader);

    if (parsed == text.length)
        return true;
    if (csv_error(&reader->parser) != CSV_EPARSE)
        out_of_memory();
    if (reader->trace->place.line < reader->line_number)
        return trace_fail(reader->trace, "syntax", "a quote in this row is not closed");
    reader->trace->place.column = parsed + 1;
    return trace_fail(reader->trace, "syntax", "a quote stands in the middle of a cell");
}

static bool parse_line(struct csv_reader *reader, struct slice line)
{
    if (!reader->is_row_open) {
        reader->is_row_open = true;
        reader->row_bytes = 0;
        reader->cell_text.length = 0;
        reader->cell_ends.length = 0;
    }
    if (reader->row_bytes + line.length > LIMIT_HEADER)
        return trace_fail(reader->trace, "limit", "a row is longer than the limit of 4 MiB");
    reader->row_bytes += line.length + strlen("\n");
    if (!parse(reader, line) || !parse(reader, slice_of("\n")))
        return false;
    if (reader->is_row_open)
        return true;
    return reader->heading_count == 0 ? take_header(reader) : take_row(reader);
}

static bool end_table(struct csv_reader *reader)
{
    csv_add_gathered(&reader->table);
    trace_end_table(reader->trace);
    csv_table_free(&reader->table);
    reader->table = csv_table_new(reader->trace, NULL);
    return !reader->trace->has_failed;
}

static bool start_table(struct csv_reader *reader, struct header header, struct slice line)
{
    if (!end_table(reader))
        return false;
    reader->table.layout = header.layout;
    reader->trace->profiler = header.layout->profiler;
    reader->heading_count = 0;
    reader->saw_table = true;
    reader->delimiter = header.delimiter;
    reader->expected = ONLY_ROWS;
    csv_set_delim(&reader->parser, header.delimiter);
    return parse_line(reader, line);
}

static bool pass_over(struct csv_reader *reader, struct slice line)
{
    reader->bytes_passed_over += line.length + 1;
    if (reader->bytes_passed_over > LIMIT_DOCUMENT)
        return trace_reject(reader->trace, "limit",
                            "no table of launches starts within the limit of 256 MiB");
    if (lbi_text_contains(line, "\"traceEvents\""))
        return trace_reject(reader->trace, "wrong-format",
                            "this line is from a PyTorch trace, but the file is read as CSV; give "
                            "each trace as a file of its own, with nothing before it");
    return true;
}

static bool skip_outside_table(struct csv_reader *reader, struct slice line)
{
    struct buf *skipped = &reader->skipped;

    if (skipped->length > (size_t)2 * SKIPPED_BYTES_KEPT) {
        const struct slice all = buf_slice(skipped);
        const size_t start = slice_find(all, all.length - SKIPPED_BYTES_KEPT, '\n') + 1;
        reader->first_skipped += lbi_text_count_lines(slice_range(all, 0, start));
        skipped->length -= start;
        memmove(skipped->data, skipped->data + start, skipped->length);
    }
    if (skipped->length == 0)
        reader->first_skipped = reader->line_number;
    lbi_buf_append(skipped, line.data, smaller(line.length, SKIPPED_BYTES_KEPT / 2));
    lbi_buf_append_text(skipped, "\n");
    return pass_over(reader, line);
}

/* What follows may be a table of something else. */
static bool announces_nsys_report(struct slice message)
{
    return slice_starts(message, "Processing [") || slice_starts(message, "Generating SQLite") ||
           slice_starts(message, "NOTICE: Existing");
}

static bool resembles_row(const struct csv_reader *reader, struct slice line)
{
    size_t delimiters = 0;

    for (size_t at = 0; at < line.length; at++)
        if (line.data[at] == reader->delimiter)
            delimiters++;
    return delimiters >= reader->heading_count / 2;
}

static bool take_line_in_table(struct csv_reader *reader, struct slice line)
{
    /* A spreadsheet may have put it in quotes. */
    const struct slice message = slice_starts(line, "\"") ? slice_from(line, 1) : line;

    if (announces_nsys_report(message)) {
        reader->expected = OTHER_REPORT;
        return true;
    }
    if (slice_starts(message, "==PROF== Connected"))
        reader->expected = PROGRAM_OUTPUT;
    if (lbi_text_trim(line).length == 0 || slice_starts(message, "=="))
        return true;
    if (reader->table.layout->has_remarks && reader->expected == ONLY_ROWS &&
        csv_is_text(&reader->table, line, reader->delimiter))
        reader->expected = REMARK;
    if (reader->expected == ONLY_ROWS)
        return parse_line(reader, line);

    if (csv_is_launch(&reader->table, line, reader->delimiter)) {
        if (reader->expected != PROGRAM_OUTPUT)
            reader->expected = ONLY_ROWS;
        return parse_line(reader, line);
    }
    if (reader->expected == OTHER_REPORT)
        return end_table(reader) && skip_outside_table(reader, line);
    if (reader->expected == PROGRAM_OUTPUT && resembles_row(reader, line))
        return parse_line(reader, line);
    return pass_over(reader, line);
}

static bool take_line(struct csv_reader *reader)
{
    /* Files that were joined have a byte order mark each. */
    const struct slice line = lbi_text_without_mark(buf_slice(&reader->line));

    if (reader->is_row_open)
        return parse_line(reader, line);
    reader->trace->place = at_line(reader->trace->place, reader->line_number, 1);

    const struct header header = csv_header_in(reader->trace, line);
    if (header.kind == HEADER)
        return start_table(reader, header, line);
    if (reader->table.layout)
        return take_line_in_table(reader, line);
    if (header.kind == NAMES_WITHOUT_SIZES)
        reader->saw_names_without_sizes = true;
    return skip_outside_table(reader, line);
}

static size_t find_line_end(struct slice text)
{
    size_t at = 0;

    while (at < text.length && text.data[at] != '\n' && text.data[at] != '\r')
        at++;
    return at;
}

/* A line ends with LF, CR or both. */
static bool take_chunk(struct csv_reader *reader, struct slice rest)
{
    while (rest.length > 0) {
        const size_t end = find_line_end(rest);
        lbi_buf_append(&reader->line, rest.data, end);
        if (reader->line.length > LIMIT_HEADER) {
            reader->trace->place = at_line(reader->trace->place, reader->line_number, 1);
            return trace_reject(reader->trace, "limit", "a line is longer than the limit of 4 MiB");
        }
        if (end == rest.length)
            return true;
        const bool ends_pair =
            reader->last_line_end == '\r' && reader->line.length == 0 && rest.data[end] == '\n';
        reader->last_line_end = rest.data[end];
        rest = slice_from(rest, end + 1);
        if (ends_pair)
            continue;
        if (!take_line(reader))
            return false;
        reader->line.length = 0;
        reader->line_number++;
    }
    return true;
}

static bool fail_for_no_table(struct csv_reader *reader)
{
    struct trace *trace = reader->trace;
    struct lb_diag notes[CSV_LAYOUT_COUNT];

    trace->place = (struct lb_location){.file = trace->place.file};
    for (size_t i = CSV_LAYOUT_COUNT; i-- > 0; trace->notes = &notes[i])
        notes[i] = (struct lb_diag){.severity = LB_NOTE,
                                    .message = csv_layouts[i]->origin,
                                    .location = &trace->place,
                                    .next_note = trace->notes};
    trace_reject(trace, "wrong-format", "%s",
                 reader->saw_names_without_sizes
                     ? "this table has names, but lacks a column that launches are read from, "
                       "such as the block size"
                     : "this is no trace: no line is the header of a profiler's CSV");
    trace->notes = NULL;
    return false;
}

static bool read_all(struct csv_reader *reader)
{
    struct trace *trace = reader->trace;

    while (trace->chunk.length > 0)
        if (!take_chunk(reader, trace->chunk) || !trace_read_chunk(trace))
            return false;
    reader->lacks_line_end = reader->line.length > 0;
    if (!take_line(reader))
        return false;
    if (reader->is_row_open)
        return trace_fail(trace, "syntax", "the file ends inside a quote that this row opens");
    if (!reader->saw_table)
        return fail_for_no_table(reader);
    return end_table(reader);
}

bool csv_read(struct trace *trace)
{
    struct csv_reader reader = {.trace = trace,
                                .line = new_buf(),
                                .line_number = 1,
                                .skipped = new_buf(),
                                .table = csv_table_new(trace, NULL),
                                .cell_text = new_buf(),
                                .cell_ends = new_buf()};

    csv_init(&reader.parser, CSV_STRICT);
    /* libcsv grows a cell's buffer by this much at a time. */
    csv_set_blk_size(&reader.parser, LIMIT_NAME);
    const bool ok = read_all(&reader);
    csv_free(&reader.parser);
    csv_table_free(&reader.table);
    lbi_buf_free(&reader.line);
    lbi_buf_free(&reader.skipped);
    lbi_buf_free(&reader.cell_text);
    lbi_buf_free(&reader.cell_ends);
    return ok;
}
