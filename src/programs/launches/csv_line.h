/* Tells what one line of a CSV file is, before libcsv gets it. Any text may be asked about. */
#ifndef LB_PROGRAMS_LAUNCHES_CSV_LINE_H
#define LB_PROGRAMS_LAUNCHES_CSV_LINE_H

#include "programs/launches/csv_table.h"

enum header_kind { NO_HEADER, NAMES_WITHOUT_SIZES, HEADER };

struct header {
    enum header_kind kind;
    const struct csv_layout *layout;
    uint8_t delimiter;
};

/* `layouts` ends with NULL. */
struct header csv_header_in(struct trace *trace, struct slice line,
                            const struct csv_layout *const *layouts);
/* Whether a line of the trace's current chunk is a header. */
bool csv_holds_header(struct trace *trace, const struct csv_layout *const *layouts);

/* "256", "1,024" or "(16, 8, 1)" */
bool csv_is_numeric(struct slice cell);
/* Whether the line has a name and numbers where a launch in this table has them. */
bool csv_is_launch(const struct csv_table *table, struct slice line, uint8_t delimiter);
/* Whether it has words where a launch has its numbers, and none of those numbers. */
bool csv_is_text(const struct csv_table *table, struct slice line, uint8_t delimiter);

#endif
