/* Stands in for cicc, nvcc's device compiler: runs the real one, and applies the rules to its PTX.
 */
#ifndef LB_PROGRAMS_WRAP_CICC_H
#define LB_PROGRAMS_WRAP_CICC_H

#include "programs/wrap/wrapper.h"

/* Returns the status to exit with, unless the process becomes `cicc`. */
int wrap_cicc(struct stand_in *stand_in, const char *cicc);

#endif
