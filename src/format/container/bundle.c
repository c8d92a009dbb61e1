/* Plain clang offload bundles, which hold a code object for each GPU. The layout is from "Bundled
 * Binary File Layout" in LLVM's clang/docs/ClangOffloadBundler.rst. Integers are little-endian.
 *
 *     struct bundle_header
 *     struct entry_header, then the entry's id      once for each entry
 *     the entries' bytes, with zeros between them   clang aligns each to 4096; the bundler, to 1
 *
 * An id is text with no NUL and no padding, such as "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-". The
 * host's entry is usually empty. There is no total size: the bundle ends with its last entry.
 *
 * An edited entry stays where it lies, and those behind it shift by a multiple of the alignment. */
#include "base/text.h"
#include "format/container/container.h"
#include "format/elf/field.h"

struct bundle_header {
    char magic[24];       /*  0: BUNDLE_MAGIC */
    uint64_t entry_count; /* 24 */
};

struct bundle_entry_header {
    uint64_t offset;    /*  0: of the entry's bytes, from the magic */
    uint64_t size;      /*  8 */
    uint64_t id_length; /* 16 */
};

/* Bounds the padding that guess_alignment can cause. */
enum { LARGEST_ALIGNMENT = 1 << 16 };

/* Offsets count from the magic. */
struct bundle_entry {
    size_t header_offset;
    uint64_t offset, size;
    struct slice id;
};

struct bundle {
    struct container *container;
    size_t start;       /* of the magic, in the container */
    struct buf entries; /* struct entry, in the order of their bytes */
    uint64_t table_end; /* from the magic */
};

static size_t entry_count(const struct bundle *bundle)
{
    return BUF_COUNT(bundle->entries, struct bundle_entry);
}

static const struct bundle_entry *entry_at(const struct bundle *bundle, size_t index)
{
    return &BUF_ITEMS(bundle->entries, struct bundle_entry)[index];
}

/* By position. An empty entry shares the offset of the next one, and goes before it. */
static int compare_entries(const void *left, const void *right)
{
    const struct bundle_entry *a = left;
    const struct bundle_entry *b = right;

    if (a->offset != b->offset)
        return compare_numbers(a->offset, b->offset);
    if (a->size != b->size)
        return compare_numbers(a->size, b->size);
    return compare_numbers(a->header_offset, b->header_offset);
}

static bool read_bundle_entry(const struct bundle *bundle, size_t header_offset,
                              struct bundle_entry *entry)
{
    const struct container *container = bundle->container;
    const struct slice bytes = slice_from(container->bytes, bundle->start);
    const struct slice header = slice_from(bytes, header_offset);
    const uint64_t id_length = FIELD_READ(header, struct bundle_entry_header, id_length);

    *entry = (struct bundle_entry){.header_offset = header_offset,
                                   .offset = FIELD_READ(header, struct bundle_entry_header, offset),
                                   .size = FIELD_READ(header, struct bundle_entry_header, size)};
    if (id_length == 0 ||
        !slice_cut(header, sizeof(struct bundle_entry_header), id_length, &entry->id))
        return container_fail(container, bundle->start + header_offset,
                              "the bundle's table of entries is damaged or cut short");
    if (!slice_holds(bytes, entry->offset, entry->size))
        return container_fail(container, bundle->start + header_offset,
                              "entry '%.*s' ends past the end of the file", SLICE_ARGS(entry->id));
    return true;
}

static bool read_table(struct bundle *bundle)
{
    const struct slice bytes = slice_from(bundle->container->bytes, bundle->start);
    const uint64_t count = FIELD_READ(bytes, struct bundle_header, entry_count);

    if (bytes.length < sizeof(struct bundle_header) ||
        count > bytes.length / sizeof(struct bundle_entry_header))
        return container_fail(bundle->container,
                              bundle->start + offsetof(struct bundle_header, entry_count),
                              "the bundle declares more entries than the file could hold");
    bundle->table_end = sizeof(struct bundle_header);
    for (uint64_t i = 0; i < count; i++) {
        struct bundle_entry entry;
        if (!read_bundle_entry(bundle, bundle->table_end, &entry))
            return false;
        if (!lbi_buf_append(&bundle->entries, &entry, sizeof entry))
            return false;
        bundle->table_end += sizeof(struct bundle_entry_header) + entry.id.length;
    }
    lbi_buf_sort(&bundle->entries, sizeof(struct bundle_entry), compare_entries);
    return true;
}

