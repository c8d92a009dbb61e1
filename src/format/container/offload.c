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
 * .hsaco. So it is not read: a member is told by its contents.
 *
 * An edited binary never gets shorter, since LLVM takes no zeros between two binaries. */
#include "base/text.h"
#include "format/container/container.h"
#include "format/elf/field.h"

struct binary_header {
    char magic[4];           /*  0: OFFLOAD_MAGIC */
    uint32_t version;        /*  4 */
    uint64_t size;           /*  8: of the whole binary */
    uint64_t entries_offset; /* 16 */
    uint64_t entry_count;    /* 24: version 1 has the size of its one entry here */
};

struct offload_entry {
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

enum { IMAGE_ALIGNMENT = 8 };

struct binary {
    size_t start; /* of the magic, in the container */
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
        bytes_from(binary, FIELD_READ(entry, struct offload_entry, strings_offset));
    const size_t count =
        smaller(FIELD_READ(entry, struct offload_entry, string_count), MOST_STRINGS);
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

static bool read_binary_header(const struct container *container, size_t start,
                               struct binary *binary)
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
    *binary = (struct binary){.start = start,
                              .bytes = slice_range(header, 0, size),
                              .string_record_size = sizeof(struct string_record)};
    if (version == 1) {
        entry_count = 1;
        binary->string_record_size = offsetof(struct string_record, value_size);
    }
    if (entry_count > size / sizeof(struct offload_entry) ||
        !slice_cut(binary->bytes, entries_offset, entry_count * sizeof(struct offload_entry),
                   &binary->entries))
        return container_fail(container, start + offsetof(struct binary_header, entries_offset),
                              "the offload binary's entries lie outside it");
    return true;
}

static struct range image_range(struct slice entry)
{
    return (struct range){FIELD_READ(entry, struct offload_entry, image_offset),
                          FIELD_READ(entry, struct offload_entry, image_size)};
}

/* Whether the images come last and in order, as LLVM writes them. No other offset then shifts. */
static bool ends_with_its_images(const struct binary *binary)
{
    uint64_t end = image_range(binary->entries).offset;

    for (size_t at = 0; at < binary->entries.length; at += sizeof(struct offload_entry)) {
        const struct range image = image_range(slice_from(binary->entries, at));
        if (image.offset < end || !slice_holds(binary->bytes, image.offset, image.length) ||
            lbi_text_skip_zeros(slice_head(binary->bytes, image.offset), end) < image.offset)
            return false;
        end = range_end(image);
    }
    return lbi_text_skip_zeros(binary->bytes, end) == binary->bytes.length;
}

/* Adds to *shift how far the later images move. `entry` runs on to the end of the table. */
static bool replace_image(const struct container *container, const struct binary *binary,
                          struct slice entry, struct splice *edits, uint64_t *shift)
{
    const struct range old = image_range(entry);
    const struct slice next_entry = slice_from(entry, sizeof(struct offload_entry));
    const uint64_t next =
        next_entry.length > 0 ? image_range(next_entry).offset : binary->bytes.length;
    const uint64_t new_size = old.length + lbi_splice_growth(edits, 0);
    const size_t start = binary->start + old.offset;
    const size_t end = start + old.length;
    uint64_t room = next - old.offset;

    if (new_size > old.length && container->placement && container->placement->is_pinned)
        return diag_fail(container->ctx, DIAG_UNSUPPORTED, at_offset(container->file, start),
                         "cannot lengthen this code: OpenMP's host code holds its start and its "
                         "end; set the bound during the build instead");
    if (new_size > room) {
        const uint64_t growth = round_up(new_size - room, IMAGE_ALIGNMENT);
        room += growth;
        *shift += growth;
    }
    lbi_splice_nest(container->splice, start, end, edits,
                    slice_range(container->bytes, start, end));
    lbi_splice_zeros(container->splice, end, binary->start + next, room - new_size);
    FIELD_SPLICE(container->splice, (size_t)(entry.data - container->bytes.data),
                 struct offload_entry, image_size, new_size);
    return true;
}

static bool visit_images(struct container *container, const struct binary *binary,
                         struct splice *edits)
{
    const bool is_in_order = container->splice && ends_with_its_images(binary);
    /* Images that are together larger than the binary overlap, and could make the work quadratic.
     */
    uint64_t unclaimed = binary->bytes.length;
    uint64_t shift = 0;

    for (size_t at = 0; at < binary->entries.length; at += sizeof(struct offload_entry)) {
        const struct slice entry = slice_from(binary->entries, at);
        const size_t entry_offset = (size_t)(entry.data - container->bytes.data);
        const struct range image = image_range(entry);
        struct member member = {.name = name_of(binary, entry),
                                .edits = container->splice ? edits : NULL};
        if (image.offset < sizeof(struct binary_header) || image.length > unclaimed ||
            !slice_cut(binary->bytes, image.offset, image.length, &member.bytes))
            return container_fail(container, entry_offset,
                                  "an image lies outside its offload binary, or overlaps another");
        unclaimed -= image.length;
        member.stored_at = member.bytes.data;
        if (shift > 0)
            FIELD_SPLICE(container->splice, entry_offset, struct offload_entry, image_offset,
                         image.offset + shift);
        if (!lbi_container_visit_numbered(container, member))
            return false;
        if (splice_is_empty(edits))
            continue;
        if (!is_in_order)
            return diag_fail(container->ctx, DIAG_UNSUPPORTED,
                             at_offset(container->file, binary->start),
                             "cannot edit an offload binary whose images do not come last and in "
                             "order; pack them again with llvm-offload-binary");
        if (!replace_image(container, binary, entry, edits, &shift))
            return false;
    }
    if (shift > 0)
        FIELD_SPLICE(container->splice, binary->start, struct binary_header, size,
                     binary->bytes.length + shift);
    return true;
}

bool lbi_offload_walk(struct container *container, size_t start, size_t *end)
{
    struct splice edits = lbi_splice_new(container->ctx, container->file);
    struct binary binary;

    if (!read_binary_header(container, start, &binary))
        return false;
    *end = start + binary.bytes.length;
    const bool ok = visit_images(container, &binary, &edits);
    lbi_splice_free(&edits);
    return ok;
}
