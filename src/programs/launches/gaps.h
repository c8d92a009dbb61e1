/* Warns of what a trace lacks: launches, their sizes and times, or whole names. */
#ifndef LB_PROGRAMS_LAUNCHES_GAPS_H
#define LB_PROGRAMS_LAUNCHES_GAPS_H

#include "programs/launches/trace.h"

/* Marks the names that may not be whole. Joined files may have been exported in different ways, so
 * each table is judged alone. A trace that is not CSV is one table. */
void gaps_end_table(struct trace *trace);
/* For a trace that has been read to its end. */
void gaps_report(struct trace *trace);

#endif
