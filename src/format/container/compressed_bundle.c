/* Compressed clang offload bundles, as --offload-compress writes them: a header, then one stream
 * that holds a plain bundle (bundle.c). The layout is from "Compression and Decompression" in
 * LLVM's clang/docs/ClangOffloadBundler.rst. Integers are little-endian.
 *
 *                    bytes in version
 *     field           1    2    3
 *     magic           4    4    4     COMPRESSED_BUNDLE_MAGIC
 *     version         2    2    2
 *     method          2    2    2     METHOD_ZLIB or METHOD_ZSTD
 *     total size      -    4    8     of the header and the stream; version 1 ends with its stream
 *     plain size      4    4    8     of the plain bundle
 *     hash            8    8    8     the start of the plain bundle's MD5
 *
 * An edited bundle keeps its version and its method. */
#include "base/limit.h"
#include "format/container/codec.h"
#include "format/container/container.h"
#include "format/elf/field.h"

/* What all versions share. */
struct header_start {
    char magic[4];
    uint16_t version, method;
};

enum { METHOD_ZLIB = 0, METHOD_ZSTD = 1 };
enum { FIRST_VERSION = 1, LAST_VERSION = 3 };

/* The widths of the two sizes, by version. */
static const struct size_widths {
    size_t total, plain;
} widths_of_version[] = {[1] = {0, 4}, [2] = {4, 4}, [3] = {8, 8}};

struct compressed_bundle {
    struct container *container;
    size_t start; /* of the magic, in the container */
    struct size_widths widths;
    struct slice hash;
    struct packed stream;
};

static size_t header_size(struct size_widths widths)
{
    return sizeof(struct header_start) + widths.total + widths.plain + BUNDLE_HASH_BYTES;
}

static bool has_total_size(const struct compressed_bundle *bundle)
{
    return bundle->widths.total > 0;
}

static bool read_header(struct compressed_bundle *bundle)
{
    const struct container *container = bundle->container;
    const struct lb_location at = at_offset(container->file, bundle->start);
    const struct slice bytes = slice_from(container->bytes, bundle->start);
    const uint64_t version = FIELD_READ(bytes, struct header_start, version);
    const uint64_t method = FIELD_READ(bytes, struct header_start, method);

    if (bytes.length < header_size(widths_of_version[FIRST_VERSION]))
        return container_fail(container, bundle->start, "the compressed bundle is cut short");
    if (version < FIRST_VERSION || version > LAST_VERSION ||
        (method != METHOD_ZLIB && method != METHOD_ZSTD))
        return diag_fail(container->ctx, DIAG_UNSUPPORTED, at,
                         "compressed bundle version %" PRIu64 " with method %" PRIu64
                         " is not supported",
                         version, method);
    bundle->widths = widths_of_version[version];

    const size_t total_size_offset = sizeof(struct header_start);
    const size_t plain_size_offset = total_size_offset + bundle->widths.total;
    const size_t hash_offset = plain_size_offset + bundle->widths.plain;
    const size_t stream_offset = header_size(bundle->widths);
    uint64_t total_size = bytes.length;
    if (has_total_size(bundle))
        total_size = slice_le(bytes, total_size_offset, bundle->widths.total);
    if (total_size < stream_offset || total_size > bytes.length)
        return container_fail(container, bundle->start + total_size_offset,
                              "the compressed bundle's size is false, or the file is cut short");
    bundle->hash = slice_range(bytes, hash_offset, stream_offset);
    bundle->stream =
        (struct packed){.codec = method == METHOD_ZLIB ? CODEC_ZLIB : CODEC_ZSTD,
                        .bytes = slice_range(bytes, stream_offset, total_size),
                        .plain_size = slice_le(bytes, plain_size_offset, bundle->widths.plain),
                        .at = at};
    return true;
}

