/* Prints rows in aligned columns. It holds a bounded number, so a listing of any length streams. */
#ifndef LB_PROGRAMS_CLI_COLUMNS_H
#define LB_PROGRAMS_CLI_COLUMNS_H

#include "base/buf.h"
#include "programs/cli/report.h"

enum { MOST_COLUMNS = 16, HELD_CELLS = 4096 };

struct cell {
    size_t length;      /* of its text, which is escaped */
    size_t width;       /* in characters */
    const char *colour; /* an escape sequence, or NULL */
    bool wraps;         /* it may fill a second line */
};

struct columns {
    struct reporter *reporter;
    size_t count;
    size_t widths[MOST_COLUMNS]; /* they only grow, so they may be given a start */
    bool right_aligned[MOST_COLUMNS];
    /* Unless 0, each row is fitted to this many characters: its last cell loses its middle. */
    size_t window;
    bool is_tight; /* one blank between columns, not two */
    bool may_wrap; /* a last cell gets a second line if it would read as one near it does */

    size_t held, column; /* the second is the next cell's */
    struct cell cells[HELD_CELLS];
    struct buf texts; /* of the cells, end to end */
};

/* The width of the terminal on standard output, or 0 if that is no terminal. */
size_t columns_terminal_width(void);
/* Whether the window is one in which a table of figures has to save room. */
bool columns_are_narrow(const struct columns *columns);
/* The blanks between two columns. */
size_t columns_gap(const struct columns *columns);
/* Adds the next cell, escaped. A row ends after `count` of them. */
void columns_add(struct columns *columns, const char *text);
/* The same, but it loses its middle if it is wider than `room`. */
void columns_add_within(struct columns *columns, const char *text, size_t room);
void columns_add_number(struct columns *columns, uint64_t number);
void columns_add_percent(struct columns *columns, uint64_t percent);
/* Colours the cell that was last added, if the output is a terminal that takes colour. */
enum colour { RED, MAGENTA, GREEN };
void columns_colour(struct columns *columns, enum colour colour);
void columns_flush(struct columns *columns);
/* Prints a line of its own between rows, escaped, and fitted to the window. */
void columns_print_line(struct columns *columns, const char *text);

#endif
