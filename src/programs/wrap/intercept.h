/* Edits the PTX that a ptxas command line names, then runs the real ptxas.
 * The edit is in place, because nvcc and clang go on to embed that same file. */
#ifndef LB_PROGRAMS_WRAP_INTERCEPT_H
#define LB_PROGRAMS_WRAP_INTERCEPT_H

#include "programs/wrap/settings.h"

/* Returns an exit status only if the process does not become `ptxas`. */
int wrap_intercept(const struct wrap_settings *settings, struct reporter *reporter,
                   const char *ptxas, char **argv);

#endif
