/* A kernel's bounds and figures as one value, and the table that describes the figures. */
#ifndef LB_MODEL_RECORD_H
#define LB_MODEL_RECORD_H

#include "model/resources.h"

enum { FIELD_COUNT = LB_FIELD_UNFIT_LAUNCHES + 1 };

/* Copies a caller's record, and fills in its vendor. False if it is too short, or lacks a text. */
bool lbi_record_read(struct lb_record *ours, const struct lb_record *theirs);
/* Only the figures that decide whether a block fits, and its occupancy. */
struct resources lbi_record_resources(const struct lb_record *record);

#endif
