/* Reads the bounds and resources that ptxas recorded in a cubin. */
#ifndef LB_FORMAT_CUBIN_CUBIN_H
#define LB_FORMAT_CUBIN_CUBIN_H

#include "base/splice.h"
#include "run/run.h"

bool lbi_cubin_recognise(struct slice bytes);
/* Adds nothing to `splice`. */
bool lbi_cubin_inspect(struct run *run, struct module module, struct slice image,
                       struct splice *splice);

#endif
