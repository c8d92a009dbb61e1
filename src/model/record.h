/* A kernel's bounds and figures as one value, and the table that describes the figures. */
#ifndef LB_MODEL_RECORD_H
#define LB_MODEL_RECORD_H

#include <stdbool.h>

#include "launchbounds.h"

enum { FIELD_COUNT = LB_FIELD_NOTED_SCALAR_SPILLS + 1 };

/* Copies a caller's record. False if it is too short, or lacks one of its texts. */
bool lbi_record_read(struct lb_record *ours, const struct lb_record *theirs);

#endif
