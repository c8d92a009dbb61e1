/* Runs the jobs that make device code, with the rules applied. */
#ifndef LB_PROGRAMS_WRAP_CLANG_DEVICE_H
#define LB_PROGRAMS_WRAP_CLANG_DEVICE_H

#include "programs/wrap/wrapper.h"

/* Each returns 0 to go on, or else the status to exit with. */

/* For JOB_DEVICE_CODE. */
int device_compile(struct stand_in *stand_in, const struct strings *job);
/* For JOB_DEVICE_ASSEMBLY. Fails if a rule would change one of its kernels. */
int device_assemble(struct stand_in *stand_in, const struct strings *job);

#endif
