#include "format/amdgpu/pack.h"

#include <msgpack.h>

#include "base/limit.h"

/* The type bytes from 0xC0 to 0xDF: the width of the count that follows, and any other bytes before
 * the payload. */
static const struct {
    uint8_t kind, count_width, extra;
} wide_types[32] = {
    [0x04] = {PACK_SCALAR, 1, 0},  [0x05] = {PACK_SCALAR, 2, 0},
    [0x06] = {PACK_SCALAR, 4, 0}, /* bin */
    [0x07] = {PACK_SCALAR, 1, 1},  [0x08] = {PACK_SCALAR, 2, 1},
    [0x09] = {PACK_SCALAR, 4, 1},                                /* ext */
    [0x0A] = {PACK_SCALAR, 0, 4},  [0x0B] = {PACK_SCALAR, 0, 8}, /* float */
    [0x0C] = {PACK_SCALAR, 0, 1},  [0x0D] = {PACK_SCALAR, 0, 2},
    [0x0E] = {PACK_SCALAR, 0, 4},  [0x0F] = {PACK_SCALAR, 0, 8}, /* uint */
    [0x10] = {PACK_SCALAR, 0, 1},  [0x11] = {PACK_SCALAR, 0, 2},
    [0x12] = {PACK_SCALAR, 0, 4},  [0x13] = {PACK_SCALAR, 0, 8}, /* int */
    [0x14] = {PACK_SCALAR, 0, 2},  [0x15] = {PACK_SCALAR, 0, 3},
    [0x16] = {PACK_SCALAR, 0, 5},  [0x17] = {PACK_SCALAR, 0, 9},
    [0x18] = {PACK_SCALAR, 0, 17}, /* fixext */
    [0x19] = {PACK_STRING, 1, 0},  [0x1A] = {PACK_STRING, 2, 0},
    [0x1B] = {PACK_STRING, 4, 0},                               /* str */
    [0x1C] = {PACK_ARRAY, 2, 0},   [0x1D] = {PACK_ARRAY, 4, 0}, /* array */
    [0x1E] = {PACK_MAP, 2, 0},     [0x1F] = {PACK_MAP, 4, 0},   /* map */
};

enum { NEVER_USED = 0xC1, MAP_16 = 0xDE, MAP_32 = 0xDF };

static uint64_t child_count(const struct pack_value *value)
{
    if (value->kind < PACK_ARRAY)
        return 0;
    return value->kind == PACK_MAP ? 2 * (uint64_t)value->count : value->count;
}

static bool fail_at(const struct pack *pack, size_t at, enum diag_id id, const char *cause)
{
    return diag_fail(pack->ctx, id, at_offset(pack->origin, pack->origin.offset + at),
                     "the metadata %s", cause);
}

/* Inlined, since it runs for every value in the note. */
__attribute__((always_inline)) static inline bool read_header(const struct pack *pack, size_t at,
                                                              struct pack_value *value)
{
    const uint8_t type = slice_at(pack->bytes, at);

    *value = (struct pack_value){.kind = PACK_SCALAR, .start = at, .body = at + 1};
    if (type >= 0xA0 && type < 0xC0) {
        value->kind = PACK_STRING;
        value->count = type & 0x1FU;
    } else if (type >= 0x80 && type < 0xA0) {
        value->kind = type < 0x90 ? PACK_MAP : PACK_ARRAY;
        value->count = type & 0x0FU;
    } else if (type >= 0xC0 && type < 0xE0) {
        if (type == NEVER_USED)
            return fail_at(pack, at, DIAG_MALFORMED, "is not MessagePack");
        value->kind = wide_types[type - 0xC0].kind;
        for (size_t i = 0; i < wide_types[type - 0xC0].count_width; i++)
            value->count = value->count << 8 | slice_at(pack->bytes, value->body++);
        value->body += wide_types[type - 0xC0].extra;
    }
    /* Each child takes at least a byte. */
    const bool is_container = value->kind >= PACK_ARRAY;
    if (!slice_holds(pack->bytes, value->body, is_container ? child_count(value) : value->count))
        return fail_at(pack, at, DIAG_MALFORMED,
                       "is cut short: this value declares more than the note holds");
    value->end = value->body + (is_container ? 0 : value->count);
    return true;
}

