/* Host objects, libraries and executables that embed device code. */
#ifndef LB_FORMAT_CONTAINER_HOST_H
#define LB_FORMAT_CONTAINER_HOST_H

#include "format/container/container.h"

/* A container_walk_fn. */
bool lbi_host_walk(struct container *container, size_t start, size_t *end);

#endif
