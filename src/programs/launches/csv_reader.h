/* Finds the tables of launches in a text file, and gives their rows to a profiler's layout. */
#ifndef LB_PROGRAMS_LAUNCHES_CSV_READER_H
#define LB_PROGRAMS_LAUNCHES_CSV_READER_H

#include "programs/launches/csv_table.h"

/* `layouts` ends with NULL. */
bool csv_read(struct trace *trace, const struct csv_layout *const *layouts);

#endif
