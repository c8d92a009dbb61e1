/* Tells what one line of a CSV file is, before libcsv gets it. Any text may be asked about. */
#include "base/text.h"
#include "programs/launches/csv_table.h"

static struct slice without_quotes(struct slice cell)
{
    cell = lbi_text_trim(cell);
    if (cell.length >= 2 && slice_starts(cell, "\"") && slice_ends(cell, "\""))
        return lbi_text_trim(slice_range(cell, 1, cell.length - 1));
    return cell;
}

/* No heading that we look for holds a delimiter or a quote, so a plain split finds them all. */
static enum header_kind classify(struct trace *trace, struct slice line,
                                 const struct csv_layout *layout, uint8_t delimiter)
{
    struct csv_table table = csv_table_new(trace, layout);
    struct slice heading;
    size_t count = 0;

    while (lbi_text_next_item(&line, delimiter, &heading))
        csv_add_heading(&table, without_quotes(heading), count++);
    if (count < 2 || !csv_has(&table, NAME_COLUMN))
        return NO_HEADER;
    return layout->is_header(&table) ? HEADER : NAMES_WITHOUT_SIZES;
}

/* Every header has a column with "name" in it, and few rows do. */
static bool may_be_header(struct slice line)
{
    return lbi_text_contains(line, "ame") || lbi_text_contains(line, "AME");
}

struct header csv_header_in(struct trace *trace, struct slice line)
{
    struct header header = {NO_HEADER, NULL, 0};

    if (!may_be_header(line))
        return header;
    for (const char *delimiter = ",;\t"; *delimiter; delimiter++) {
        for (size_t i = 0; i < CSV_LAYOUT_COUNT; i++) {
            const enum header_kind kind =
                classify(trace, line, csv_layouts[i], (uint8_t)*delimiter);
            if (kind == HEADER)
                return (struct header){HEADER, csv_layouts[i], (uint8_t)*delimiter};
            if (kind == NAMES_WITHOUT_SIZES)
                header.kind = kind;
        }
    }
    return header;
}

bool csv_holds_header(struct trace *trace)
{
    struct slice rest = lbi_text_without_mark(trace->chunk);
    struct slice line;

    while (lbi_text_next_item(&rest, '\n', &line))
        if (csv_header_in(trace, line).kind == HEADER)
            return true;
    return false;
}

bool csv_is_numeric(struct slice cell)
{
    bool has_digit = false;

    for (size_t at = 0; at < cell.length; at++) {
        if (is_letter(cell.data[at]) || cell.data[at] == '-')
            return false;
        has_digit = has_digit || is_digit(cell.data[at]);
    }
    return has_digit;
}

/* Empty if the line has no such cell. */
static struct slice cell_in(struct slice line, uint8_t delimiter, size_t position)
{
    bool is_quoted = false;
    size_t start = 0;

    for (size_t at = 0; at <= line.length; at++) {
        if (slice_at(line, at) == '"')
            is_quoted = !is_quoted;
        if (at < line.length && (is_quoted || line.data[at] != delimiter))
            continue;
        if (position == 0)
            return without_quotes(slice_range(line, start, at));
        position--;
        start = at + 1;
    }
    return slice_of("");
}

bool csv_is_launch(const struct csv_table *table, struct slice line, uint8_t delimiter)
{
    for (size_t column = 0; column < table->layout->column_count; column++)
        if (table->layout->columns[column].marks_row && csv_has(table, column) &&
            !csv_is_numeric(cell_in(line, delimiter, table->columns[column].position)))
            return false;
    return cell_in(line, delimiter, table->columns[NAME_COLUMN].position).length > 0;
}

bool csv_is_text(const struct csv_table *table, struct slice line, uint8_t delimiter)
{
    bool has_words = false;

    for (size_t column = 0; column < table->layout->column_count; column++) {
        if (!table->layout->columns[column].marks_row || !csv_has(table, column))
            continue;
        const struct slice cell = cell_in(line, delimiter, table->columns[column].position);
        if (csv_is_numeric(cell))
            return false;
        has_words = has_words || cell.length > 0;
    }
    return has_words;
}
