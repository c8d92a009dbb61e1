/* LLVM offload binaries. */
#ifndef LB_FORMAT_CONTAINER_OFFLOAD_H
#define LB_FORMAT_CONTAINER_OFFLOAD_H

#include "format/container/container.h"

/* A container_walk_fn. */
bool lbi_offload_walk(struct container *container, size_t start, size_t *end);

#endif
