/* Compressed clang offload bundles (CCOB), versions 1 to 3: a header, then one stream that holds a
 * plain bundle. */
#include "format/container/compressed_bundle.h"
#include "base/limit.h"
#include "format/container/bundle.h"
#include "format/container/codec.h"

enum { SIZES_FIELD = 8, METHOD_ZLIB = 0, METHOD_ZSTD = 1 };

/* The header is the magic, the version, the method, these two sizes, and the hash. */
struct shape {
    size_t total_width, plain_width;
};

static size_t header_size(struct shape shape)
{
    return SIZES_FIELD + shape.total_width + shape.plain_width + BUNDLE_HASH_BYTES;
}

static bool read_header(struct container *container, size_t start, struct shape *shape,
                        struct packed *packed)
{
    static const struct shape shapes[] = {{0, 4}, {4, 4}, {8, 8}};
    const struct slice rest = slice_from(container->bytes, start);
    const uint64_t version = slice_le(rest, 4, 2);
    const uint64_t method = slice_le(rest, 6, 2);

    if (rest.length < header_size(shapes[0]))
        return container_fail(container, start, "the compressed bundle is cut short");
    if (version == 0 || version > COUNT_OF(shapes) || method > METHOD_ZSTD)
        return diag_fail(container->ctx, DIAG_UNSUPPORTED, at_offset(container->file, start),
                         "compressed bundle version %" PRIu64 " with method %" PRIu64
                         " is not supported",
                         version, method);
    *shape = shapes[version - 1];
    /* Version 1 has no total size: it ends where its stream does. */
    const uint64_t total =
        shape->total_width > 0 ? slice_le(rest, SIZES_FIELD, shape->total_width) : rest.length;
    if (total < header_size(*shape) || total > rest.length)
        return container_fail(container, start + SIZES_FIELD,
                              "the compressed bundle's size is false, or the file is cut short");
    *packed = (struct packed){
        .codec = method == METHOD_ZLIB ? CODEC_ZLIB : CODEC_ZSTD,
        .bytes = slice_range(rest, header_size(*shape), total),
        .plain_size = slice_le(rest, SIZES_FIELD + shape->total_width, shape->plain_width),
        .at = at_offset(container->file, start)};
    return true;
}

static void check_hash(const struct container *container, const struct packed *packed,
                       struct slice plain)
{
    uint8_t hash[BUNDLE_HASH_BYTES];

    if (lbi_codec_hash(plain, hash) &&
        memcmp(hash, packed->bytes.data - sizeof hash, sizeof hash) != 0)
        diag_report(container->ctx, AS_WARNING, DIAG_HASH_MISMATCH, packed->at,
                    "the bundle's hash is not that of its contents, so comgr's cache may answer "
                    "with other code");
}

/* comgr keys its cache on the hash, so a stale one would bring back the old code. */
static bool pack_again(struct container *container, size_t end, struct shape shape,
                       const struct packed *packed, struct slice plain)
{
    struct buf stream = buf_new(container->ctx);
    uint8_t hash[BUNDLE_HASH_BYTES];

    if (!lbi_codec_hash(plain, hash))
        return lbi_codec_fail_missing(container->ctx, packed->at, "libmd");
    if (plain.length > LIMIT_MEMBER - LIMIT_MEMBER / 128)
        return diag_fail(container->ctx, DIAG_LIMIT, packed->at,
                         "the edited bundle would reach the limit of 4 GiB");
    const bool ok = lbi_codec_pack(packed->codec, plain, &stream);
    if (ok) {
        struct buf *out =
            lbi_splice_replace(container->splice, packed->at.offset + SIZES_FIELD, end);
        lbi_buf_append_le(out, header_size(shape) + stream.length, shape.total_width);
        lbi_buf_append_le(out, plain.length, shape.plain_width);
        lbi_buf_append(out, hash, sizeof hash);
        lbi_buf_append_slice(out, buf_slice(&stream));
    }
    lbi_buf_free(&stream);
    return ok;
}

bool lbi_compressed_bundle_walk(struct container *container, size_t start, size_t *end)
{
    struct splice edits = lbi_splice_new(container->ctx);
    struct buf plain = buf_new(container->ctx);
    struct buf edited = buf_new(container->ctx);
    struct container inner = *container;
    struct shape shape = {0};
    struct packed packed = {0};
    size_t inner_end = 0;
    bool ok = read_header(container, start, &shape, &packed) && lbi_codec_unpack(&packed, &plain);

    inner.bytes = buf_slice(&plain);
    inner.splice = container->splice ? &edits : NULL;
    if (ok && !slice_starts(inner.bytes, BUNDLE_MAGIC))
        ok = container_fail(container, start, "the compressed bundle does not hold a bundle");
    if (ok) {
        *end = start + header_size(shape) +
               (shape.total_width > 0 ? packed.bytes.length : packed.consumed);
        lbi_container_end_image_at(container, *end);
        inner.read_only = container->read_only;
        check_hash(container, &packed, inner.bytes);
        ok = lbi_bundle_walk(&inner, 0, &inner_end);
    }
    if (ok && !splice_is_empty(&edits))
        ok = lbi_splice_to_buf(&edits, inner.bytes, &edited) &&
             pack_again(container, *end, shape, &packed, buf_slice(&edited));
    lbi_splice_free(&edits);
    lbi_buf_free(&plain);
    lbi_buf_free(&edited);
    return ok;
}
