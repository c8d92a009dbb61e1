#include "programs/cli/columns.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "programs/cli/new_string.h"

/* A longer cell, such as a template's name, pushes only its own row out of line. */
enum { WIDEST_COLUMN = 72, GAP = 2 };

/* Stops counting once the text is too wide to be aligned. */
static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; text && *text && width <= WIDEST_COLUMN; text++)
        if (!is_utf8_tail((uint8_t)*text))
            width++;
    return width;
}

void columns_add(struct columns *columns, const char *text)
{
    const bool starts_row = columns->held % columns->count == 0;

    if (starts_row && columns->held + columns->count > HELD_CELLS)
        columns_flush(columns);

    char *cell = escaped_copy(text);
    const size_t width = width_of(cell);
    size_t *widest = &columns->widths[columns->held % columns->count];
    if (!cell)
        columns->reporter->lost_output = true;
    if (width > *widest && width <= WIDEST_COLUMN)
        *widest = width;
    columns->cell_widths[columns->held] = (uint8_t)width;
    columns->cells[columns->held++] = cell;
}

void columns_add_number(struct columns *columns, uint64_t number)
{
    char text[24];
    (void)snprintf(text, sizeof text, "%" PRIu64, number);
    columns_add(columns, text);
}

void columns_flush(struct columns *columns)
{
    char blanks[MOST_COLUMNS * (WIDEST_COLUMN + GAP)];
    size_t padding = 0;

    memset(blanks, ' ', sizeof blanks);
    if (columns->held > 0)
        report_progress_clear(columns->reporter);
    for (size_t i = 0; i < columns->held; i++) {
        const size_t column = i % columns->count;
        const char *cell = columns->cells[i] ? columns->cells[i] : "";
        const size_t width = columns->cell_widths[i];
        if (column == 0)
            padding = 0;
        /* Padding waits for text, so that no line ends in blanks. */
        if (width > 0) {
            (void)fwrite(blanks, 1, padding, stdout);
            padding = 0;
            (void)fputs(cell, stdout);
        }
        if (width < columns->widths[column])
            padding += columns->widths[column] - width;
        padding += GAP;
        if (column + 1 == columns->count)
            (void)putchar('\n');
        free(columns->cells[i]);
    }
    columns->held = 0;
}
