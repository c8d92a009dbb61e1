/* The metadata of code objects v3 and later. Only the entries that change are written anew. */
#include "format/amdgpu/metadata.h"
#include "format/amdgpu/pack.h"

struct entry {
    struct slice name;
    size_t start;
    struct pack_value value;
};

struct reader {
    struct metadata *metadata;
    struct pack pack;
    struct buf entries; /* of the current kernel */
};

static struct lb_location place(const struct reader *reader, size_t offset)
{
    return at_offset(reader->pack.origin, reader->pack.origin.offset + offset);
}

static bool open_as(const struct reader *reader, size_t at, enum pack_kind kind, const char *what,
                    struct pack_value *value)
{
    return lbi_pack_open(&reader->pack, at, value) &&
           (value->kind == kind ||
            diag_fail(reader->pack.ctx, DIAG_MALFORMED, place(reader, at),
                      "%s is not a MessagePack %s", what, kind == PACK_MAP ? "map" : "array"));
}

/* Leaves map->end at the map's true end. */
static bool read_entries(struct reader *reader, struct pack_value *map, size_t depth)
{
    reader->entries.length = 0;
    for (uint32_t i = 0; i < map->count; i++) {
        struct entry entry = {.start = map->end};
        struct pack_value key;
        if (!lbi_pack_read(&reader->pack, entry.start, depth, &key) ||
            !lbi_pack_read(&reader->pack, key.end, depth, &entry.value))
            return false;
        entry.name = lbi_pack_string(&reader->pack, &key);
        map->end = entry.value.end;
        if (!lbi_buf_append(&reader->entries, &entry, sizeof entry))
            return false;
    }
    return true;
}

static const struct entry *next_named(const struct reader *reader, const char *name, size_t *cursor)
{
    const struct slice wanted = slice_of(name);

    while (*cursor < BUF_COUNT(reader->entries, struct entry)) {
        const struct entry *entry = &BUF_ITEMS(reader->entries, struct entry)[(*cursor)++];
        if (slice_equal(entry->name, wanted))
            return entry;
    }
    return NULL;
}

static const struct entry *first_named(const struct reader *reader, const char *name)
{
    size_t cursor = 0;
    return next_named(reader, name, &cursor);
}

static struct slice string_named(const struct reader *reader, const char *name)
{
    const struct entry *entry = first_named(reader, name);
    return entry ? lbi_pack_string(&reader->pack, &entry->value) : slice_of("");
}

static void declare_values(const struct reader *reader, struct lb_kernel *kernel)
{
    const struct entry *entry = NULL;
    uint64_t values[3];

    FOR_EACH_KEY (key) {
        const char *name = key_spelling(key, DIALECT_AMDGPU)->name;
        for (size_t cursor = 0; name && (entry = next_named(reader, name, &cursor));) {
            const size_t count = lbi_pack_integers(&reader->pack, &entry->value, values);
            lbi_kernel_declare_values(kernel, key, values, count, entry->value.kind == PACK_ARRAY,
                                      place(reader, entry->start));
        }
    }
    for (size_t i = 0; i < RESOURCE_KEY_COUNT; i++) {
        entry = first_named(reader, lbi_metadata_resource_key(i)->name);
        if (entry && lbi_pack_integers(&reader->pack, &entry->value, values) == 1)
            lbi_metadata_set_resource(kernel, lbi_metadata_resource_key(i), values[0]);
    }
}

/* LLVM sorts keys bytewise; keeping to that gives the bytes that it would have written. */
static size_t sorted_position(const struct reader *reader, const char *name, size_t map_end)
{
    for (size_t i = 0; i < BUF_COUNT(reader->entries, struct entry); i++) {
        const struct entry *entry = &BUF_ITEMS(reader->entries, struct entry)[i];
        if (memcmp(entry->name.data, name, (size_t)smaller(entry->name.length, strlen(name) + 1)) >
            0)
            return entry->start;
    }
    return map_end;
}

static struct buf *replace(const struct reader *reader, size_t start, size_t end)
{
    return lbi_splice_replace(&reader->metadata->edits, start, end);
}

