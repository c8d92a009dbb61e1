/* Reads a kernel's edited MessagePack back, and compares it with what was decided. */
#ifndef LB_FORMAT_AMDGPU_PACK_CHECK_H
#define LB_FORMAT_AMDGPU_PACK_CHECK_H

#include "format/amdgpu/pack.h"
#include "model/kernel.h"

/* A kernel's map as it stands in the input. */
struct pack_map {
    const struct pack *pack;
    const struct pack_entry *entries;
    size_t count;
};

/* Whether `edited` is one map in which each key that `decision` writes stands once with its value,
 * none that it removes is left, and the other entries of `original` keep their bytes and order.
 * A lack of memory is reported, and gives false. */
bool lbi_pack_is_as_decided(const struct pack_map *original, const struct decision *decision,
                            struct slice edited);

#endif
