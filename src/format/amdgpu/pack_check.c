/* The splices rest on offsets and counts of our own, and a runtime refuses a whole code object for
 * one wrong byte in its note. So the result is read back, pair by pair.
 *
 * A pair with the very bytes of the next entry that the original keeps is unchanged, and needs no
 * decoding. That spares .args, which is most of a note. msgpack-c unpacks any other pair, which
 * must be a decided key with its value. */
#include "format/amdgpu/pack_check.h"

struct comparison {
    const struct pack_map *original;
    size_t next_original; /* the first of its entries that has not been met */
    struct pack edited;
    size_t at; /* where the current pair starts in `edited` */

    /* The keys that the decision writes or removes. */
    struct decided_key {
        enum lb_key key;
        struct slice name;
        bool is_awaited; /* it is to be written, and has not been met */
    } decided[KEY_COUNT];
    size_t decided_count;
};

static struct decided_key *find_decided(struct comparison *comparison, struct slice name)
{
    for (size_t i = 0; i < comparison->decided_count; i++)
        if (slice_equal(name, comparison->decided[i].name))
            return &comparison->decided[i];
    return NULL;
}

/* NULL after the last. */
static const struct pack_entry *next_kept_entry(struct comparison *comparison)
{
    for (; comparison->next_original < comparison->original->count; comparison->next_original++) {
        const struct pack_entry *entry = &comparison->original->entries[comparison->next_original];
        if (!find_decided(comparison, entry->name))
            return entry;
    }
    return NULL;
}

static bool is_integer(const msgpack_object *object, uint32_t value)
{
    return object->type == MSGPACK_OBJECT_POSITIVE_INTEGER && object->via.u64 == value;
}

static bool is_bound(const msgpack_object *object, enum lb_key key, struct bound bound)
{
    const size_t width = lbi_key_width(key, DIALECT_AMDGPU);

    if (width == 1)
        return is_integer(object, bound.dim[0]);
    if (object->type != MSGPACK_OBJECT_ARRAY || object->via.array.size != width)
        return false;
    for (size_t i = 0; i < width; i++)
        if (!is_integer(&object->via.array.ptr[i], bound.dim[i]))
            return false;
    return true;
}

/* These two return the length of the current pair if it is as it should be, and otherwise 0. */

static size_t match_decided(struct comparison *comparison, const struct decision *decision)
{
    const struct pack *edited = &comparison->edited;
    struct pack_entry entry;

    if (!lbi_pack_read_entry(edited, comparison->at, 0, &entry))
        return 0;
    const msgpack_object key =
        lbi_pack_decode(edited, slice_range(edited->bytes, entry.start, entry.value.start));
    if (key.type != MSGPACK_OBJECT_STR)
        return 0;
    struct decided_key *decided =
        find_decided(comparison, slice_make(key.via.str.ptr, key.via.str.size));
    if (!decided || !decided->is_awaited)
        return 0;
    decided->is_awaited = false;
    const msgpack_object value =
        lbi_pack_decode(edited, slice_range(edited->bytes, entry.value.start, entry.value.end));
    if (!is_bound(&value, decided->key, decision->after[decided->key]))
        return 0;
    return entry.value.end - entry.start;
}

static size_t match_kept(struct comparison *comparison)
{
    const struct pack_entry *entry = next_kept_entry(comparison);
    struct slice found;

    if (!entry)
        return 0;
    const struct slice wanted =
        slice_range(comparison->original->pack->bytes, entry->start, entry->value.end);
    if (!slice_cut(comparison->edited.bytes, comparison->at, wanted.length, &found))
        return 0;
    if (!slice_equal(found, wanted))
        return 0;
    comparison->next_original++;
    return wanted.length;
}

static void list_decided_keys(struct comparison *comparison, const struct decision *decision)
{
    FOR_EACH_KEY (key) {
        if (decision->action[key] == ACTION_KEEP)
            continue;
        comparison->decided[comparison->decided_count++] =
            (struct decided_key){key, slice_of(key_spelling(key, DIALECT_AMDGPU)->name),
                                 decision->action[key] == ACTION_WRITE};
    }
}

bool lbi_pack_is_as_decided(const struct pack_map *original, const struct decision *decision,
                            struct slice edited)
{
    struct comparison comparison = {.original = original, .edited = *original->pack};
    struct pack_value header;

    comparison.edited.bytes = edited;
    if (!lbi_pack_open(&comparison.edited, 0, &header))
        return false;
    if (header.kind != PACK_MAP)
        return false;
    comparison.at = header.body;
    list_decided_keys(&comparison, decision);

    for (uint32_t i = 0; i < header.count; i++) {
        size_t length = match_kept(&comparison);
        if (length == 0)
            length = match_decided(&comparison, decision);
        if (length == 0)
            return false;
        comparison.at += length;
    }
    for (size_t i = 0; i < comparison.decided_count; i++)
        if (comparison.decided[i].is_awaited)
            return false;
    return comparison.at == edited.length && !next_kept_entry(&comparison);
}
