/* MessagePack. msgpack-c decodes and encodes values, but it gives no offsets and allocates
 * whatever a header declares, so this walk finds and checks each value's bytes first. */
#ifndef LB_FORMAT_AMDGPU_PACK_H
#define LB_FORMAT_AMDGPU_PACK_H

#include "base/buf.h"

enum pack_kind { PACK_SCALAR, PACK_STRING, PACK_ARRAY, PACK_MAP };

struct pack_value {
    enum pack_kind kind;
    uint32_t count;          /* elements, pairs, or bytes of a string */
    size_t start, body, end; /* `body` follows the header */
};

struct pack {
    struct lb_ctx *ctx;
    struct lb_location origin;
    struct slice bytes;
};

/* Reads only the header at `at`. For an array or a map, `end` is `body`. */
bool lbi_pack_open(const struct pack *pack, size_t at, struct pack_value *value);
/* Reads the whole value at `at`, which lies `depth` containers deep. */
bool lbi_pack_read(const struct pack *pack, size_t at, size_t depth, struct pack_value *value);
/* Empty unless the value is a string. */
struct slice lbi_pack_string(const struct pack *pack, const struct pack_value *value);
/* Decodes an integer or an array of up to three, and returns their count.
 * Anything else gives one integer, UINT64_MAX. */
size_t lbi_pack_integers(const struct pack *pack, const struct pack_value *value,
                         uint64_t integers[3]);

void lbi_pack_write_string(struct buf *out, const char *text);
void lbi_pack_write_integers(struct buf *out, const uint32_t *integers, size_t count,
                             bool as_array);
/* Keeps a header that was wider than it had to be. */
void lbi_pack_write_map_header(struct buf *out, const struct pack_value *old, uint32_t count);

#endif
