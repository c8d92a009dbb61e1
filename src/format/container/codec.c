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
#include <lz4hc.h>
#endif
#ifdef HAVE_LIBMD
#include <md5.h>
#endif

#include "base/limit.h"

enum outcome { UNPACKED, BUFFER_FULL, BROKEN, OUT_OF_MEMORY, FAILURE_REPORTED };

/* Unpacks into plain->data, up to `capacity` bytes, and sets plain->length. */
typedef enum outcome unpack_fn(struct packed *packed, struct buf *plain, size_t capacity);
/* With a buffer of the size that the library asks for, packing can only fail for want of memory. */
typedef bool pack_fn(struct slice plain, enum effort effort, struct buf *out);

#ifdef HAVE_ZLIB
static enum outcome unpack_zlib(struct packed *packed, struct buf *plain, size_t capacity)
{
    uLongf produced = capacity;
    uLong consumed = packed->bytes.length;
    const int result = uncompress2(plain->data, &produced, packed->bytes.data, &consumed);

    plain->length = produced;
    packed->consumed = consumed;
    switch (result) {
    case Z_OK:
        return UNPACKED;
    case Z_BUF_ERROR:
        return BUFFER_FULL;
    case Z_MEM_ERROR:
        return OUT_OF_MEMORY;
    default:
        return BROKEN;
    }
}

static bool pack_zlib(struct slice plain, enum effort effort, struct buf *out)
{
    const int level = effort == EFFORT_USUAL ? Z_DEFAULT_COMPRESSION : Z_BEST_COMPRESSION;
    uLongf length = compressBound(plain.length);

    if (!lbi_buf_reserve(out, length))
        return false;
    if (compress2(out->data, &length, plain.data, plain.length, level) != Z_OK)
        return lbi_diag_no_memory(out->ctx);
    out->length = length;
    return true;
}
#else
#define unpack_zlib NULL
#define pack_zlib NULL
#endif

#ifdef HAVE_ZSTD
static enum outcome unpack_zstd(struct packed *packed, struct buf *plain, size_t capacity)
{
    const unsigned long long framed =
        ZSTD_getFrameContentSize(packed->bytes.data, packed->bytes.length);

    packed->consumed = ZSTD_findFrameCompressedSize(packed->bytes.data, packed->bytes.length);
    if (ZSTD_isError(packed->consumed) ||
        (framed != ZSTD_CONTENTSIZE_UNKNOWN && framed != packed->plain_size))
        return BROKEN;
    const size_t result =
        ZSTD_decompress(plain->data, capacity, packed->bytes.data, packed->consumed);
    switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_no_error:
        plain->length = result;
        return UNPACKED;
    case ZSTD_error_dstSize_tooSmall:
        return BUFFER_FULL;
    case ZSTD_error_memory_allocation:
        return OUT_OF_MEMORY;
    default:
        return BROKEN;
    }
}

static bool pack_zstd(struct slice plain, enum effort effort, struct buf *out)
{
    static const int levels[] = {[EFFORT_USUAL] = 3, [EFFORT_HIGH] = 9, [EFFORT_UTMOST] = 19};
    const size_t capacity = ZSTD_compressBound(plain.length);

    if (!lbi_buf_reserve(out, capacity))
        return false;
    ZSTD_CCtx *packer = ZSTD_createCCtx();
    if (!packer)
        return lbi_diag_no_memory(out->ctx);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel, levels[effort]);
    /* As clang does: the members of a bundle are alike, and may be far apart. */
    ZSTD_CCtx_setParameter(packer, ZSTD_c_enableLongDistanceMatching, 1);
    const size_t length = ZSTD_compress2(packer, out->data, capacity, plain.data, plain.length);
    ZSTD_freeCCtx(packer);
    if (ZSTD_isError(length))
        return lbi_diag_no_memory(out->ctx);
    out->length = length;
    return true;
}
#else
#define unpack_zstd NULL
#define pack_zstd NULL
#endif

#ifdef HAVE_LZ4
static enum outcome unpack_lz4(struct packed *packed, struct buf *plain, size_t capacity)
{
    if (packed->bytes.length > INT_MAX || capacity > INT_MAX)
        return BROKEN;
    const int length =
        LZ4_decompress_safe_partial((const char *)packed->bytes.data, (char *)plain->data,
                                    (int)packed->bytes.length, (int)capacity, (int)capacity);
    if (length < 0)
        return BROKEN;
    plain->length = (size_t)length;
    packed->consumed = packed->bytes.length;
    /* The partial decoder stops at the capacity with no error, so there may be more. */
    return plain->length == capacity ? BUFFER_FULL : UNPACKED;
}

