/* Each header is copied, and only its sizes, its flags and a cubin's copy of .nv.compat change. The
 * entries keep their order, which breaks ties in the driver, and their codecs, since an old driver
 * may not know another. */
#include "format/container/fatbin_writer.h"

#include "format/elf/object.h"

enum { PAYLOAD_ALIGNMENT = 8 };

/* To move an image costs a linked file its whole section once more. So these are tried in turn,
 * and only if none fits is the first taken. */
static const struct packing {
    enum effort effort;
    bool packs_plain; /* a replaced entry that was not compressed */
    bool packs_kept;  /* compressed entries that have no replacement */
} packings[] = {
    {EFFORT_HIGH, false, false},
    {EFFORT_HIGH, true, false},
    {EFFORT_UTMOST, true, false},
    {EFFORT_UTMOST, true, true},
};

struct writer {
    const struct container *container;
    struct slice header;
    const struct entry *entries;
    size_t count;
    const struct entry *model; /* one whose codec a plain entry may take, or NULL */
    struct buf plain, stream;  /* scratch space */
};

static const struct entry *find_model(const struct entry *entries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_compressed_ptx_or_cubin(&entries[i]) && codec_of(&entries[i]) != CODEC_ZLIB)
            return &entries[i];
    return NULL;
}

static bool store_compat(const struct container *container, const struct entry *entry,
                         struct slice compat, uint8_t *header)
{
    uint64_t offset = 0;
    uint64_t length = 0;

    if (!lbi_fatbin_entry_place(entry, &offset, &length) || length == 0)
        return true;
    if (compat.length == length && slice_holds(entry->header, offset + 1, length)) {
        if (offset < sizeof(struct entry_header))
            return container_fail(container, entry->offset,
                                  "a fatbin entry's copy of .nv.compat overlaps its fields");
        memcpy(header + offset + 1, compat.data, compat.length);
        return true;
    }
    return diag_fail(container->ctx, DIAG_UNSUPPORTED, at_offset(container->file, entry->offset),
                     "the entry of %s has no place for the %zu bytes of its cubin's .nv.compat; "
                     "edit the PTX before ptxas runs",
                     entry->name, compat.length);
}

/* The driver chooses a cubin by this copy, and a bound can change a byte of it. */
static bool copy_compat(const struct container *container, const struct entry *entry,
                        uint8_t *header)
{
    struct object cubin;

    if (entry->kind != KIND_CUBIN ||
        !lbi_object_is_for_machine(buf_slice(&entry->replacement), MACHINE_CUDA))
        return true;
    const bool ok =
        lbi_object_open(&cubin, container->ctx, container->file, buf_slice(&entry->replacement)) &&
        store_compat(container, entry,
                     lbi_object_section(&cubin, lbi_object_find_named(&cubin, ".nv.compat")),
                     header);
    lbi_object_close(&cubin);
    return ok;
}

static uint64_t padded(struct slice payload)
{
    return round_up(payload.length, PAYLOAD_ALIGNMENT);
}

/* `packer` is the entry whose codec made `payload` from `plain_size` bytes; NULL if it is plain. */
static bool append_entry(const struct writer *writer, const struct entry *entry,
                         struct slice payload, const struct entry *packer, size_t plain_size,
                         struct buf *out)
{
    const size_t start = out->length;

    if (!lbi_buf_append_slice(out, entry->header) || !lbi_buf_append_slice(out, payload) ||
        !lbi_buf_append_zeros(out, padded(payload) - payload.length))
        return false;
    uint8_t *header = out->data + start;
    FIELD_STORE(header, struct entry_header, payload_size, padded(payload));
    if (packer) {
        FIELD_STORE(header, struct entry_header, plain_size, plain_size);
        FIELD_STORE(header, struct entry_header, flags,
                    entry->flags | (packer->flags & (FLAG_LZ4 | FLAG_ZSTD)));
        if (codec_of(packer) != CODEC_ZLIB)
            FIELD_STORE(header, struct entry_header, packed_size, payload.length);
    }
    return copy_compat(writer->container, entry, header);
}

