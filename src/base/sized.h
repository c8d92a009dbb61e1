/* Public structs that begin with their size, so that later releases can extend them. */
#ifndef LB_BASE_SIZED_H
#define LB_BASE_SIZED_H

#include "base/text.h"

/* Whether the caller's struct uses only the fields that this release knows. */
static inline bool sized_is_known(const void *theirs, size_t their_size, size_t our_size)
{
    return lbi_text_skip_zeros(slice_make(theirs, their_size), our_size) >= their_size;
}

/* Copies the caller's struct, if it is known; fields that it lacks become 0. */
static inline bool sized_read(void *ours, size_t our_size, const void *theirs)
{
    size_t size = 0;

    memset(ours, 0, our_size);
    if (theirs)
        memcpy(&size, theirs, sizeof size);
    if (size < sizeof size || !sized_is_known(theirs, size, our_size))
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
