/* Compression and hashing. Each library can be left out of a build. */
#ifndef LB_FORMAT_CONTAINER_CODEC_H
#define LB_FORMAT_CONTAINER_CODEC_H

#include "base/buf.h"

enum codec { CODEC_ZLIB, CODEC_ZSTD, CODEC_LZ4 };
/* How hard to compress. The utmost is many times slower, and is for an image that must fit. */
enum effort { EFFORT_USUAL, EFFORT_HIGH, EFFORT_UTMOST };
enum { BUNDLE_HASH_BYTES = 8 };

/* A compressed stream. "Plain" is its contents once they are decompressed. */
struct packed {
    enum codec codec;
    struct slice bytes;
    uint64_t plain_size; /* as declared */
    struct lb_location at;
    size_t consumed; /* set by lbi_codec_unpack: the length of the stream */
};

/* Replaces the contents of `plain`. Memory follows what the stream really yields, not what it
 * declares. */
bool lbi_codec_unpack(struct packed *packed, struct buf *plain);
/* Compresses into `out`, which must be empty. The codec must be in this build; a successful
 * lbi_codec_unpack shows that it is. */
bool lbi_codec_pack(enum codec codec, enum effort effort, struct slice plain, struct buf *out);
/* Whether the build has libmd. */
bool lbi_codec_can_hash(void);
/* The first bytes of the MD5; zeros in a build without libmd. */
void lbi_codec_hash(struct slice bytes, uint8_t hash[BUNDLE_HASH_BYTES]);
/* Reports that the input needs a library that this build lacks. Returns false. */
bool lbi_codec_fail_missing(struct lb_ctx *ctx, struct lb_location at, const char *library);

#endif
