/* A table in a CSV file, as a profiler's layout sees it: the cells of one row, by column name. */
#ifndef LB_PROGRAMS_LAUNCHES_CSV_TABLE_H
#define LB_PROGRAMS_LAUNCHES_CSV_TABLE_H

#include "programs/launches/trace.h"

enum { MOST_CSV_COLUMNS = 20, MOST_SPELLINGS = 4, LONGEST_UNIT = 23 };
enum { NAME_COLUMN = 0 };

/* A column that a layout reads, as the profiler's versions name it. Case does not count. */
struct csv_column {
    const char *spellings[MOST_SPELLINGS];
    bool marks_row; /* each launch has digits here, which tell its row from other text */
};

struct csv_table;

/* Columns are known by their index in `columns`. NAME_COLUMN holds the kernel's name. */
struct csv_layout {
    const struct profiler *profiler;
    const char *origin; /* a note on how to get such a file */
    const struct csv_column *columns;
    size_t column_count;
    bool has_short_rows; /* a whole row may have fewer cells than the header */
    bool has_ranges;     /* a name may have an NVTX range before it */
    bool has_remarks;    /* remarks and other tables may stand between rows */
    bool (*is_header)(const struct csv_table *table);
    void (*read_row)(struct csv_table *table);
};

enum { CSV_LAYOUT_COUNT = 3 };

extern const struct csv_layout *const csv_layouts[CSV_LAYOUT_COUNT];

/* A value, and what a message calls it. The text is empty where the row or table has none. */
struct csv_cell {
    struct slice text, unit;
    const char *column;
};

struct csv_table {
    struct trace *trace;
    const struct csv_layout *layout;
    struct {
        const char *spelling; /* NULL if the table lacks the column */
        size_t position;
        char unit[LONGEST_UNIT + 1];
        struct slice text; /* in the current row */
    } columns[MOST_CSV_COLUMNS];

    /* Launches that take several rows, until the table ends. */
    struct buf gathered, key;
    struct table gathered_index;
    struct arena gathered_keys;
};

struct csv_table csv_table_new(struct trace *trace, const struct csv_layout *layout);
void csv_table_free(struct csv_table *table);
/* The layout's column of that name, or NO_INDEX. Parentheses at its end do not count. */
size_t csv_find_column(const struct csv_layout *layout, struct slice name);

/* Takes note of a heading such as "Duration (ns)". False if an earlier one names the same column.
 */
bool csv_add_heading(struct csv_table *table, struct slice heading, size_t position);
void csv_set_unit(struct csv_table *table, size_t column, struct slice unit);

bool csv_has(const struct csv_table *table, size_t column);
struct csv_cell csv_cell(const struct csv_table *table, size_t column);
/* Gives the launch the kernel of the current row. */
void csv_read_name(struct csv_table *table, struct traced_launch *launch);

/* The launch that this row adds to: rows belong together if they agree in the name and in all
 * `key_columns`, wherever a spreadsheet has sorted them. */
struct traced_launch *csv_gather(struct csv_table *table, const size_t *key_columns, size_t count);
void csv_add_gathered(struct csv_table *table);

/* Each of these reads a cell, and leaves its result as it is if the cell is empty. */
void csv_read_whole(struct trace *trace, struct csv_cell cell, uint64_t *value);
void csv_read_timestamp(struct trace *trace, struct csv_cell cell, uint64_t *ns);
void csv_read_duration(struct trace *trace, struct csv_cell cell, struct traced_launch *launch);
/* "(16, 8, 1)" or "  16    8    1" */
void csv_read_block(struct trace *trace, struct csv_cell cell, struct traced_launch *launch);
void csv_read_threads(struct trace *trace, struct csv_cell cell, struct traced_launch *launch);
/* The profiler prints at least `decimals` places, though a spreadsheet drops zeros at the end. */
void csv_read_dynamic_shared(struct trace *trace, struct csv_cell cell, int decimals,
                             struct traced_launch *launch);
/* From `x_column` and the two columns after it. An empty cell gives 0. */
void csv_read_sides(const struct csv_table *table, size_t x_column, uint64_t sides[3]);
/* Whether the table has `x_column` and the two columns after it. */
bool csv_has_sides(const struct csv_table *table, size_t x_column);

/* ---- csv_line.c: what one line is, before libcsv gets it ---- */

enum header_kind { NO_HEADER, NAMES_WITHOUT_SIZES, HEADER };

struct header {
    enum header_kind kind;
    const struct csv_layout *layout;
    uint8_t delimiter;
};

struct header csv_header_in(struct trace *trace, struct slice line);
/* Whether a line of the trace's current chunk is a header. */
bool csv_holds_header(struct trace *trace);

/* "256", "1,024" or "(16, 8, 1)" */
bool csv_is_numeric(struct slice cell);
/* Whether the line has a name and numbers where a launch in this table has them. */
bool csv_is_launch(const struct csv_table *table, struct slice line, uint8_t delimiter);
/* Whether it has words where a launch has its numbers, and none of those numbers. */
bool csv_is_text(const struct csv_table *table, struct slice line, uint8_t delimiter);

/* ---- csv_reader.c ---- */

/* Finds the tables of launches in a text file, and gives their rows to a profiler's layout. */
bool csv_read(struct trace *trace);

#endif
