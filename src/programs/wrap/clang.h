/* Stands in for clang or hipcc. */
#ifndef LB_PROGRAMS_WRAP_CLANG_H
#define LB_PROGRAMS_WRAP_CLANG_H

#include "programs/wrap/wrapper.h"

/* Returns the status to exit with, unless the process becomes the real compiler. */
int wrap_clang(struct stand_in *stand_in);

#endif
