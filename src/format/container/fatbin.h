/* NVIDIA fatbins. */
#ifndef LB_FORMAT_CONTAINER_FATBIN_H
#define LB_FORMAT_CONTAINER_FATBIN_H

#include "format/container/container.h"

/* A container_walk_fn. */
bool lbi_fatbin_walk(struct container *container, size_t start, size_t *end);

#endif
