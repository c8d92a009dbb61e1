/* NVIDIA fatbins, which hold PTX and cubins for several architectures. Integers are little-endian.
 *
 *     struct fatbin_header
 *     struct entry_header, more header bytes, the payload     once for each entry, end to end
 *
 * There is no count, index or checksum. NVIDIA does not document the layout. It was found by making
 * fatbins with the tools of CUDA 13.0 under different options, and comparing their bytes with what
 * cuobjdump reports; tests/cases/containers/make-containers.sh makes such samples. */
#include "format/container/fatbin.h"

#include <stdio.h>

#include "format/container/codec.h"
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
 * entry's header. */
struct options_place {
    uint32_t offset, length;
};

enum { KIND_PTX = 1, KIND_CUBIN = 2 };

enum {
    FLAG_ZLIB = 0x1000,            /* from old toolkits; cuobjdump 13 still reads it */
    FLAG_LZ4 = 0x2000,             /* one raw block, with no frame */
    FLAG_ZSTD = 0x8000,            /* one frame */
    FLAG_ARCH_SPECIFIC = 0x100000, /* sm_90a */
    FLAG_FAMILY = 0x200000         /* sm_100f */
};

struct entry {
    size_t offset; /* of the header, in the container */
    struct slice header, payload;
    uint64_t kind, flags;
    bool is_first;
};

static const char *arch_suffix(const struct entry *entry)
{
    if (entry->flags & FLAG_ARCH_SPECIFIC)
        return "a";
    return entry->flags & FLAG_FAMILY ? "f" : "";
}

static const char *extension(const struct entry *entry)
{
    if (entry->kind == KIND_PTX)
        return "ptx";
    return entry->kind == KIND_CUBIN ? "cubin" : "other";
}

/* Other kinds, such as LTO IR, set the same flags but are packed in ways of their own. They are
 * handed on as they are stored. */
static bool is_compressed_ptx_or_cubin(const struct entry *entry)
{
    return (entry->kind == KIND_PTX || entry->kind == KIND_CUBIN) &&
           (entry->flags & (FLAG_ZLIB | FLAG_LZ4 | FLAG_ZSTD)) != 0;
}

static enum codec codec_of(const struct entry *entry)
{
    if (entry->flags & FLAG_ZSTD)
        return CODEC_ZSTD;
    return entry->flags & FLAG_LZ4 ? CODEC_LZ4 : CODEC_ZLIB;
}

static bool unpack(const struct container *container, const struct entry *entry, struct buf *plain)
{
    const uint64_t packed_size = FIELD_READ(entry->header, struct entry_header, packed_size);
    struct packed packed = {.codec = codec_of(entry),
                            .bytes = entry->payload,
                            .plain_size =
                                FIELD_READ(entry->header, struct entry_header, plain_size),
                            .at = at_offset(container->file, entry->offset)};

    if (packed_size > entry->payload.length)
        return container_fail(container, entry->offset,
                              "a fatbin entry's compressed size is larger than the entry");
    /* A zlib stream marks its own end, and has no packed size. */
    if (packed.codec != CODEC_ZLIB)
        packed.bytes.length = (size_t)packed_size;
    return lbi_codec_unpack(&packed, plain);
}

/* Options that lie outside the header count as none, since the code can be read without them. */
static struct slice stored_options(const struct entry *entry)
{
    const uint64_t at = FIELD_READ(entry->header, struct entry_header, options_offset);
    struct slice options = slice_of("");
    struct slice place;

    if (at < sizeof(struct entry_header) ||
        !slice_cut(entry->header, at, sizeof(struct options_place), &place))
        return options;
    slice_cut(entry->header, FIELD_READ(place, struct options_place, offset),
              FIELD_READ(place, struct options_place, length), &options);
    return options;
}

/* `plain` is scratch space, which the entries share to save allocations. */
static bool visit_entry(struct container *container, const struct entry *entry, struct buf *plain)
{
    struct member member = {.bytes = entry->payload,
                            .options = stored_options(entry),
                            .stored_at = entry->header.data,
                            .starts_fatbin = entry->is_first,
                            .is_for_family = (entry->flags & FLAG_FAMILY) != 0};
    char name[64];

    container->entries++;
    (void)snprintf(name, sizeof name, "%zu.sm_%" PRIu64 "%s.%s", container->entries,
                   FIELD_READ(entry->header, struct entry_header, arch), arch_suffix(entry),
                   extension(entry));
    member.name = slice_of(name);
    if (is_compressed_ptx_or_cubin(entry)) {
        if (!unpack(container, entry, plain))
            return false;
        member.bytes = buf_slice(plain);
    }
    return container->visit(container, &member);
}

/* The entry at `start` of the container, which has to end by `end`. */
static bool read_entry(const struct container *container, size_t start, size_t end,
                       struct entry *entry)
{
    const struct slice bytes = slice_range(container->bytes, start, end);
    const uint64_t header_size = FIELD_READ(bytes, struct entry_header, header_size);
    const uint64_t payload_size = FIELD_READ(bytes, struct entry_header, payload_size);

    if (header_size < sizeof(struct entry_header) || !slice_holds(bytes, header_size, payload_size))
        return container_fail(container, start, "a fatbin entry does not fit its fatbin");
    *entry = (struct entry){.offset = start,
                            .header = slice_range(bytes, 0, header_size),
                            .payload = slice_range(bytes, header_size, header_size + payload_size),
                            .kind = FIELD_READ(bytes, struct entry_header, kind),
                            .flags = FIELD_READ(bytes, struct entry_header, flags)};
    return true;
}

static bool visit_entries(struct container *container, size_t start, size_t end, struct buf *plain)
{
    size_t at = start;

    while (at < end) {
        struct entry entry;
        if (!read_entry(container, at, end, &entry))
            return false;
        entry.is_first = at == start;
        if (!visit_entry(container, &entry, plain))
            return false;
        at += entry.header.length + entry.payload.length;
    }
    return true;
}

bool lbi_fatbin_walk(struct container *container, size_t start, size_t *end)
{
    const struct slice bytes = slice_from(container->bytes, start);
    const uint64_t header_size = FIELD_READ(bytes, struct fatbin_header, header_size);
    const uint64_t entries_size = FIELD_READ(bytes, struct fatbin_header, entries_size);
    struct buf plain = buf_new(container->ctx);

    if (header_size < sizeof(struct fatbin_header) ||
        !slice_holds(bytes, header_size, entries_size))
        return container_fail(container, start,
                              "the fatbin's size is false, or the file is cut short");
    *end = start + header_size + entries_size;
    const bool ok = visit_entries(container, start + header_size, *end, &plain);
    lbi_buf_free(&plain);
    return ok;
}
