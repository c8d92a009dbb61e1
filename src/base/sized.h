/* Public structs that begin with their size, so that later releases can extend them. */
#ifndef LB_BASE_SIZED_H
#define LB_BASE_SIZED_H

#include "base/text.h"

/* Copies the caller's struct; fields that it lacks become 0. Refuses one that
 * uses a field this release does not know. */
static inline bool sized_read(void *ours, size_t our_size, const void *theirs)
{
    size_t size = 0;

    memset(ours, 0, our_size);
    if (theirs)
        memcpy(&size, theirs, sizeof size);
    if (size < sizeof size || lbi_text_skip_zeros(slice_make(theirs, size), our_size) < size)
        return false;
    memcpy(ours, theirs, (size_t)smaller(size, our_size));
    return true;
}

/* Fills as much as the caller's struct holds, and leaves its size. */
static inline bool sized_write(void *theirs, const void *ours, size_t our_size)
{
    size_t size = 0;

    if (theirs)
        memcpy(&size, theirs, sizeof size);
    if (size < sizeof size)
        return false;
    memcpy(theirs, ours, (size_t)smaller(size, our_size));
    memcpy(theirs, &size, sizeof size);
    return true;
}

#endif
