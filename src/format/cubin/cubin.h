/* Reads the bounds that ptxas recorded in a cubin. */
#ifndef LB_FORMAT_CUBIN_CUBIN_H
#define LB_FORMAT_CUBIN_CUBIN_H

#include "run/run.h"

bool lbi_cubin_inspect(struct run *run, struct slice image);

#endif
