/* Warns of what a trace lacks: launches, their sizes and times, or whole names. */
#ifndef LB_PROGRAMS_LAUNCHES_GAPS_H
#define LB_PROGRAMS_LAUNCHES_GAPS_H

#include "programs/launches/trace.h"

/* For a trace that has been read to its end. Also marks the names that may have been shortened. */
void gaps_report(struct trace *trace);

#endif
