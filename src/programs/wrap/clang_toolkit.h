/* The toolkit of hip-wrap: one stand-in, under the name of the real compiler. */
#ifndef LB_PROGRAMS_WRAP_CLANG_TOOLKIT_H
#define LB_PROGRAMS_WRAP_CLANG_TOOLKIT_H

#include "programs/wrap/toolkit.h"

extern const struct toolkit_steps clang_toolkit_steps;

#endif
