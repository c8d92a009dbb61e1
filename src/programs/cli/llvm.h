/* Finds the programs of one version of LLVM. */
#ifndef LB_PROGRAMS_CLI_LLVM_H
#define LB_PROGRAMS_CLI_LLVM_H

#include "programs/cli/report.h"

/* The path of `name`, such as "clang", that is of `release`, such as "19.0.0git"; else of one with
 * the same major version; else NULL. The directory of the program `beside`, which may be NULL, is
 * searched first. The path lasts until the program ends. */
const char *llvm_find(struct reporter *reporter, const char *name, const char *release,
                      const char *beside);

#endif