bool lbi_pack_open(const struct pack *pack, size_t at, struct pack_value *value)
{
    return read_header(pack, at, value);
}

bool lbi_pack_read(const struct pack *pack, size_t at, size_t depth, struct pack_value *value)
{
    uint64_t outer[LIMIT_NESTING];
    size_t level = 0;

    if (!read_header(pack, at, value))
        return false;
    at = value->end;
    for (uint64_t left = child_count(value); left > 0 || level > 0;) {
        struct pack_value child;
        if (left == 0) {
            left = outer[--level];
            continue;
        }
        if (!read_header(pack, at, &child))
            return false;
        at = child.end;
        left--;
        if (child.kind < PACK_ARRAY)
            continue;
        if (depth + level + 2 > LIMIT_NESTING)
            return fail_at(pack, child.start, DIAG_LIMIT, "is nested deeper than the limit of 32");
        outer[level++] = left;
        left = child_count(&child);
    }
    value->end = at;
    return true;
}

struct slice lbi_pack_string(const struct pack *pack, const struct pack_value *value)
{
    return slice_range(pack->bytes, value->body,
                       value->kind == PACK_STRING ? value->end : value->body);
}

static uint64_t integer_of(const msgpack_object *object)
{
    return object->type == MSGPACK_OBJECT_POSITIVE_INTEGER ? object->via.u64 : UINT64_MAX;
}

size_t lbi_pack_integers(const struct pack *pack, const struct pack_value *value,
                         uint64_t integers[3])
{
    enum { WIDEST_SIZE = 5 + 3 * 9 };
    msgpack_unpacked decoded;
    size_t offset = 0;
    size_t count = 1;

    integers[0] = UINT64_MAX;
    if (value->end - value->start > WIDEST_SIZE || child_count(value) > 3)
        return count;
    msgpack_unpacked_init(&decoded);
    const msgpack_unpack_return result =
        msgpack_unpack_next(&decoded, (const char *)pack->bytes.data + value->start,
                            value->end - value->start, &offset);
    /* The walk has checked the bytes, so only memory can be lacking. */
    if (result != MSGPACK_UNPACK_SUCCESS)
        lbi_diag_no_memory(pack->ctx);
    else if (decoded.data.type != MSGPACK_OBJECT_ARRAY)
        integers[0] = integer_of(&decoded.data);
    else
        for (count = 0; count < value->count; count++)
            integers[count] = integer_of(&decoded.data.via.array.ptr[count]);
    msgpack_unpacked_destroy(&decoded);
    return count;
}

static int append_packed(void *out, const char *bytes, size_t length)
{
    return lbi_buf_append(out, bytes, length) ? 0 : -1;
}

static msgpack_packer packer_for(struct buf *out)
{
    msgpack_packer packer;
    msgpack_packer_init(&packer, out, append_packed);
    return packer;
}

void lbi_pack_write_string(struct buf *out, const char *text)
{
    msgpack_packer packer = packer_for(out);
    msgpack_pack_str(&packer, strlen(text));
    msgpack_pack_str_body(&packer, text, strlen(text));
}

void lbi_pack_write_integers(struct buf *out, const uint32_t *integers, size_t count, bool as_array)
{
    msgpack_packer packer = packer_for(out);
    if (as_array)
        msgpack_pack_array(&packer, count);
    for (size_t i = 0; i < count; i++)
        msgpack_pack_uint32(&packer, integers[i]);
}

static size_t shortest_count_width(uint32_t count)
{
    if (count < 16)
        return 0;
    return count <= UINT16_MAX ? 2 : 4;
}

void lbi_pack_write_map_header(struct buf *out, const struct pack_value *old, uint32_t count)
{
    const size_t width = old->body - old->start - 1;
    msgpack_packer packer = packer_for(out);

    if (width == shortest_count_width(old->count) || width <= shortest_count_width(count)) {
        msgpack_pack_map(&packer, count);
        return;
    }
    lbi_buf_append_le(out, width == 2 ? MAP_16 : MAP_32, 1);
    for (size_t i = width; i-- > 0;)
        lbi_buf_append_le(out, count >> (8 * i), 1);
}
