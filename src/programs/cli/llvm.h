/* Finds the programs of one version of LLVM. */
#ifndef LB_PROGRAMS_CLI_LLVM_H
#define LB_PROGRAMS_CLI_LLVM_H

#include "programs/cli/report.h"

/* Finds the program `name`, such as "clang", of `release`, such as "19.0.0git"; or else one of the
 * same major version. The directory of the program `beside`, which may be NULL, is searched first.
 * *path is NULL if there is none, and lasts until the program ends. */
bool llvm_find(struct reporter *reporter, const char *name, const char *release, const char *beside,
               const char **path);

#endif
