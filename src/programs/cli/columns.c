#include "programs/cli/columns.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "programs/cli/memory.h"

enum {
    /* A longer cell, such as a template's name, pushes only its own row out of line. */
    WIDEST_COLUMN = 72,
    GAP = 2,
    USUAL_WINDOW = 80,
    /* In a window too narrow even for this, a row wraps. */
    SHORTEST_NAME = 16
};

static const char ellipsis[] = "...";

size_t columns_terminal_width(void)
{
    struct winsize size = {0};

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col > 0 ? size.ws_col : USUAL_WINDOW;
}

/* Stops counting above `most`. */
static size_t width_of(const char *text, size_t most)
{
    size_t width = 0;
    for (; text && *text && width <= most; text++)
        if (!is_utf8_tail((uint8_t)*text))
            width++;
    return width;
}

static struct cell *start_cell(struct columns *columns)
{
    if (columns->held + columns->count > HELD_CELLS && columns->held % columns->count == 0)
        columns_flush(columns);
    struct cell *cell = &columns->cells[columns->held];
    cell->text = cell->brief;
    cell->colour = NULL;
    return cell;
}

static void end_cell(struct columns *columns, size_t width)
{
    size_t *widest = &columns->widths[columns->held % columns->count];

    if (width > *widest && width <= WIDEST_COLUMN)
        *widest = width;
    columns->cells[columns->held++].width = width;
}

void columns_add(struct columns *columns, const char *text)
{
    struct cell *cell = start_cell(columns);
    const bool may_be_brief = strlen(text) < sizeof cell->brief;

    if (!may_be_brief || lb_escape(text, cell->brief, sizeof cell->brief) >= sizeof cell->brief)
        cell->text = escaped_copy(text);
    if (!cell->text)
        columns->reporter->lost_output = true;
    end_cell(columns, width_of(cell->text, WIDEST_COLUMN));
}

/* Returns how many there are. A table of resources has too many numbers for snprintf. */
static size_t write_digits(char *out, uint64_t number)
{
    size_t digits = 1;

    for (uint64_t rest = number; rest >= 10; rest /= 10)
        digits++;
    for (size_t i = digits; i-- > 0; number /= 10)
        out[i] = (char)('0' + number % 10);
    return digits;
}

void columns_add_number(struct columns *columns, uint64_t number)
{
    struct cell *cell = start_cell(columns);
    const size_t digits = write_digits(cell->brief, number);

    cell->brief[digits] = '\0';
    end_cell(columns, digits);
}

void columns_add_percent(struct columns *columns, uint64_t percent)
{
    struct cell *cell = start_cell(columns);
    const size_t digits = write_digits(cell->brief, percent);

    memcpy(cell->brief + digits, "%", sizeof "%");
    end_cell(columns, digits + 1);
}

void columns_colour(struct columns *columns, enum lb_severity severity)
{
    if (columns->window > 0 && columns->reporter->colour)
        columns->cells[columns->held - 1].colour =
            severity == LB_ERROR ? "\033[1;31m" : "\033[1;35m";
}

static const char *skip_characters(const char *text, size_t count)
{
    for (; count > 0; count--) {
        text++;
        while (is_utf8_tail((uint8_t)*text))
            text++;
    }
    return text;
}

/* A C++ name starts with what the kernel is, and ends with what tells its instantiations apart. */
static void print_within(const char *text, size_t room)
{
    const size_t width = width_of(text, SIZE_MAX);

    if (width <= room) {
        (void)fputs(text, stdout);
        return;
    }
    const size_t kept = room - strlen(ellipsis);
    const size_t tail = kept / 3;
    (void)fwrite(text, 1, (size_t)(skip_characters(text, kept - tail) - text), stdout);
    (void)fputs(ellipsis, stdout);
    (void)fputs(skip_characters(text, width - tail), stdout);
}

static size_t room_after(const struct columns *columns, size_t used)
{
    return columns->window > used + SHORTEST_NAME ? columns->window - used : SHORTEST_NAME;
}

static void print_whole(const struct cell *cell)
{
    if (cell->text != cell->brief) {
        (void)fputs(cell->text, stdout);
        return;
    }
    for (const char *at = cell->brief; *at; at++)
        (void)putchar_unlocked(*at);
}

static void print_row(const struct columns *columns, const struct cell *cells)
{
    const size_t gap = columns->is_tight ? 1 : GAP;
    size_t printed = 0;
    size_t padding = 0; /* it waits for text, so that no line ends in blanks */

    for (size_t column = 0; column < columns->count; column++) {
        const struct cell *cell = &cells[column];
        const size_t spare = larger(columns->widths[column], cell->width) - cell->width;
        if (columns->right_aligned[column])
            padding += spare;
        if (cell->width > 0) {
            printed += padding;
            for (; padding > 0; padding--)
                (void)putchar_unlocked(' ');
            if (cell->colour)
                (void)fputs(cell->colour, stdout);
            if (columns->window > 0 && column + 1 == columns->count)
                print_within(cell->text, room_after(columns, printed));
            else
                print_whole(cell);
            if (cell->colour)
                (void)fputs("\033[0m", stdout);
            printed += cell->width;
        }
        padding += columns->right_aligned[column] ? gap : spare + gap;
    }
    (void)putchar('\n');
}

void columns_flush(struct columns *columns)
{
    if (columns->held > 0)
        report_progress_clear(columns->reporter);
    for (size_t row = 0; row < columns->held; row += columns->count)
        print_row(columns, &columns->cells[row]);
    for (size_t i = 0; i < columns->held; i++)
        if (columns->cells[i].text != columns->cells[i].brief)
            free(columns->cells[i].text);
    columns->held = 0;
}

void columns_print_line(struct columns *columns, const char *text)
{
    char *escaped = escaped_copy(text);

    columns_flush(columns);
    report_progress_clear(columns->reporter);
    if (escaped)
        print_within(escaped, columns->window > 0 ? room_after(columns, 0) : SIZE_MAX);
    else
        columns->reporter->lost_output = true;
    (void)putchar('\n');
    free(escaped);
}
