/* Static archives. */
#ifndef LB_FORMAT_CONTAINER_ARCHIVE_H
#define LB_FORMAT_CONTAINER_ARCHIVE_H

#include "format/container/container.h"

/* A container_walk_fn. */
bool lbi_archive_walk(struct container *container, size_t start, size_t *end);

#endif
