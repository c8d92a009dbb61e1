/* The `kernel` record of a JSON listing, written and read back. */
#ifndef LB_PROGRAMS_RECORDS_KERNEL_JSON_H
#define LB_PROGRAMS_RECORDS_KERNEL_JSON_H

#include "base/arena.h"
#include "programs/cli/json.h"

json_t *kernel_json_bound(enum lb_key key, const uint32_t value[3]);
json_t *kernel_json_new(const struct lb_record *kernel, const char *name, bool with_resources);

struct saved_kernel {
    struct lb_record record; /* with no `location`, since these move */
    struct lb_location location;
};

/* See saved.c for why a record is read in parts. */
enum record_part { PART_ORIGIN, PART_NAMES, PART_BOUNDS, PART_FIGURES, PART_BASIS, PART_COUNT };

/* Fills that part of `kernel`, which starts as lb_record_clear leaves it. Other fields are passed
 * over, since a later release may add some. Returns NULL, or what is wrong, to follow "this
 * record". */
const char *kernel_json_read(const json_t *record, enum record_part part, struct arena *texts,
                             struct saved_kernel *kernel);
/* The same, from a record in which that part has been read. */
void kernel_json_copy(const struct saved_kernel *from, enum record_part part,
                      struct saved_kernel *to);
/* After all the parts. */
void kernel_json_finish(struct saved_kernel *saved);
/* Whether `object` has no field that is read for another part. */
bool kernel_json_is_of_part(const json_t *object, enum record_part part);

#endif
