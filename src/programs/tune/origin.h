/* What an earlier rule was measured on, as far as the comment above it tells. */
#ifndef LB_PROGRAMS_TUNE_ORIGIN_H
#define LB_PROGRAMS_TUNE_ORIGIN_H

#include "programs/tune/tuner.h"

enum origin {
    ORIGIN_THIS_CODE,
    ORIGIN_OTHER_GPU,     /* one rule serves all the GPUs of its target */
    ORIGIN_MAYBE_NAMESAKE /* and all the static kernels of its name, in any file */
};

/* `words` are those of the mark of a rule that selects the kernel. */
enum origin origin_of(const struct tuner *tuner, const struct tuned_kernel *kernel,
                      struct slice words);

#endif
