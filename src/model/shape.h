/* The shapes of blocks and clusters that a GPU takes, whatever the kernel. */
#ifndef LB_MODEL_SHAPE_H
#define LB_MODEL_SHAPE_H

#include "model/kernel.h"

bool lbi_shape_has_clusters(const struct module *module);
/* Why the GPU that the module's code is for refuses this launch, or NULL. */
const char *lbi_shape_why_refused(const struct module *module, const struct launch *launch);

#endif
