/* The programs and the library that they run with. */
#ifndef LB_PROGRAMS_CLI_LIBRARY_H
#define LB_PROGRAMS_CLI_LIBRARY_H

#include "programs/cli/report.h"

/* Fails unless the library is of the program's own version. */
bool library_check_version(struct reporter *reporter);

#endif
