/* LLVM offload binaries, versions 1 and 2, in which clang's new offload driver wraps device code.
 * The layout is from class OffloadBinary in LLVM's llvm/include/llvm/Object/OffloadBinary.h.
 * Integers are little-endian, and every offset counts from the magic.
 *
 *     struct binary_header
 *     struct entry            one in version 1, and any number in version 2
 *     struct string_record    for each entry, pairs such as "triple" and "arch" with their values
 *     the strings, each ended by NUL
 *     the images, not compressed
 *
 * "Image" is LLVM's word for a member here; in container.h the whole binary is the image.
 *
 * An entry's image kind comes from the suffix of the file that was packed, and is 0 for .ptx and
 * .hsaco. So it is not read: a member is told by its contents. */
#include "format/container/offload.h"

#include "format/elf/field.h"

struct binary_header {
    char magic[4];           /*  0: OFFLOAD_MAGIC */
    uint32_t version;        /*  4 */
    uint64_t size;           /*  8: of the whole binary */
    uint64_t entries_offset; /* 16 */
    uint64_t entry_count;    /* 24: version 1 has the size of its one entry here */
};

struct entry {
    uint16_t image_kind;     /*  0 */
    uint16_t offload_kind;   /*  2: OpenMP, CUDA, HIP and so on */
    uint32_t flags;          /*  4 */
    uint64_t strings_offset; /*  8: of the first string record */
    uint64_t string_count;   /* 16 */
    uint64_t image_offset;   /* 24 */
    uint64_t image_size;     /* 32 */
};

struct string_record {
    uint64_t key_offset;   /*  0 */
    uint64_t value_offset; /*  8 */
    uint64_t value_size;   /* 16: the records of version 1 end before this field */
};

/* The strings only name a member, so these bounds on the work lose nothing that matters. */
enum { LONGEST_STRING = 256, MOST_STRINGS = 64 };

struct binary {
    struct slice bytes, entries;
    size_t string_record_size;
};

static struct slice bytes_from(const struct binary *binary, uint64_t offset)
{
    return slice_from(binary->bytes, (size_t)smaller(offset, binary->bytes.length));
}

static struct slice string_at(const struct binary *binary, uint64_t offset)
{
    struct slice text = bytes_from(binary, offset);

    text.length = (size_t)smaller(text.length, LONGEST_STRING);
    return slice_range(text, 0, slice_find(text, 0, '\0'));
}

/* The entry's "arch", or else its "triple". */
static struct slice name_of(const struct binary *binary, struct slice entry)
{
    const struct slice records =
        bytes_from(binary, FIELD_READ(entry, struct entry, strings_offset));
    const size_t count = smaller(FIELD_READ(entry, struct entry, string_count), MOST_STRINGS);
    struct slice name = slice_of("image");

    for (size_t i = 0; i < count; i++) {
        const struct slice record = slice_from(records, i * binary->string_record_size);
        const struct slice key =
            string_at(binary, FIELD_READ(record, struct string_record, key_offset));
        const struct slice value =
            string_at(binary, FIELD_READ(record, struct string_record, value_offset));
        if (value.length > 0 && slice_is(key, "arch"))
            return value;
        if (value.length > 0 && slice_is(key, "triple"))
            name = value;
    }
    return name;
}

static bool read_header(const struct container *container, size_t start, struct binary *binary)
{
    const struct slice header = slice_from(container->bytes, start);
    const uint64_t version = FIELD_READ(header, struct binary_header, version);
    const uint64_t size = FIELD_READ(header, struct binary_header, size);
    const uint64_t entries_offset = FIELD_READ(header, struct binary_header, entries_offset);
    uint64_t entry_count = FIELD_READ(header, struct binary_header, entry_count);

    if (size < sizeof(struct binary_header) || size > header.length)
        return container_fail(container, start,
                              "the offload binary's size is false, or the file is cut short");
    if (version != 1 && version != 2)
        return diag_fail(container->ctx, DIAG_UNSUPPORTED, at_offset(container->file, start),
                         "offload binary version %" PRIu64 " is not supported", version);
    *binary = (struct binary){.bytes = slice_range(header, 0, size),
                              .string_record_size = sizeof(struct string_record)};
    if (version == 1) {
        entry_count = 1;
        binary->string_record_size = offsetof(struct string_record, value_size);
    }
    if (entry_count > size / sizeof(struct entry) ||
        !slice_cut(binary->bytes, entries_offset, entry_count * sizeof(struct entry),
                   &binary->entries))
        return container_fail(container, start + offsetof(struct binary_header, entries_offset),
                              "the offload binary's entries lie outside it");
    return true;
}

bool lbi_offload_walk(struct container *container, size_t start, size_t *end)
{
    struct binary binary;

    if (!read_header(container, start, &binary))
        return false;
    *end = start + binary.bytes.length;

    /* Images that are together larger than the binary overlap, and could make the work quadratic.
     */
    uint64_t unclaimed = binary.bytes.length;
    for (size_t at = 0; at < binary.entries.length; at += sizeof(struct entry)) {
        const struct slice entry = slice_from(binary.entries, at);
        const uint64_t offset = FIELD_READ(entry, struct entry, image_offset);
        const uint64_t size = FIELD_READ(entry, struct entry, image_size);
        if (offset < sizeof(struct binary_header) || !slice_holds(binary.bytes, offset, size) ||
            size > unclaimed)
            return container_fail(container, (size_t)(entry.data - container->bytes.data),
                                  "an image lies outside its offload binary, or overlaps another");
        unclaimed -= size;
        const struct member member = {.name = name_of(&binary, entry),
                                      .bytes = slice_range(binary.bytes, offset, offset + size),
                                      .stored_at = binary.bytes.data + offset};
        if (!lbi_container_visit_numbered(container, member))
            return false;
    }
    return true;
}
