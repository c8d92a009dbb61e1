/* MessagePack. msgpack-c decodes and encodes values, but it gives no offsets and allocates
 * whatever a header declares, so this walk finds and checks each value's bytes first. */
#ifndef LB_FORMAT_AMDGPU_PACK_H
#define LB_FORMAT_AMDGPU_PACK_H

#include <msgpack.h>

#include "base/buf.h"

enum pack_kind { PACK_SCALAR, PACK_STRING, PACK_ARRAY, PACK_MAP };

struct pack_value {
    enum pack_kind kind;
    uint32_t count;          /* elements, pairs, or bytes of a string */
    size_t start, body, end; /* `body` follows the header */
};

/* One pair of a map. */
struct pack_entry {
    struct slice name; /* empty unless the key is a string */
    size_t start;
    struct pack_value value;
};

struct pack {
    struct lb_ctx *ctx;
    struct lb_location origin;
    struct slice bytes;
    msgpack_zone *zone; /* holds what msgpack-c decoded last */
};

/* Makes the zone that every lbi_pack_decode reuses. NULL if that fails, which has been reported. */
msgpack_zone *lbi_pack_zone_new(struct lb_ctx *ctx);

/* Reads only the header at `at`. For an array or a map, `end` is `body`. */
bool lbi_pack_open(const struct pack *pack, size_t at, struct pack_value *value);
/* Reads the whole value at `at`, which lies `depth` containers deep. */
bool lbi_pack_read(const struct pack *pack, size_t at, size_t depth, struct pack_value *value);
/* Reads the key at `at` and its value, in the same way. */
bool lbi_pack_read_entry(const struct pack *pack, size_t at, size_t depth,
                         struct pack_entry *entry);
/* Empty unless the value is a string. */
struct slice lbi_pack_string(const struct pack *pack, const struct pack_value *value);

/* Has msgpack-c decode `bytes`, which must be exactly one value; anything else gives nil. The
 * result lasts until the next call. */
msgpack_object lbi_pack_decode(const struct pack *pack, struct slice bytes);
/* Decodes an integer or an array of up to three, and returns their count.
 * Anything else gives one integer, UINT64_MAX. */
size_t lbi_pack_integers(const struct pack *pack, const struct pack_value *value,
                         uint64_t integers[3]);
/* Whether the value is a whole number, or a boolean, which gives 0 or 1. */
bool lbi_pack_is_number(const struct pack *pack, const struct pack_value *value, uint64_t *number);

void lbi_pack_write_string(struct buf *out, const char *text);
void lbi_pack_write_integers(struct buf *out, const uint32_t *integers, size_t count,
                             bool as_array);
/* Keeps a header that was wider than it had to be. */
void lbi_pack_write_map_header(struct buf *out, const struct pack_value *old, uint32_t count);

#endif
