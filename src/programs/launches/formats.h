/* Tells a trace's format by its content, and reads it. */
#ifndef LB_PROGRAMS_LAUNCHES_FORMATS_H
#define LB_PROGRAMS_LAUNCHES_FORMATS_H

#include "programs/cli/report.h"
#include "programs/launches/tally.h"

/* Adds the launches in the file to the tally. `number` counts the traces, from 1. */
bool formats_read(struct tally *tally, struct reporter *reporter, const char *path, size_t number);

#endif
