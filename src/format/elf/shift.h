/* Shifts the rest of a file behind what changes size, as for notes that have no address: case 2 of
 * resize.h. Private to elf/. */
#ifndef LB_FORMAT_ELF_SHIFT_H
#define LB_FORMAT_ELF_SHIFT_H

#include "format/elf/request.h"

/* Offsets at or behind `from` grow by `distance`, which wraps if the section shrinks. */
struct shift {
    uint64_t from, distance;
};

/* Resizes the padding behind `old`, whose bytes the caller has replaced with `new_length` others.
 */
struct shift lbi_shift_pad(const struct object *object, struct range old, uint64_t new_length,
                           struct splice *splice);
uint64_t lbi_shift_offset(uint64_t offset, const struct shift *shifts, size_t count);

bool lbi_shift_behind_notes(const struct resize_request *request);

#endif
