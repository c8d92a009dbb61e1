/* The records of .nv.info, .nv.info.NAME and .nv.compat.
 *
 * Records lie end to end. Each is a header of 4 bytes, and in the sized format a payload, padded to
 * 4 bytes. Integers are little-endian. NVIDIA does not document this. It was found by comparing a
 * cubin's bytes with the EIATTR_ attributes that cuobjdump -elf prints. */
#ifndef LB_FORMAT_CUBIN_RECORD_H
#define LB_FORMAT_CUBIN_RECORD_H

#include "format/elf/object.h"

/* Values of sh_type. */
enum {
    SECTION_CUDA_INFO = 0x70000000,
    SECTION_CUDA_CALLGRAPH = 0x70000001,
    SECTION_CUDA_GLOBAL = 0x70000007,
    SECTION_CUDA_SHARED = 0x7000000a,
    SECTION_CUDA_COMPAT = 0x70000086
};

#define KERNEL_INFO_PREFIX ".nv.info."
/* From CUDA 13, each tool leaves a note here with its name and options as text. */
#define TOOL_NOTES ".note.nv.tkinfo"

enum { WORD_SIZE = 4 };

/* In .nv.info.NAME: the release of the ptxas that compiled the function. */
enum { ATTRIBUTE_CUDA_API_VERSION = 0x37 };

struct record {
    uint8_t attribute;
    uint16_t value; /* in the sized format, the size of the payload */
    struct slice payload;
    size_t section;
    size_t end; /* within the section */
    struct lb_location place;
};

/* The record at `start` of `bytes`, which are those of `section`. */
bool lbi_cubin_record_read(const struct object *elf, size_t section, struct slice bytes,
                           size_t start, struct record *record);
/* Reports a record whose content is wrong. `cause` completes "it ...". Returns false. */
bool lbi_cubin_record_fail(const struct object *elf, const struct record *record,
                           const char *cause);

/* 0 past the end. */
static inline uint32_t record_word(const struct record *record, size_t index)
{
    return (uint32_t)slice_le(record->payload, index * WORD_SIZE, WORD_SIZE);
}

#endif
