/* Prints rows in aligned columns. It holds a bounded number, so a listing of any length streams. */
#ifndef LB_PROGRAMS_CLI_COLUMNS_H
#define LB_PROGRAMS_CLI_COLUMNS_H

#include "programs/cli/report.h"

enum { MOST_COLUMNS = 12, HELD_CELLS = 4096 };

struct columns {
    struct reporter *reporter;
    size_t count;
    size_t widths[MOST_COLUMNS];
    size_t held;
    char *cells[HELD_CELLS];
    uint8_t cell_widths[HELD_CELLS];
};

/* Adds the next cell, escaped. A row ends after `count` of them. */
void columns_add(struct columns *columns, const char *text);
void columns_add_number(struct columns *columns, uint64_t number);
void columns_flush(struct columns *columns);

#endif
