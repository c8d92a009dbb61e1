/* The shapes of blocks and clusters that a bound or a GPU takes, whatever the code. */
#ifndef LB_MODEL_SHAPE_H
#define LB_MODEL_SHAPE_H

#include "model/kernel.h"

/* What the key limits: blocks per cluster, or threads per block. 0 if the launch does not say. */
static inline uint64_t launch_size(const struct launch *launch, enum lb_key key)
{
    return lbi_key(key)->of_cluster ? launch->cluster_blocks : launch->threads;
}

/* None where only the size is known. */
static inline struct bound launch_shape(const struct launch *launch, enum lb_key key)
{
    return lbi_key(key)->of_cluster ? launch->cluster : launch->block;
}

bool lbi_shape_breaks_launch(enum lb_key key, struct bound bound, const struct launch *launch);
bool lbi_shape_has_clusters(const struct module *module);
/* Why the GPU that the module's code is for refuses this launch, or NULL. */
const char *lbi_shape_why_refused(const struct module *module, const struct launch *launch);

#endif
