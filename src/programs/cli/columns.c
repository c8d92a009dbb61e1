#include "programs/cli/columns.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A longer cell, such as a template's name, pushes only its own row out of line. */
enum { WIDEST_COLUMN = 72 };

/* Stops counting once the text is too wide to be aligned. */
static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; text && *text && width <= WIDEST_COLUMN; text++)
        width += ((unsigned char)*text & 0xC0) != 0x80;
    return width;
}

void columns_add(struct columns *columns, const char *text)
{
    if (columns->held % columns->count == 0 && columns->held + columns->count > HELD_CELLS)
        columns_flush(columns);

    char *cell = escaped_copy(text);
    const size_t width = width_of(cell);
    size_t *widest = &columns->widths[columns->held % columns->count];
    columns->reporter->lost_output |= !cell;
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
    char blanks[MOST_COLUMNS * (WIDEST_COLUMN + 2)];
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
        padding += 2 + (width < columns->widths[column] ? columns->widths[column] - width : 0);
        if (column + 1 == columns->count)
            (void)putchar('\n');
        free(columns->cells[i]);
    }
    columns->held = 0;
}
