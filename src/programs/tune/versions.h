/* A container may hold a kernel many times: as source for several targets, and as machine code for
 * several GPUs. A rule is of use only if it reaches the version that the GPU would run. */
#ifndef LB_PROGRAMS_TUNE_VERSIONS_H
#define LB_PROGRAMS_TUNE_VERSIONS_H

#include "programs/tune/tuner.h"

/* A kernel in a format that cannot be tuned. */
struct compiled_kernel {
    const char *signature;
    const char *arch;   /* of its machine code */
    const char *source; /* the target that it was compiled from */
    uint32_t registers;
    bool spills, breaks_launch;
};

/* Drops from tuner->kernels each version that its GPU would not run, and reports the `compiled`
 * kernels that no rule of this run can reach. Sorts `compiled`. */
void versions_choose(struct tuner *tuner, struct buf *compiled);

#endif
