/* The fields of a `kernel` record, as a baseline needs them. Others are passed over, since a later
 * release may add some. */
#ifndef LB_PROGRAMS_EDIT_BASELINE_FIELDS_H
#define LB_PROGRAMS_EDIT_BASELINE_FIELDS_H

#include "base/arena.h"
#include "programs/cli/json.h"
#include "programs/edit/snapshot.h"

enum record_part { PART_ORIGIN, PART_NAMES, PART_MEASURES, PART_COUNT };

/* Fills that part of `kernel`. Returns NULL, or what is wrong, to follow "this record". */
const char *fields_read(const json_t *record, enum record_part part, struct arena *strings,
                        struct snapshot *kernel);
/* Whether `object` has no field that is read for another part. */
bool fields_are_of_part(const json_t *object, enum record_part part);

#endif
