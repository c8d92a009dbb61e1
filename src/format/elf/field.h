/* Named fields of little-endian binary layouts. A layout is written as a struct without padding,
 * as <elf.h> does it. The struct only supplies offsets and widths: input is never cast to it,
 * because the input may be unaligned or cut short, and the host may be big-endian. */
#ifndef LB_FORMAT_ELF_FIELD_H
#define LB_FORMAT_ELF_FIELD_H

#include "base/slice.h"
#include "base/splice.h"

#define FIELD_WIDTH(type, name) sizeof(((type *)NULL)->name)

/* From a slice that starts with the layout. 0 if the slice ends too early. */
#define FIELD_READ(bytes, type, name) slice_le(bytes, offsetof(type, name), FIELD_WIDTH(type, name))

/* The same for a field of text or bytes. Empty if the slice ends too early. */
#define FIELD_BYTES(bytes, type, name) \
    field_bytes(bytes, offsetof(type, name), FIELD_WIDTH(type, name))

static inline struct slice field_bytes(struct slice bytes, size_t offset, size_t width)
{
    if (!slice_holds(bytes, offset, width))
        return slice_of("");
    return slice_range(bytes, offset, offset + width);
}

/* Into memory that starts with the layout. */
#define FIELD_STORE(out, type, name, value) \
    store_le((out) + offsetof(type, name), value, FIELD_WIDTH(type, name))

/* As an edit of an input that has the layout at offset `start`. */
#define FIELD_SPLICE(splice, start, type, name, value) \
    lbi_splice_le(splice, (start) + offsetof(type, name), value, FIELD_WIDTH(type, name))

#endif