static bool pack(struct writer *writer, const struct entry *packer, enum effort effort,
                 struct slice plain)
{
    writer->stream.length = 0;
    return lbi_codec_pack(codec_of(packer), effort, plain, &writer->stream);
}

static bool append_replaced(struct writer *writer, const struct entry *entry,
                            const struct packing *packing, struct buf *out)
{
    const struct slice plain = buf_slice(&entry->replacement);
    const struct entry *packer = NULL;

    if (is_compressed_ptx_or_cubin(entry))
        packer = entry;
    else if (packing->packs_plain && entry->kind == KIND_CUBIN)
        packer = writer->model;
    if (packer && !pack(writer, packer, packing->effort, plain))
        return false;
    return append_entry(writer, entry, packer ? buf_slice(&writer->stream) : plain, packer,
                        plain.length, out);
}

static bool append_kept(struct writer *writer, const struct entry *entry,
                        const struct packing *packing, struct buf *out)
{
    if (packing->packs_kept && is_compressed_ptx_or_cubin(entry)) {
        if (!lbi_fatbin_entry_unpack(writer->container, entry, &writer->plain) ||
            !pack(writer, entry, packing->effort, buf_slice(&writer->plain)))
            return false;
        if (padded(buf_slice(&writer->stream)) < entry->payload.length)
            return append_entry(writer, entry, buf_slice(&writer->stream), entry,
                                writer->plain.length, out);
    }
    return lbi_buf_append_slice(out, entry->header) && lbi_buf_append_slice(out, entry->payload);
}

static bool make_image(struct writer *writer, const struct packing *packing, struct buf *image)
{
    image->length = 0;
    if (!lbi_buf_append_slice(image, writer->header))
        return false;
    for (size_t i = 0; i < writer->count; i++) {
        const struct entry *entry = &writer->entries[i];
        if (entry->replacement.length > 0 ? !append_replaced(writer, entry, packing, image)
                                          : !append_kept(writer, entry, packing, image))
            return false;
    }
    const size_t entries_size = image->length - writer->header.length;
    /* The driver reads this size as 32 bits with a sign. */
    if (entries_size > INT32_MAX)
        return diag_fail(image->ctx, DIAG_LIMIT, writer->container->file,
                         "the edited fatbin would be larger than the limit of 2 GiB");
    FIELD_STORE(image->data, struct fatbin_header, entries_size, entries_size);
    return true;
}

/* Leaves `image` as it is unless a denser one fits. */
static bool pack_to_fit(struct writer *writer, size_t room, struct buf *image)
{
    struct buf denser = buf_new(image->ctx);
    bool ok = true;

    for (size_t i = 1; ok && image->length > room && i < COUNT_OF(packings); i++) {
        ok = make_image(writer, &packings[i], &denser);
        if (ok && denser.length <= room) {
            const struct buf looser = *image;
            *image = denser;
            denser = looser;
        }
    }
    lbi_buf_free(&denser);
    return ok;
}

static bool has_replacement(const struct entry *entries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (entries[i].replacement.length > 0)
            return true;
    return false;
}

bool lbi_fatbin_write(struct container *container, size_t start, size_t end,
                      const struct entry *entries, size_t count)
{
    /* After an error nothing is written, so the work would be lost. */
    if (container->ctx->status != LB_OK || !has_replacement(entries, count))
        return ctx_can_go_on(container->ctx);
    struct buf image = buf_new(container->ctx);
    struct writer writer = {.container = container,
                            .header = slice_range(container->bytes, start, entries[0].offset),
                            .entries = entries,
                            .count = count,
                            .model = find_model(entries, count),
                            .plain = image,
                            .stream = image};
    const bool ok = make_image(&writer, &packings[0], &image) &&
                    pack_to_fit(&writer, lbi_container_room(container, start, end), &image);

    if (ok) {
        lbi_splice_zero_copy(container->splice, start, end, buf_slice(&image));
        lbi_splice_keep(container->splice, &image);
    } else {
        lbi_buf_free(&image);
    }
    lbi_buf_free(&writer.plain);
    lbi_buf_free(&writer.stream);
    return ok;
}
