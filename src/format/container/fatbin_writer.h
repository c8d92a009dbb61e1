/* Writes a fatbin again, with some of its entries replaced. */
#ifndef LB_FORMAT_CONTAINER_FATBIN_WRITER_H
#define LB_FORMAT_CONTAINER_FATBIN_WRITER_H

#include "format/container/fatbin_entry.h"

/* Replaces the fatbin from `start` to `end` of the container, unless no entry has a replacement. */
bool lbi_fatbin_write(struct container *container, size_t start, size_t end,
                      const struct entry *entries, size_t count);

#endif