/* Finds where the last entry ends, counted from the start of the container. Refuses entries that
 * overlap. */
static bool find_end(const struct bundle *bundle, size_t *end)
{
    uint64_t used = bundle->table_end;

    for (size_t i = 0; i < entry_count(bundle); i++) {
        const struct bundle_entry *entry = entry_at(bundle, i);
        const bool has_no_place = entry->offset == 0 && entry->size == 0;
        if (has_no_place)
            continue;
        if (entry->offset < used)
            return container_fail(bundle->container, bundle->start + entry->header_offset,
                                  "entry '%.*s' overlaps another, or the table",
                                  SLICE_ARGS(entry->id));
        used = entry->offset + entry->size;
    }
    *end = bundle->start + used;
    return true;
}

/* A bundle does not record its alignment. The first offset other than 0 is a multiple of it, and
 * never moves. So the largest power of two that divides that offset is safe, and the same in every
 * run. */
static uint64_t guess_alignment(const struct bundle *bundle)
{
    for (size_t i = 0; i < entry_count(bundle); i++) {
        const uint64_t offset = entry_at(bundle, i)->offset;
        const uint64_t lowest_bit = offset & -offset;
        if (offset > 0)
            return smaller(lowest_bit, LARGEST_ALIGNMENT);
    }
    return 1;
}

/* Replaces an entry's bytes and the zeros behind them. Returns how far the later entries shift,
 * which wraps if they move back. */
static uint64_t replace_entry(const struct bundle *bundle, size_t index, struct splice *edits,
                              uint64_t alignment)
{
    const struct container *container = bundle->container;
    const struct bundle_entry *entry = entry_at(bundle, index);
    const size_t start = bundle->start + entry->offset;
    const size_t end = start + entry->size;
    const uint64_t new_size = entry->size + lbi_splice_growth(edits, 0);
    uint64_t old_padding = 0;
    uint64_t new_padding = 0;

    if (index + 1 < entry_count(bundle)) {
        const size_t next = bundle->start + entry_at(bundle, index + 1)->offset;
        old_padding = lbi_text_skip_zeros(slice_range(container->bytes, 0, next), end) - end;
        new_padding = lbi_splice_gap(old_padding, entry->size, new_size, alignment);
    }
    lbi_splice_nest(container->splice, start, end, edits,
                    slice_range(container->bytes, start, end));
    lbi_splice_zeros(container->splice, end, end + old_padding, new_padding);
    FIELD_SPLICE(container->splice, bundle->start + entry->header_offset,
                 struct bundle_entry_header, size, new_size);
    return (new_size + new_padding) - (entry->size + old_padding);
}

static bool visit_entries(const struct bundle *bundle, struct splice *edits)
{
    struct container *container = bundle->container;
    const uint64_t alignment = guess_alignment(bundle);
    uint64_t shift = 0;

    for (size_t i = 0; i < entry_count(bundle); i++) {
        const struct bundle_entry *entry = entry_at(bundle, i);
        const uint8_t *data = container->bytes.data + bundle->start + entry->offset;
        const struct member member = {.name = entry->id,
                                      .bytes = slice_make(data, entry->size),
                                      .stored_at = data,
                                      .is_host_entry = slice_starts(entry->id, "host-"),
                                      .edits = container->splice ? edits : NULL};
        if (shift != 0)
            FIELD_SPLICE(container->splice, bundle->start + entry->header_offset,
                         struct bundle_entry_header, offset, entry->offset + shift);
        if (!lbi_container_visit_numbered(container, member))
            return false;
        if (!splice_is_empty(edits))
            shift += replace_entry(bundle, i, edits, alignment);
    }
    return true;
}

bool lbi_bundle_walk(struct container *container, size_t start, size_t *end)
{
    struct bundle bundle = {
        .container = container, .start = start, .entries = buf_new(container->ctx)};
    struct splice edits = lbi_splice_new(container->ctx, container->file);
    bool ok = read_table(&bundle);

    if (ok)
        ok = find_end(&bundle, end);
    if (ok)
        ok = visit_entries(&bundle, &edits);
    lbi_splice_free(&edits);
    lbi_buf_free(&bundle.entries);
    return ok;
}
