/* NVIDIA fatbins, which hold PTX and cubins for several architectures. Integers are little-endian.
 *
 *     struct fatbin_header
 *     struct entry_header, more header bytes, the payload     once for each entry, end to end
 *
 * There is no count, index or checksum. NVIDIA does not document the layout. It was found by making
 * fatbins with the tools of CUDA 13.0 under different options, and comparing their bytes with what
 * cuobjdump reports; tests/cases/containers/make-containers.sh makes such samples. */
#ifndef LB_FORMAT_CONTAINER_FATBIN_ENTRY_H
#define LB_FORMAT_CONTAINER_FATBIN_ENTRY_H

#include "format/container/codec.h"
#include "format/container/container.h"
#include "format/elf/field.h"

struct fatbin_header {
    char magic[4];         /* 0: FATBIN_MAGIC */
    uint16_t version;      /* 4: 1 */
    uint16_t header_size;  /* 6 */
    uint64_t entries_size; /* 8: of all that follows the header */
};

struct entry_header {
    uint16_t kind;                         /*  0: KIND_PTX, KIND_CUBIN, or another such as LTO IR */
    uint16_t version;                      /*  2: 0x0101 */
    uint32_t header_size;                  /*  4: with the options and the name that follow */
    uint64_t payload_size;                 /*  8: padded with zeros to a multiple of 8 */
    uint32_t packed_size;                  /* 16: exact, for LZ4 and zstd; else 0 */
    uint32_t options_offset;               /* 20: of a struct options_place, or 0 */
    uint16_t minor_version, major_version; /* 24, 26: for PTX, those of its .version */
    uint32_t arch;                         /* 28: 80 for sm_80 */
    uint32_t name_offset, name_length;     /* 32, 36: of the name given with --ident */
    uint64_t flags;                        /* 40 */
    uint64_t unknown;                      /* 48: zero in every sample */
    uint64_t plain_size;                   /* 56: with the final NUL of PTX; 0 if not compressed */
};

_Static_assert(sizeof(struct entry_header) == 64, "the layout has no padding");

/* Where the options for ptxas are. `offset`, like options_offset, counts from the start of the
 * entry's header. From sm_100 on, a cubin's entry has one too. There lie a zero byte and then a
 * copy of the cubin's .nv.compat, whose length this gives. */
struct options_place {
    uint32_t offset, length;
};

enum { KIND_PTX = 1, KIND_CUBIN = 2, KIND_LTO_IR = 8 };

enum {
    FLAG_ZLIB = 0x1000,            /* from old toolkits; cuobjdump 13 still reads it */
    FLAG_LZ4 = 0x2000,             /* one raw block, with no frame */
    FLAG_ZSTD = 0x8000,            /* one frame */
    FLAG_SCRAMBLED = 0x10000,      /* PTX that needs a key */
    FLAG_ARCH_SPECIFIC = 0x100000, /* sm_90a */
    FLAG_FAMILY = 0x200000         /* sm_100f */
};

struct entry {
    size_t offset; /* of the header, in the container */
    struct slice header, payload;
    uint64_t kind, flags;
    char name[64];
    struct buf replacement; /* plain; empty to keep the entry */
};

static inline bool is_scrambled(const struct entry *entry)
{
    return entry->kind == KIND_PTX && (entry->flags & FLAG_SCRAMBLED) != 0;
}

/* Other kinds, such as LTO IR, set the same flags but are packed in ways of their own. They and
 * scrambled PTX are handed on as they are stored. */
static inline bool is_compressed_ptx_or_cubin(const struct entry *entry)
{
    return (entry->kind == KIND_PTX || entry->kind == KIND_CUBIN) && !is_scrambled(entry) &&
           (entry->flags & (FLAG_ZLIB | FLAG_LZ4 | FLAG_ZSTD)) != 0;
}

static inline enum codec codec_of(const struct entry *entry)
{
    if (entry->flags & FLAG_ZSTD)
        return CODEC_ZSTD;
    return entry->flags & FLAG_LZ4 ? CODEC_LZ4 : CODEC_ZLIB;
}

/* Replaces the contents of `plain`. */
bool lbi_fatbin_entry_unpack(const struct container *container, const struct entry *entry,
                             struct buf *plain);
/* Sets *offset and *length from the entry's struct options_place. False if it has none. */
bool lbi_fatbin_entry_place(const struct entry *entry, uint64_t *offset, uint64_t *length);

#endif