static void check_hash(const struct compressed_bundle *bundle, struct slice plain)
{
    uint8_t hash[BUNDLE_HASH_BYTES];

    if (!lbi_codec_can_hash())
        return;
    lbi_codec_hash(plain, hash);
    if (!slice_equal(bundle->hash, slice_make(hash, sizeof hash)))
        diag_report(bundle->container->ctx, AS_WARNING, DIAG_HASH_MISMATCH, bundle->stream.at,
                    "the bundle's hash is not that of its contents, so comgr's cache may answer "
                    "with other code");
}

static bool unpack(struct compressed_bundle *bundle, struct buf *plain)
{
    if (!read_header(bundle))
        return false;
    if (!lbi_codec_unpack(&bundle->stream, plain))
        return false;
    if (!slice_starts(buf_slice(plain), BUNDLE_MAGIC))
        return container_fail(bundle->container, bundle->start,
                              "the compressed bundle does not hold a bundle");
    check_hash(bundle, buf_slice(plain));
    return true;
}

/* Known once the stream has been unpacked. */
static size_t end_of(const struct compressed_bundle *bundle)
{
    const size_t stream_length =
        has_total_size(bundle) ? bundle->stream.bytes.length : bundle->stream.consumed;

    return bundle->start + header_size(bundle->widths) + stream_length;
}

/* Replaces the sizes, the hash and the stream. comgr keys its cache on the hash, so a stale one
 * would bring back the old code. */
static bool pack_again(const struct compressed_bundle *bundle, struct slice plain)
{
    const struct container *container = bundle->container;
    /* A stream can be a little longer than its contents, and has to fit a 32-bit size too. */
    const uint64_t longest_plain = LIMIT_MEMBER - LIMIT_MEMBER / 128;
    struct buf stream = buf_new(container->ctx);
    uint8_t hash[BUNDLE_HASH_BYTES];

    if (!lbi_codec_can_hash())
        return lbi_codec_fail_missing(container->ctx, bundle->stream.at, "libmd");
    if (plain.length > longest_plain)
        return diag_fail(container->ctx, DIAG_LIMIT, bundle->stream.at,
                         "the edited bundle would reach the limit of 4 GiB");
    lbi_codec_hash(plain, hash);
    const bool ok = lbi_codec_pack(bundle->stream.codec, EFFORT_USUAL, plain, &stream);
    if (ok) {
        struct buf *out = lbi_splice_replace(
            container->splice, bundle->start + sizeof(struct header_start), end_of(bundle));
        /* In version 1 this width is 0, so nothing is written. */
        lbi_buf_append_le(out, header_size(bundle->widths) + stream.length, bundle->widths.total);
        lbi_buf_append_le(out, plain.length, bundle->widths.plain);
        lbi_buf_append(out, hash, sizeof hash);
        lbi_buf_append_slice(out, buf_slice(&stream));
    }
    lbi_buf_free(&stream);
    return ok;
}

/* Walks the plain bundle as a container of its own, and packs it again if a member changes. */
static bool walk_plain_bundle(const struct compressed_bundle *bundle, struct slice plain)
{
    struct container inner = *bundle->container;
    struct splice edits = lbi_splice_new(inner.ctx, inner.file);
    struct buf edited = buf_new(inner.ctx);
    size_t plain_end = 0;

    inner.bytes = plain;
    if (inner.splice)
        inner.splice = &edits;
    bool ok = lbi_bundle_walk(&inner, 0, &plain_end);
    if (ok && !splice_is_empty(&edits)) {
        ok = lbi_splice_to_buf(&edits, plain, &edited);
        if (ok)
            ok = pack_again(bundle, buf_slice(&edited));
    }
    lbi_splice_free(&edits);
    lbi_buf_free(&edited);
    return ok;
}

bool lbi_compressed_bundle_walk(struct container *container, size_t start, size_t *end)
{
    struct compressed_bundle bundle = {.container = container, .start = start};
    struct buf plain = buf_new(container->ctx);
    bool ok = unpack(&bundle, &plain);

    if (ok) {
        *end = end_of(&bundle);
        ok = walk_plain_bundle(&bundle, buf_slice(&plain));
    }
    lbi_buf_free(&plain);
    return ok;
}
