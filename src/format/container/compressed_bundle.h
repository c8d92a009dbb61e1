/* Compressed clang offload bundles. */
#ifndef LB_FORMAT_CONTAINER_COMPRESSED_BUNDLE_H
#define LB_FORMAT_CONTAINER_COMPRESSED_BUNDLE_H

#include "format/container/container.h"

/* A container_walk_fn. */
bool lbi_compressed_bundle_walk(struct container *container, size_t start, size_t *end);

#endif
