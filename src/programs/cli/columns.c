#include "programs/cli/columns.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/table.h"
#include "base/text.h"
#include "programs/cli/memory.h"

enum {
    /* A longer cell, such as a template's name, pushes only its own row out of line. */
    WIDEST_COLUMN = 72,
    USUAL_WINDOW = 80,
    WIDE_WINDOW = 110,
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

bool columns_are_narrow(const struct columns *columns)
{
    return columns->window > 0 && columns->window < WIDE_WINDOW;
}

size_t columns_gap(const struct columns *columns)
{
    return columns->is_tight ? 1 : 2;
}

/* Whether it is all printable ASCII. A library lists megabytes of names, so this takes a word at a
 * time: a byte is outside ' ' to '~' if it, it plus 1, or it minus ' ' has its top bit set. */
static bool is_plain(struct slice text)
{
    const uint64_t ones = 0x0101010101010101U;
    uint64_t tops = 0;
    size_t at = 0;

    for (uint64_t word; at + sizeof word <= text.length; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        tops |= word | (word + ones) | (word - ' ' * ones);
    }
    for (; at < text.length; at++)
        if (text.data[at] < ' ' || text.data[at] > '~')
            return false;
    return (tops & 0x80 * ones) == 0;
}

/* Returns its width. */
static size_t append_escaped(struct buf *out, const char *text)
{
    const struct slice raw = slice_of(text);
    size_t width = 0;

    if (is_plain(raw)) {
        lbi_buf_append_slice(out, raw);
        return raw.length;
    }
    char *escaped = escaped_copy(text);
    for (const char *at = escaped; *at; at++)
        if (!is_utf8_tail((uint8_t)*at))
            width++;
    lbi_buf_append_text(out, escaped);
    free(escaped);
    return width;
}

static size_t skip_characters(struct slice text, size_t count)
{
    size_t at = 0;

    for (; count > 0; count--)
        for (at++; is_utf8_tail(slice_at(text, at));)
            at++;
    return at;
}

/* Makes the text from `start` on, which has `width` characters, fit `room`. A C++ name starts with
 * what the kernel is, and ends with what tells its instantiations apart, so the middle goes. */
static void shorten(struct buf *buf, size_t start, size_t width, size_t room)
{
    if (width <= room)
        return;
    const struct slice text = slice_from(buf_slice(buf), start);
    const size_t kept = room - strlen(ellipsis);
    const size_t cut = start + skip_characters(text, kept - kept / 3);
    const struct slice tail = slice_from(text, skip_characters(text, width - kept / 3));

    memcpy(buf->data + cut, ellipsis, strlen(ellipsis));
    memmove(buf->data + cut + strlen(ellipsis), tail.data, tail.length);
    buf->length = cut + strlen(ellipsis) + tail.length;
}

static size_t room_after(const struct columns *columns, size_t used)
{
    if (columns->window == 0)
        return SIZE_MAX;
    return columns->window > used + SHORTEST_NAME ? columns->window - used : SHORTEST_NAME;
}

static void append_padded(struct buf *line, size_t padding, const uint8_t *text, size_t length)
{
    if (line->capacity - line->length <= padding + length)
        lbi_buf_reserve(line, padding + length);
    memset(line->data + line->length, ' ', padding);
    memcpy(line->data + line->length + padding, text, length);
    line->length += padding + length;
}

/* Returns where the next row's text starts. */
static const uint8_t *format_row(const struct columns *columns, const struct cell *cells,
                                 const uint8_t *text, struct buf *line)
{
    const size_t gap = columns_gap(columns);
    size_t printed = 0;
    size_t padding = 0; /* it waits for text, so that no line ends in blanks */

    for (size_t column = 0; column < columns->count; text += cells[column++].length) {
        const struct cell *cell = &cells[column];
        const size_t spare = larger(columns->widths[column], cell->width) - cell->width;
        if (columns->right_aligned[column])
            padding += spare;
        if (cell->width > 0) {
            printed += padding;
            if (cell->colour)
                append_padded(line, padding, (const uint8_t *)cell->colour, strlen(cell->colour));
            append_padded(line, cell->colour ? 0 : padding, text, cell->length);
            if (column + 1 == columns->count)
                shorten(line, line->length - cell->length, cell->width,
                        room_after(columns, printed) + (cell->wraps ? columns->window : 0));
            if (cell->colour)
                lbi_buf_append_text(line, "\033[0m");
            printed += cell->width;
            padding = 0;
        }
        padding += columns->right_aligned[column] ? gap : spare + gap;
    }
    return text;
}

static void print_line(const struct columns *columns, struct buf *line)
{
    report_progress_clear(columns->reporter);
    lbi_buf_append(line, "\n", 1);
    (void)fwrite(line->data, 1, line->length, stdout);
    line->length = 0;
}

/* A hash of what would be left of a row's last cell. */
static uint64_t hash_shortened(const struct columns *columns, struct slice text, size_t width)
{
    struct buf copy = new_buf();
    size_t used = 0;

    for (size_t column = 0; column + 1 < columns->count; column++)
        used += columns->widths[column] + columns_gap(columns);
    lbi_buf_append_slice(&copy, text);
    shorten(&copy, 0, width, room_after(columns, used));
    const uint64_t hash = lbi_table_hash(buf_slice(&copy));
    lbi_buf_free(&copy);
    return hash;
}

/* Instances of a template often differ only in the middle. */
static void wrap_names_that_read_alike(struct columns *columns)
{
    const size_t rows = columns->held / columns->count;
    struct name {
        struct cell *cell;
        uint64_t whole, shortened;
    } *names = allocate(rows, sizeof *names);
    const uint8_t *end = buf_slice(&columns->texts).data;

    for (size_t row = 0; row < rows; row++) {
        struct cell *cells = &columns->cells[row * columns->count];
        for (size_t column = 0; column < columns->count; column++)
            end += cells[column].length;
        struct cell *last = &cells[columns->count - 1];
        const struct slice text = slice_make(end - last->length, last->length);
        names[row] =
            (struct name){last, lbi_table_hash(text), hash_shortened(columns, text, last->width)};
        for (size_t i = 0; i < row; i++)
            if (names[i].shortened == names[row].shortened && names[i].whole != names[row].whole)
                names[i].cell->wraps = last->wraps = true;
    }
    free(names);
}

static void print_held(struct columns *columns)
{
    const uint8_t *text = buf_slice(&columns->texts).data;
    struct buf line = new_buf();

    if (columns->may_wrap && columns->window > 0 && columns->held > 0)
        wrap_names_that_read_alike(columns);
    for (size_t row = 0; row < columns->held; row += columns->count) {
        text = format_row(columns, &columns->cells[row], text, &line);
        print_line(columns, &line);
    }
    lbi_buf_free(&line);
    columns->held = 0;
    columns->texts.length = 0;
}

void columns_flush(struct columns *columns)
{
    print_held(columns);
    lbi_buf_free(&columns->texts);
}

/* Returns where its text starts. */
static size_t start_cell(struct columns *columns)
{
    if (columns->column == 0 && columns->held + columns->count > HELD_CELLS)
        print_held(columns);
    if (!columns->texts.data)
        columns->texts = new_buf();
    return columns->texts.length;
}

static void end_cell(struct columns *columns, size_t start, size_t width)
{
    size_t *widest = &columns->widths[columns->column];

    if (width > *widest && width <= WIDEST_COLUMN)
        *widest = width;
    columns->cells[columns->held++] =
        (struct cell){.length = columns->texts.length - start, .width = width};
    columns->column = columns->column + 1 < columns->count ? columns->column + 1 : 0;
}

void columns_add_within(struct columns *columns, const char *text, size_t room)
{
    const size_t start = start_cell(columns);
    const size_t width = append_escaped(&columns->texts, text);

    shorten(&columns->texts, start, width, room);
    end_cell(columns, start, (size_t)smaller(width, room));
}

void columns_add(struct columns *columns, const char *text)
{
    columns_add_within(columns, text, SIZE_MAX);
}

/* A table of resources has too many numbers for snprintf. `unit` is one character, or 0. */
static void add_digits(struct columns *columns, uint64_t number, char unit)
{
    const size_t start = start_cell(columns);
    char text[sizeof "18446744073709551615%"];
    size_t first = sizeof text;

    if (unit)
        text[--first] = unit;
    do
        text[--first] = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    lbi_buf_append(&columns->texts, text + first, sizeof text - first);
    end_cell(columns, start, sizeof text - first);
}

void columns_add_number(struct columns *columns, uint64_t number)
{
    add_digits(columns, number, 0);
}

void columns_add_percent(struct columns *columns, uint64_t percent)
{
    add_digits(columns, percent, '%');
}

void columns_colour(struct columns *columns, enum colour colour)
{
    static const char *const codes[] = {
        [RED] = "\033[1;31m", [MAGENTA] = "\033[1;35m", [GREEN] = "\033[1;32m"};

    if (columns->window > 0 && columns->reporter->colour)
        columns->cells[columns->held - 1].colour = codes[colour];
}

void columns_print_line(struct columns *columns, const char *text)
{
    struct buf line = new_buf();

    columns_flush(columns);
    const size_t width = append_escaped(&line, text);
    shorten(&line, 0, width, room_after(columns, 0));
    print_line(columns, &line);
    lbi_buf_free(&line);
}
