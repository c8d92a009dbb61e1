/* NVIDIA fatbins: a header, then entries end to end. */
#include <stdio.h>

#include "format/container/codec.h"
#include "format/container/fatbin.h"

enum { HEADER_SIZE = 16, ENTRY_HEADER_SIZE = 64, KIND_PTX = 1, KIND_CUBIN = 2 };
enum {
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_ARCH_SPECIFIC = 0x100000,
    FLAG_FAMILY = 0x200000
};
/* The offsets of an entry's fields. */
enum {
    AT_HEADER_SIZE = 4,
    AT_PAYLOAD_SIZE = 8,
    AT_PACKED_SIZE = 16,
    AT_ARCH = 28,
    AT_FLAGS = 40,
    AT_PLAIN_SIZE = 56
};

static void name_entry(const struct container *container, struct slice header, char *name,
                       size_t capacity)
{
    const uint64_t kind = slice_le(header, 0, 2);
    const uint64_t flags = slice_le(header, AT_FLAGS, 8);
    const char *suffix = flags & FLAG_FAMILY ? "f" : "";
    const char *extension = kind == KIND_CUBIN ? "cubin" : "other";

    (void)snprintf(name, capacity, "%zu.sm_%" PRIu64 "%s.%s", container->entries,
                   slice_le(header, AT_ARCH, 4), flags & FLAG_ARCH_SPECIFIC ? "a" : suffix,
                   kind == KIND_PTX ? "ptx" : extension);
}

static bool visit_entry(struct container *container, struct slice header, struct slice payload,
                        struct buf *plain)
{
    const size_t offset = (size_t)(header.data - container->bytes.data);
    const uint64_t kind = slice_le(header, 0, 2);
    const uint64_t flags = slice_le(header, AT_FLAGS, 8);
    char name[64];

    container->entries++;
    name_entry(container, header, name, sizeof name);
    /* Other kinds, such as LTO IR, are packed in ways of their own. */
    if ((flags & (FLAG_LZ4 | FLAG_ZSTD)) && (kind == KIND_PTX || kind == KIND_CUBIN)) {
        struct packed packed = {.codec = flags & FLAG_ZSTD ? CODEC_ZSTD : CODEC_LZ4,
                                .plain_size = slice_le(header, AT_PLAIN_SIZE, 8),
                                .at = at_offset(container->file, offset)};
        if (!slice_cut(payload, 0, slice_le(header, AT_PACKED_SIZE, 4), &packed.bytes))
            return container_fail(container, offset,
                                  "a fatbin entry's compressed size is larger than the entry");
        if (!lbi_codec_unpack(&packed, plain))
            return false;
        payload = buf_slice(plain);
    }
    return container->visit(container,
                            &(struct member){slice_of(name), payload, header.data, NULL});
}

bool lbi_fatbin_walk(struct container *container, size_t start, size_t *end)
{
    const struct slice rest = slice_from(container->bytes, start);
    const uint64_t header_size = slice_le(rest, 6, 2);
    struct buf plain = buf_new(container->ctx);
    struct slice entries;
    bool ok = true;

    if (header_size < HEADER_SIZE || !slice_cut(rest, header_size, slice_le(rest, 8, 8), &entries))
        return container_fail(container, start,
                              "the fatbin's size is false, or the file is cut short");
    *end = start + header_size + entries.length;
    for (size_t at = 0; ok && at < entries.length;) {
        struct slice header;
        struct slice payload;
        if (slice_cut(entries, at, slice_le(entries, at + AT_HEADER_SIZE, 4), &header) &&
            header.length >= ENTRY_HEADER_SIZE &&
            slice_cut(entries, at + header.length, slice_le(header, AT_PAYLOAD_SIZE, 8),
                      &payload)) {
            ok = visit_entry(container, header, payload, &plain);
            at += header.length + payload.length;
        } else {
            ok = container_fail(container, start + header_size + at,
                                "a fatbin entry does not fit its fatbin");
        }
    }
    lbi_buf_free(&plain);
    return ok;
}
