/* Reads the machine code that a compiler wrote. */
#ifndef LB_PROGRAMS_TUNE_OBJECT_H
#define LB_PROGRAMS_TUNE_OBJECT_H

#include "programs/tune/tuner.h"

typedef void object_kernel_fn(struct tuned_kernel *tuned, const struct lb_kernel *compiled);

/* Calls `take` for each kernel of `object` that is being tuned, and keeps the figures of the
 * module's neighbours. Reports nothing. */
enum lb_status object_read(struct tuner *tuner, struct module *module, struct slice object,
                           object_kernel_fn *take);

#endif
