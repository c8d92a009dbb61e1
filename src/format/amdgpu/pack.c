/* A MessagePack value starts with a type byte (github.com/msgpack/msgpack, spec.md, "Formats"):
 *
 *   00-7f  positive fixint   the byte is the value
 *   80-8f  fixmap            its low four bits count the pairs that follow
 *   90-9f  fixarray          its low four bits count the elements that follow
 *   a0-bf  fixstr            its low five bits count the bytes that follow
 *   c0-df  see wide_types    a big-endian count, some fixed bytes, or both follow
 *   e0-ff  negative fixint   the byte is the value
 *
 * An array or a map does not state its length in bytes, so its end is found by passing over every
 * value inside it. The walk does that without recursion, with a count of the values that are left
 * at each level. */
#include "format/amdgpu/pack.h"

#include "base/limit.h"

enum {
    FIXMAP = 0x80,
    FIXARRAY = 0x90,
    FIXSTR = 0xA0,
    FIRST_WIDE_TYPE = 0xC0,
    NEVER_USED = 0xC1,
    MAP_16 = 0xDE,
    MAP_32 = 0xDF,
    NEGATIVE_FIXINT = 0xE0
};

struct wide_type {
    enum pack_kind kind;
    uint8_t count_width; /* of the count of bytes, elements or pairs that follows the type byte */
    uint8_t fixed_bytes; /* that follow the count: a number, or an extension's type and data */
};

/* From FIRST_WIDE_TYPE on. */
static const struct wide_type wide_types[NEGATIVE_FIXINT - FIRST_WIDE_TYPE] = {
    {PACK_SCALAR, 0, 0},  /* c0 nil */
    {PACK_SCALAR, 0, 0},  /* c1 never used */
    {PACK_SCALAR, 0, 0},  /* c2 false */
    {PACK_SCALAR, 0, 0},  /* c3 true */
    {PACK_SCALAR, 1, 0},  /* c4 bin 8 */
    {PACK_SCALAR, 2, 0},  /* c5 bin 16 */
    {PACK_SCALAR, 4, 0},  /* c6 bin 32 */
    {PACK_SCALAR, 1, 1},  /* c7 ext 8 */
    {PACK_SCALAR, 2, 1},  /* c8 ext 16 */
    {PACK_SCALAR, 4, 1},  /* c9 ext 32 */
    {PACK_SCALAR, 0, 4},  /* ca float 32 */
    {PACK_SCALAR, 0, 8},  /* cb float 64 */
    {PACK_SCALAR, 0, 1},  /* cc uint 8 */
    {PACK_SCALAR, 0, 2},  /* cd uint 16 */
    {PACK_SCALAR, 0, 4},  /* ce uint 32 */
    {PACK_SCALAR, 0, 8},  /* cf uint 64 */
    {PACK_SCALAR, 0, 1},  /* d0 int 8 */
    {PACK_SCALAR, 0, 2},  /* d1 int 16 */
    {PACK_SCALAR, 0, 4},  /* d2 int 32 */
    {PACK_SCALAR, 0, 8},  /* d3 int 64 */
    {PACK_SCALAR, 0, 2},  /* d4 fixext 1 */
    {PACK_SCALAR, 0, 3},  /* d5 fixext 2 */
    {PACK_SCALAR, 0, 5},  /* d6 fixext 4 */
    {PACK_SCALAR, 0, 9},  /* d7 fixext 8 */
    {PACK_SCALAR, 0, 17}, /* d8 fixext 16 */
    {PACK_STRING, 1, 0},  /* d9 str 8 */
    {PACK_STRING, 2, 0},  /* da str 16 */
    {PACK_STRING, 4, 0},  /* db str 32 */
    {PACK_ARRAY, 2, 0},   /* dc array 16 */
    {PACK_ARRAY, 4, 0},   /* dd array 32 */
    {PACK_MAP, 2, 0},     /* de map 16 */
    {PACK_MAP, 4, 0},     /* df map 32 */
};

/* Holds the decoded metadata of any usual kernel, so that decoding one allocates nothing. */
enum { ZONE_BYTES = 64 << 10 };

msgpack_zone *lbi_pack_zone_new(struct lb_ctx *ctx)
{
    msgpack_zone *zone = msgpack_zone_new(ZONE_BYTES);

    if (!zone)
        lbi_diag_no_memory(ctx);
    return zone;
}

static bool is_container(const struct pack_value *value)
{
    return value->kind == PACK_ARRAY || value->kind == PACK_MAP;
}

