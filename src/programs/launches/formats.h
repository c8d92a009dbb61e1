/* Tells a trace's format by its content, reads it, and says what it lacks. */
#ifndef LB_PROGRAMS_LAUNCHES_FORMATS_H
#define LB_PROGRAMS_LAUNCHES_FORMATS_H

#include "programs/cli/report.h"
#include "programs/launches/tally.h"

/* Adds the launches in the file to the tally. `number` counts the traces, from 1. */
bool formats_read(struct tally *tally, struct reporter *reporter, const char *path, size_t number);
/* Whether it is only an identifier, perhaps with ".kd": a C kernel's symbol, or a name cut down. */
bool name_is_plain(const char *name);

#endif
