/* A run of bytes in a file, or of addresses in memory. */
#ifndef LB_FORMAT_ELF_RANGE_H
#define LB_FORMAT_ELF_RANGE_H

#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t offset, length; /* in a range of addresses, `offset` is the first address */
};

static inline struct range range_between(uint64_t start, uint64_t end)
{
    return (struct range){start, end - start};
}

static inline uint64_t range_end(struct range range)
{
    return range.offset + range.length;
}

static inline bool range_contains(struct range outer, struct range inner)
{
    return outer.offset <= inner.offset && range_end(inner) <= range_end(outer);
}

/* An empty range overlaps nothing. */
static inline bool range_overlaps(struct range a, struct range b)
{
    return a.length > 0 && b.length > 0 && a.offset < range_end(b) && b.offset < range_end(a);
}

#endif
