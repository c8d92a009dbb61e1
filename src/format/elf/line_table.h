/* The rows of a DWARF line table, read with libdw. */
#ifndef LB_FORMAT_ELF_LINE_TABLE_H
#define LB_FORMAT_ELF_LINE_TABLE_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/table.h"

struct line_row {
    uint64_t address;
    const char *file; /* equal names are the same pointer */
    uint32_t line;    /* 0 for code that belongs to no line */
    bool is_end;      /* it only marks the end of the row before it */
    size_t order;     /* among the rows, as they were read */
};

struct line_table {
    struct buf rows; /* struct line_row, by address */
    struct arena names;
    struct table name_numbers;
    bool lacks_libdw; /* in this build or on this machine; there are then no rows */
};

/* `bytes` are those of a 64-bit little-endian .debug_line, relocated, and `at` is where they start.
 * Free `table` whether or not this succeeds. */
bool lbi_line_table_read(struct line_table *table, struct lb_ctx *ctx, struct slice bytes,
                         struct lb_location at);
/* The row that covers `address`, or NULL. In inlined code, it is that of the innermost function. */
const struct line_row *lbi_line_table_find(const struct line_table *table, uint64_t address);
void lbi_line_table_free(struct line_table *table);

#endif
