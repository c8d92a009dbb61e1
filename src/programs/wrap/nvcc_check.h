/* Asks nvcc which ptxas and cicc it would run. Its nvcc.profile decides that, and packagers change
 * it. */
#ifndef LB_PROGRAMS_WRAP_NVCC_CHECK_H
#define LB_PROGRAMS_WRAP_NVCC_CHECK_H

#include "programs/cli/report.h"

/* Fails if `nvcc` would run another ptxas or cicc than the program `self`. */
bool wrap_check_nvcc(struct reporter *reporter, const char *nvcc, const char *self);

#endif