static uint64_t child_count(const struct pack_value *value)
{
    if (value->kind == PACK_MAP)
        return 2 * (uint64_t)value->count;
    return value->kind == PACK_ARRAY ? value->count : 0;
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
    if (type >= FIXSTR && type < FIRST_WIDE_TYPE) {
        value->kind = PACK_STRING;
        value->count = type & 0x1FU;
    } else if (type >= FIXMAP && type < FIXSTR) {
        value->kind = type < FIXARRAY ? PACK_MAP : PACK_ARRAY;
        value->count = type & 0x0FU;
    } else if (type == NEVER_USED) {
        return fail_at(pack, at, DIAG_MALFORMED, "is not MessagePack");
    } else if (type >= FIRST_WIDE_TYPE && type < NEGATIVE_FIXINT) {
        const struct wide_type *wide = &wide_types[type - FIRST_WIDE_TYPE];
        value->kind = wide->kind;
        for (size_t i = 0; i < wide->count_width; i++)
            value->count = value->count << 8 | slice_at(pack->bytes, value->body + i);
        value->body += (size_t)wide->count_width + wide->fixed_bytes;
    }
    /* Each child takes at least a byte. */
    const uint64_t least_length = is_container(value) ? child_count(value) : value->count;
    if (!slice_holds(pack->bytes, value->body, least_length))
        return fail_at(pack, at, DIAG_MALFORMED,
                       "is cut short: this value declares more than the note holds");
    value->end = is_container(value) ? value->body : value->body + value->count;
    return true;
}

bool lbi_pack_open(const struct pack *pack, size_t at, struct pack_value *value)
{
    return read_header(pack, at, value);
}

bool lbi_pack_read(const struct pack *pack, size_t at, size_t depth, struct pack_value *value)
{
    uint64_t left_outside[LIMIT_NESTING];
    size_t level = 0;

    if (!read_header(pack, at, value))
        return false;
    at = value->end;
    for (uint64_t left = child_count(value); left > 0 || level > 0;) {
        struct pack_value child;
        if (left == 0) {
            left = left_outside[--level];
            continue;
        }
        if (!read_header(pack, at, &child))
            return false;
        at = child.end;
        left--;
        if (!is_container(&child))
            continue;
        /* `level` counts neither `value` nor `child`. */
        if (depth + level + 2 > LIMIT_NESTING)
            return fail_at(pack, child.start, DIAG_LIMIT, "is nested deeper than the limit of 32");
        left_outside[level++] = left;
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

bool lbi_pack_read_entry(const struct pack *pack, size_t at, size_t depth, struct pack_entry *entry)
{
    struct pack_value key;

    if (!lbi_pack_read(pack, at, depth, &key))
        return false;
    entry->start = at;
    entry->name = lbi_pack_string(pack, &key);
    return lbi_pack_read(pack, key.end, depth, &entry->value);
}

msgpack_object lbi_pack_decode(const struct pack *pack, struct slice bytes)
{
    const msgpack_object nil = {.type = MSGPACK_OBJECT_NIL};
    msgpack_object object = nil;
    size_t offset = 0;

    msgpack_zone_clear(pack->zone);
    const msgpack_unpack_return result =
        msgpack_unpack((const char *)bytes.data, bytes.length, &offset, pack->zone, &object);
    if (result == MSGPACK_UNPACK_NOMEM_ERROR)
        lbi_diag_no_memory(pack->ctx);
    return result == MSGPACK_UNPACK_SUCCESS ? object : nil;
}

/* Gives nil for a value that is too long to be a number or a size. */
static msgpack_object decode_small(const struct pack *pack, const struct pack_value *value)
{
    enum { WIDEST_ARRAY_HEADER = 5, WIDEST_INTEGER = 9 };
    const struct slice bytes = slice_range(pack->bytes, value->start, value->end);

    if (bytes.length > WIDEST_ARRAY_HEADER + 3 * WIDEST_INTEGER || child_count(value) > 3)
        return (msgpack_object){.type = MSGPACK_OBJECT_NIL};
    return lbi_pack_decode(pack, bytes);
}

static uint64_t integer_of(const msgpack_object *object)
{
    return object->type == MSGPACK_OBJECT_POSITIVE_INTEGER ? object->via.u64 : UINT64_MAX;
}

size_t lbi_pack_integers(const struct pack *pack, const struct pack_value *value,
                         uint64_t integers[3])
{
    const msgpack_object object = decode_small(pack, value);

    integers[0] = integer_of(&object);
    if (object.type != MSGPACK_OBJECT_ARRAY)
        return 1;
    for (size_t i = 0; i < value->count; i++)
        integers[i] = integer_of(&object.via.array.ptr[i]);
    return value->count;
}

bool lbi_pack_is_number(const struct pack *pack, const struct pack_value *value, uint64_t *number)
{
    const msgpack_object object = decode_small(pack, value);

    if (object.type == MSGPACK_OBJECT_BOOLEAN) {
        *number = object.via.boolean ? 1 : 0;
        return true;
    }
    *number = integer_of(&object);
    return object.type == MSGPACK_OBJECT_POSITIVE_INTEGER;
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
