#include "format/container/codec.h"

#include <limits.h>

#ifdef HAVE_ZLIB
#define ZLIB_CONST
#include <zlib.h>
#endif
#ifdef HAVE_ZSTD
#include <zstd.h>
#include <zstd_errors.h>
#endif
#ifdef HAVE_LZ4
#include <lz4.h>
#endif
#ifdef HAVE_LIBMD
#include <md5.h>
#endif

#include "base/limit.h"

enum outcome { UNPACKED, OUT_OF_ROOM, BROKEN, OUT_OF_MEMORY };

/* Unpacks into plain->data, up to `room` bytes, and sets plain->length. */
typedef enum outcome unpack_fn(struct packed *packed, struct buf *plain, size_t room);
typedef bool pack_fn(struct slice plain, struct buf *out);

#ifdef HAVE_ZLIB
static enum outcome unpack_zlib(struct packed *packed, struct buf *plain, size_t room)
{
    uLongf produced = room;
    uLong consumed = packed->bytes.length;
    const int result = uncompress2(plain->data, &produced, packed->bytes.data, &consumed);

    plain->length = produced;
    packed->consumed = consumed;
    if (result == Z_OK || result == Z_BUF_ERROR)
        return result == Z_OK ? UNPACKED : OUT_OF_ROOM;
    return result == Z_MEM_ERROR ? OUT_OF_MEMORY : BROKEN;
}

static bool pack_zlib(struct slice plain, struct buf *out)
{
    uLongf length = compressBound(plain.length);

    if (!lbi_buf_reserve(out, length) ||
        compress2(out->data, &length, plain.data, plain.length, Z_DEFAULT_COMPRESSION) != Z_OK)
        return false;
    out->length = length;
    return true;
}
#else
#define unpack_zlib NULL
#define pack_zlib NULL
#endif

#ifdef HAVE_ZSTD
static enum outcome unpack_zstd(struct packed *packed, struct buf *plain, size_t room)
{
    const unsigned long long framed =
        ZSTD_getFrameContentSize(packed->bytes.data, packed->bytes.length);

    packed->consumed = ZSTD_findFrameCompressedSize(packed->bytes.data, packed->bytes.length);
    if (ZSTD_isError(packed->consumed) ||
        (framed != ZSTD_CONTENTSIZE_UNKNOWN && framed != packed->plain_size))
        return BROKEN;
    const size_t result = ZSTD_decompress(plain->data, room, packed->bytes.data, packed->consumed);
    if (ZSTD_getErrorCode(result) == ZSTD_error_dstSize_tooSmall)
        return OUT_OF_ROOM;
    if (ZSTD_isError(result))
        return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? OUT_OF_MEMORY : BROKEN;
    plain->length = result;
    return UNPACKED;
}

/* As clang does: the members are alike, and may be far apart. */
static bool pack_zstd(struct slice plain, struct buf *out)
{
    const size_t room = ZSTD_compressBound(plain.length);
    ZSTD_CCtx *packer = lbi_buf_reserve(out, room) ? ZSTD_createCCtx() : NULL;

    if (!packer)
        return false;
    ZSTD_CCtx_setParameter(packer, ZSTD_c_enableLongDistanceMatching, 1);
    const size_t length = ZSTD_compress2(packer, out->data, room, plain.data, plain.length);
    ZSTD_freeCCtx(packer);
    out->length = ZSTD_isError(length) ? 0 : length;
    return out->length > 0;
}
#else
#define unpack_zstd NULL
#define pack_zstd NULL
#endif

#ifdef HAVE_LZ4
static enum outcome unpack_lz4(struct packed *packed, struct buf *plain, size_t room)
{
    if (packed->bytes.length > INT_MAX || room > INT_MAX)
        return BROKEN;
    const int length =
        LZ4_decompress_safe_partial((const char *)packed->bytes.data, (char *)plain->data,
                                    (int)packed->bytes.length, (int)room, (int)room);
    if (length < 0)
        return BROKEN;
    plain->length = (size_t)length;
    packed->consumed = packed->bytes.length;
    return plain->length == room ? OUT_OF_ROOM : UNPACKED;
}
#else
#define unpack_lz4 NULL
#endif

static const struct {
    const char *name;
    unpack_fn *unpack;
    pack_fn *pack;
} codecs[] = {
    [CODEC_ZLIB] = {"zlib", unpack_zlib, pack_zlib},
    [CODEC_ZSTD] = {"zstd", unpack_zstd, pack_zstd},
    [CODEC_LZ4] = {"lz4", unpack_lz4, NULL},
};

bool lbi_codec_fail_missing(struct lb_ctx *ctx, struct lb_location at, const char *library)
{
    return diag_fail(ctx, DIAG_UNSUPPORTED, at,
                     "this input needs %s, and launchbounds was built without it", library);
}

bool lbi_codec_unpack(struct packed *packed, struct buf *plain)
{
    /* Nearly every real stream fits the first try. One byte more than declared shows a stream that
     * is too long. */
    const uint64_t most = packed->plain_size + 1;
    uint64_t room = larger((uint64_t)16 << 20,
                           smaller((uint64_t)64 << 20, 64 * (uint64_t)packed->bytes.length));
    enum outcome outcome = OUT_OF_ROOM;

    if (!codecs[packed->codec].unpack)
        return lbi_codec_fail_missing(plain->ctx, packed->at, codecs[packed->codec].name);
    if (packed->plain_size > LIMIT_MEMBER)
        return diag_fail(plain->ctx, DIAG_LIMIT, packed->at,
                         "a member declares %" PRIu64 " bytes, more than the limit of 4 GiB",
                         packed->plain_size);
    for (uint64_t tried = 0; outcome == OUT_OF_ROOM && tried < most; room *= 4) {
        tried = smaller(room, most);
        plain->length = 0;
        if (tried >= plain->capacity)
            lbi_buf_free(plain);
        if (!lbi_buf_reserve(plain, (size_t)tried))
            return false;
        outcome = codecs[packed->codec].unpack(packed, plain, (size_t)tried);
    }
    if (outcome == OUT_OF_MEMORY)
        return lbi_diag_no_memory(plain->ctx);
    return (outcome == UNPACKED && plain->length == packed->plain_size) ||
           diag_fail(plain->ctx, DIAG_MALFORMED, packed->at,
                     "the %s stream is broken, or does not hold the %" PRIu64 " bytes declared",
                     codecs[packed->codec].name, packed->plain_size);
}

bool lbi_codec_pack(enum codec codec, struct slice plain, struct buf *out)
{
    return codecs[codec].pack(plain, out) || lbi_diag_no_memory(out->ctx);
}

bool lbi_codec_hash(struct slice bytes, uint8_t hash[BUNDLE_HASH_BYTES])
{
#ifdef HAVE_LIBMD
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5_CTX state;

    MD5Init(&state);
    MD5Update(&state, bytes.data, bytes.length);
    MD5Final(digest, &state);
    memcpy(hash, digest, BUNDLE_HASH_BYTES);
    return true;
#else
    (void)bytes;
    memset(hash, 0, BUNDLE_HASH_BYTES);
    return false;
#endif
}
