/* Bounds as the editors' tables and messages write them. */
#ifndef LB_PROGRAMS_EDIT_BOUND_TEXT_H
#define LB_PROGRAMS_EDIT_BOUND_TEXT_H

#include "launchbounds.h"

struct size_text {
    char text[36];
};

/* "256", or "16,8,1". */
struct size_text size_text(const uint32_t value[3]);
/* "max_threads=256 min_blocks=2", or "-". */
void bounds_text(const struct lb_kernel *kernel, enum lb_stage stage, char *out, size_t capacity);

#endif
