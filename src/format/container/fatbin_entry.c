#include "format/container/fatbin_entry.h"

bool lbi_fatbin_entry_unpack(const struct container *container, const struct entry *entry,
                             struct buf *plain)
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

bool lbi_fatbin_entry_place(const struct entry *entry, uint64_t *offset, uint64_t *length)
{
    const uint64_t at = FIELD_READ(entry->header, struct entry_header, options_offset);
    struct slice place;

    if (at < sizeof(struct entry_header) ||
        !slice_cut(entry->header, at, sizeof(struct options_place), &place))
        return false;
    *offset = FIELD_READ(place, struct options_place, offset);
    *length = FIELD_READ(place, struct options_place, length);
    return true;
}
