/* Bounds as the editors write them, in tables, messages and JSON. */
#ifndef LB_PROGRAMS_RECORDS_BOUND_TEXT_H
#define LB_PROGRAMS_RECORDS_BOUND_TEXT_H

#include "launchbounds.h"

struct value_text {
    char text[36];
};

struct bounds_text {
    char text[512];
};

/* How many numbers a value has: those of its key, less a range's maximum if it has none. */
unsigned value_length(enum lb_key key, const uint32_t value[3]);
/* "256", "16,8,1" or "2,4". */
struct value_text value_text(enum lb_key key, const uint32_t value[3]);
/* "max_threads=256 min_blocks=2", or "-". */
struct bounds_text bounds_text(const struct lb_bound bounds[LB_KEY_ROOM]);

#endif
