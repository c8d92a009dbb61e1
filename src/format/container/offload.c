/* LLVM offload binaries, versions 1 and 2. Offsets count from the magic. */
#include "format/container/offload.h"

enum { HEADER_SIZE = 32, ENTRY_SIZE = 40, LONGEST_STRING = 256, MOST_STRINGS = 64 };

static struct slice string_at(struct slice binary, uint64_t offset)
{
    struct slice text = slice_from(binary, (size_t)smaller(offset, binary.length));
    text.length = (size_t)smaller(text.length, LONGEST_STRING);
    return slice_range(text, 0, slice_find(text, 0, 0));
}

/* The entry's "arch", or else its "triple". */
static struct slice name_of(struct slice binary, struct slice entry, uint64_t version)
{
    const uint64_t record_size = version == 1 ? 16 : 24;
    const struct slice records =
        slice_from(binary, (size_t)smaller(slice_le(entry, 8, 8), binary.length));
    struct slice name = slice_of("image");

    for (uint64_t i = 0; i < smaller(slice_le(entry, 16, 8), MOST_STRINGS); i++) {
        const struct slice key = string_at(binary, slice_le(records, i * record_size, 8));
        const struct slice value = string_at(binary, slice_le(records, i * record_size + 8, 8));
        if (value.length > 0 && slice_is(key, "arch"))
            return value;
        if (value.length > 0 && slice_is(key, "triple"))
            name = value;
    }
    return name;
}

bool lbi_offload_walk(struct container *container, size_t start, size_t *end)
{
    const struct slice rest = slice_from(container->bytes, start);
    const uint64_t version = slice_le(rest, 4, 4);
    const uint64_t count = version == 1 ? 1 : slice_le(rest, 24, 8);
    uint64_t taken = 0;
    struct slice binary;
    struct slice entries;

    if (!slice_cut(rest, 0, slice_le(rest, 8, 8), &binary) || binary.length < HEADER_SIZE)
        return container_fail(container, start,
                              "the offload binary's size is false, or the file is cut short");
    if (version != 1 && version != 2)
        return diag_fail(container->ctx, DIAG_UNSUPPORTED, at_offset(container->file, start),
                         "offload binary version %" PRIu64 " is not supported", version);
    if (count > binary.length / ENTRY_SIZE ||
        !slice_cut(binary, slice_le(binary, 16, 8), count * ENTRY_SIZE, &entries))
        return container_fail(container, start + 16, "the offload binary's entries lie outside it");
    *end = start + binary.length;
    for (size_t at = 0; at < entries.length; at += ENTRY_SIZE) {
        const struct slice entry = slice_from(entries, at);
        struct member member = {.name = name_of(binary, entry, version)};
        if (!slice_cut(binary, slice_le(entry, 24, 8), slice_le(entry, 32, 8), &member.bytes) ||
            slice_le(entry, 24, 8) < HEADER_SIZE || member.bytes.length > binary.length - taken)
            return container_fail(container, (size_t)(entry.data - container->bytes.data),
                                  "an image lies outside its offload binary, or overlaps another");
        taken += member.bytes.length;
        member.stored_at = member.bytes.data;
        if (!lbi_container_visit_numbered(container, member))
            return false;
    }
    return true;
}
