/* Writes a module with the bounds that a job tries. */
#ifndef LB_PROGRAMS_TUNE_VARIANT_H
#define LB_PROGRAMS_TUNE_VARIANT_H

#include "programs/tune/tuner.h"

enum variant_outcome {
    VARIANT_WRITTEN,
    VARIANT_THINNED, /* some rows are now ROW_REFUSED, so it must be written again without them */
    VARIANT_REFUSED, /* for one of the rows, and it is not known which */
    VARIANT_FAILED   /* an error was reported */
};

/* Leaves `fd` at its start. */
enum variant_outcome variant_write(struct tuner *tuner, const struct job *job, int fd);

#endif