static void write_value(struct buf *out, const struct lb_kernel *kernel, enum lb_key key)
{
    const size_t width = lbi_key_width(key, DIALECT_AMDGPU);
    lbi_pack_write_integers(out, kernel->decision.after[key].dim, width, width > 1);
}

static void edit_kernel(const struct reader *reader, const struct lb_kernel *kernel,
                        const struct pack_value *map)
{
    uint32_t count = map->count;

    FOR_EACH_KEY (key) {
        const char *name = key_spelling(key, DIALECT_AMDGPU)->name;
        const struct entry *entry = NULL;
        bool to_write = kernel->decision.action[key] == ACTION_WRITE;
        for (size_t cursor = 0; kernel->decision.action[key] != ACTION_KEEP &&
                                (entry = next_named(reader, name, &cursor));
             to_write = false) {
            if (to_write) {
                write_value(replace(reader, entry->value.start, entry->value.end), kernel, key);
            } else {
                replace(reader, entry->start, entry->value.end);
                count--;
            }
        }
        if (to_write) {
            const size_t at = sorted_position(reader, name, map->end);
            struct buf *out = replace(reader, at, at);
            lbi_pack_write_string(out, name);
            write_value(out, kernel, key);
            count++;
        }
    }
    if (count != map->count)
        lbi_pack_write_map_header(replace(reader, map->start, map->body), map, count);
}

/* Leaves list->end at the list's true end. */
static bool rewrite_kernels(struct reader *reader, struct pack_value *list)
{
    for (uint32_t i = 0; i < list->count; i++) {
        struct pack_value map;
        struct lb_kernel kernel;
        if (!open_as(reader, list->end, PACK_MAP, "a kernel's metadata", &map) ||
            !read_entries(reader, &map, 3) ||
            !lbi_metadata_start_kernel(reader->metadata, &kernel, string_named(reader, ".name"),
                                       string_named(reader, ".symbol"), place(reader, map.start)))
            return false;
        declare_values(reader, &kernel);
        if (!lbi_run_decide(reader->metadata->run, &kernel))
            return false;
        edit_kernel(reader, &kernel, &map);
        list->end = map.end;
    }
    return true;
}

static bool rewrite_root(struct reader *reader)
{
    struct pack_value root;
    bool has_kernels = false;

    if (!open_as(reader, 0, PACK_MAP, "the metadata", &root))
        return false;
    for (uint32_t i = 0; i < root.count; i++) {
        struct pack_value key;
        struct pack_value value;
        if (!lbi_pack_read(&reader->pack, root.end, 1, &key))
            return false;
        const struct slice name = lbi_pack_string(&reader->pack, &key);
        const bool is_kernels = slice_is(name, "amdhsa.kernels");
        if (slice_starts(name, "amdpal."))
            return lbi_metadata_refuse_foreign(reader->metadata, place(reader, key.start), true);
        if (is_kernels ? !open_as(reader, key.end, PACK_ARRAY, "amdhsa.kernels", &value) ||
                             !rewrite_kernels(reader, &value)
                       : !lbi_pack_read(&reader->pack, key.end, 1, &value))
            return false;
        has_kernels |= is_kernels;
        root.end = value.end;
    }
    return has_kernels || diag_fail(reader->pack.ctx, DIAG_MALFORMED, place(reader, 0),
                                    "the metadata has no amdhsa.kernels");
}

bool lbi_metadata_rewrite_msgpack(struct metadata *metadata, struct slice payload,
                                  struct buf *edited)
{
    struct lb_ctx *ctx = metadata->run->ctx;
    struct reader reader = {metadata, {ctx, metadata->origin, payload}, buf_new(ctx)};

    lbi_splice_clear(&metadata->edits);
    const bool ok = rewrite_root(&reader) && (splice_is_empty(&metadata->edits) ||
                                              lbi_splice_to_buf(&metadata->edits, payload, edited));

    lbi_buf_free(&reader.entries);
    return ok;
}