static bool pack_lz4(struct slice plain, enum effort effort, struct buf *out)
{
    const int level = effort == EFFORT_UTMOST ? LZ4HC_CLEVEL_MAX : LZ4HC_CLEVEL_DEFAULT;

    if (plain.length > LZ4_MAX_INPUT_SIZE)
        return diag_fail(out->ctx, DIAG_LIMIT, at_nowhere(), "a member is too large for LZ4");
    const int capacity = LZ4_compressBound((int)plain.length);
    if (!lbi_buf_reserve(out, (size_t)capacity))
        return false;
    const int length = LZ4_compress_HC((const char *)plain.data, (char *)out->data,
                                       (int)plain.length, capacity, level);
    if (length <= 0)
        return lbi_diag_no_memory(out->ctx);
    out->length = (size_t)length;
    return true;
}
#else
#define unpack_lz4 NULL
#define pack_lz4 NULL
#endif

static const struct {
    const char *name;
    unpack_fn *unpack;
    pack_fn *pack;
} codecs[] = {
    [CODEC_ZLIB] = {"zlib", unpack_zlib, pack_zlib},
    [CODEC_ZSTD] = {"zstd", unpack_zstd, pack_zstd},
    [CODEC_LZ4] = {"lz4", unpack_lz4, pack_lz4},
};

bool lbi_codec_fail_missing(struct lb_ctx *ctx, struct lb_location at, const char *library)
{
    return diag_fail(ctx, DIAG_UNSUPPORTED, at,
                     "this input needs %s, and launchbounds was built without it", library);
}

/* The declared size is input, and may be false. So the buffer starts at a size that nearly every
 * real stream fits, and grows only when a stream has filled it. */
static uint64_t first_capacity(const struct packed *packed)
{
    enum { LIKELY_RATIO = 64, LEAST = 16 << 20, MOST = 64 << 20 };

    return larger(LEAST, smaller(MOST, LIKELY_RATIO * (uint64_t)packed->bytes.length));
}

static enum outcome unpack_into_growing_buffer(struct packed *packed, struct buf *plain)
{
    enum { GROWTH = 4 };
    /* One byte more than declared shows a stream that is too long. */
    const uint64_t most = packed->plain_size + 1;
    uint64_t capacity = smaller(first_capacity(packed), most);

    for (;;) {
        plain->length = 0;
        /* Each try starts over, so a realloc would copy the old contents for nothing. A buf keeps
         * one byte spare, and thus also grows if the two are equal. */
        if (capacity >= plain->capacity)
            lbi_buf_free(plain);
        if (!lbi_buf_reserve(plain, (size_t)capacity))
            return FAILURE_REPORTED;
        const enum outcome outcome = codecs[packed->codec].unpack(packed, plain, (size_t)capacity);
        if (outcome != BUFFER_FULL || capacity == most)
            return outcome;
        capacity = smaller(capacity * GROWTH, most);
    }
}

bool lbi_codec_unpack(struct packed *packed, struct buf *plain)
{
    const char *name = codecs[packed->codec].name;

    if (!codecs[packed->codec].unpack)
        return lbi_codec_fail_missing(plain->ctx, packed->at, name);
    if (packed->plain_size > LIMIT_MEMBER)
        return diag_fail(plain->ctx, DIAG_LIMIT, packed->at,
                         "a member declares %" PRIu64 " bytes, more than the limit of 4 GiB",
                         packed->plain_size);
    const enum outcome outcome = unpack_into_growing_buffer(packed, plain);
    if (outcome == FAILURE_REPORTED)
        return false;
    if (outcome == OUT_OF_MEMORY)
        return lbi_diag_no_memory(plain->ctx);
    if (outcome != UNPACKED || plain->length != packed->plain_size)
        return diag_fail(plain->ctx, DIAG_MALFORMED, packed->at,
                         "the %s stream is broken, or does not hold the %" PRIu64 " bytes declared",
                         name, packed->plain_size);
    return true;
}

bool lbi_codec_pack(enum codec codec, enum effort effort, struct slice plain, struct buf *out)
{
    return codecs[codec].pack(plain, effort, out);
}

#ifdef HAVE_LIBMD
bool lbi_codec_can_hash(void)
{
    return true;
}

void lbi_codec_hash(struct slice bytes, uint8_t hash[BUNDLE_HASH_BYTES])
{
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5_CTX state;

    MD5Init(&state);
    MD5Update(&state, bytes.data, bytes.length);
    MD5Final(digest, &state);
    memcpy(hash, digest, BUNDLE_HASH_BYTES);
}
#else
bool lbi_codec_can_hash(void)
{
    return false;
}

void lbi_codec_hash(struct slice bytes, uint8_t hash[BUNDLE_HASH_BYTES])
{
    (void)bytes;
    memset(hash, 0, BUNDLE_HASH_BYTES);
}
#endif
