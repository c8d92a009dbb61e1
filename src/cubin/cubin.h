/* Reads the bounds that ptxas recorded in a cubin. */
#ifndef LB_CUBIN_CUBIN_H
#define LB_CUBIN_CUBIN_H

#include "policy/run.h"

bool lbi_cubin_inspect(struct run *run, struct slice image);

#endif
