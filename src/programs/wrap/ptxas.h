/* Stands in for ptxas: applies the rules to the PTX that a command line names, and runs the real
 * one. */
#ifndef LB_PROGRAMS_WRAP_PTXAS_H
#define LB_PROGRAMS_WRAP_PTXAS_H

#include "programs/wrap/wrapper.h"

/* Returns the status to exit with. */
int wrap_ptxas(struct stand_in *stand_in, const char *ptxas);

#endif
