/* The toolkit of ptxas-wrap. */
#ifndef LB_PROGRAMS_WRAP_CUDA_TOOLKIT_H
#define LB_PROGRAMS_WRAP_CUDA_TOOLKIT_H

#include "programs/wrap/toolkit.h"

extern const struct toolkit_steps cuda_toolkit_steps;

#endif
