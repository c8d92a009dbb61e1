/* Plain clang offload bundles: a table of entries, then their bytes. */
#include "format/container/bundle.h"
#include "base/text.h"

enum { COUNT_FIELD = 24, TABLE_START = 32, ENTRY_FIELDS = 24, LARGEST_ALIGNMENT = 1 << 16 };

struct entry {
    size_t field; /* where its offset and size are stored */
    uint64_t offset, size;
    struct slice id;
};

/* By position. An empty entry shares the offset of the next one, and goes before it. */
static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    if (a->offset != b->offset)
        return compare_numbers(a->offset, b->offset);
    return a->size != b->size ? compare_numbers(a->size, b->size)
                              : compare_numbers(a->field, b->field);
}

static bool read_table(struct container *container, size_t start, struct buf *entries, size_t *end)
{
    const struct slice bundle = slice_from(container->bytes, start);
    const uint64_t count = slice_le(bundle, COUNT_FIELD, 8);
    uint64_t used = TABLE_START;

    if (bundle.length < TABLE_START || count > bundle.length / ENTRY_FIELDS)
        return container_fail(container, start + COUNT_FIELD,
                              "the bundle declares more entries than the file could hold");
    for (uint64_t i = 0; i < count; i++) {
        struct entry entry = {used, slice_le(bundle, used, 8), slice_le(bundle, used + 8, 8), {0}};
        if (!slice_cut(bundle, used + ENTRY_FIELDS, slice_le(bundle, used + 16, 8), &entry.id) ||
            entry.id.length == 0)
            return container_fail(container, start + used,
                                  "the bundle's table of entries is damaged or cut short");
        if (!slice_holds(bundle, entry.offset, entry.size))
            return container_fail(container, start + used,
                                  "entry '%.*s' ends past the end of the file",
                                  SLICE_ARGS(entry.id));
        used += ENTRY_FIELDS + entry.id.length;
        if (!lbi_buf_append(entries, &entry, sizeof entry))
            return false;
    }
    lbi_buf_sort(entries, sizeof(struct entry), compare_entries);
    for (size_t i = 0; i < BUF_COUNT(*entries, struct entry); i++) {
        const struct entry *entry = &BUF_ITEMS(*entries, struct entry)[i];
        if (entry->offset < used && (entry->size > 0 || entry->offset > 0))
            return container_fail(container, start + entry->field,
                                  "entry '%.*s' overlaps another, or the table",
                                  SLICE_ARGS(entry->id));
        used = larger(used, entry->offset + entry->size);
    }
    *end = start + used;
    lbi_container_end_image_at(container, *end);
    return true;
}

/* A bundle does not record its alignment. The first offset is a multiple of it, and never moves. */
static uint64_t alignment_of(const struct entry *entries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (entries[i].offset > 0)
            return smaller(entries[i].offset & -entries[i].offset, LARGEST_ALIGNMENT);
    return 1;
}

/* Returns how far the entries behind it move, modulo 2^64. */
static uint64_t replace_entry(struct container *container, size_t start, const struct entry *entry,
                              const struct entry *next, struct slice bytes, uint64_t alignment)
{
    const size_t end = start + entry->offset + entry->size;
    const uint64_t gap =
        next
            ? lbi_text_skip_zeros(slice_range(container->bytes, 0, start + next->offset), end) - end
            : 0;
    const uint64_t new_gap = next ? lbi_splice_gap(gap, entry->size, bytes.length, alignment) : 0;
    struct buf *out = lbi_splice_replace(container->splice, start + entry->offset, end + gap);

    lbi_buf_append_slice(out, bytes);
    lbi_buf_append_zeros(out, new_gap);
    lbi_splice_le(container->splice, start + entry->field + 8, bytes.length, 8);
    return bytes.length + new_gap - entry->size - gap;
}

bool lbi_bundle_walk(struct container *container, size_t start, size_t *end)
{
    struct buf table = buf_new(container->ctx);
    struct buf replacement = buf_new(container->ctx);
    bool ok = read_table(container, start, &table, end);
    const struct entry *entries = BUF_ITEMS(table, struct entry);
    const size_t count = BUF_COUNT(table, struct entry);
    const uint64_t alignment = alignment_of(entries, count);
    uint64_t shift = 0;

    for (size_t i = 0; ok && i < count; i++) {
        const struct slice bytes =
            slice_make(container->bytes.data + start + entries[i].offset, entries[i].size);
        if (shift != 0)
            lbi_splice_le(container->splice, start + entries[i].field, entries[i].offset + shift,
                          8);
        replacement.length = 0;
        ok = lbi_container_visit_numbered(container,
                                          (struct member){entries[i].id, bytes, bytes.data,
                                                          container->splice ? &replacement : NULL});
        if (ok && replacement.length > 0)
            shift +=
                replace_entry(container, start, &entries[i], i + 1 < count ? &entries[i + 1] : NULL,
                              buf_slice(&replacement), alignment);
    }
    lbi_buf_free(&replacement);
    lbi_buf_free(&table);
    return ok;
}
