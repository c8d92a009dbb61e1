/* The metadata of code objects v3 and later, which is one MessagePack map:
 *
 *   {"amdhsa.kernels": [{".args": [...], ".max_flat_workgroup_size": 256, ".name": "k", ...}, ...],
 *    "amdhsa.target": "amdgcn-amd-amdhsa--gfx90a:xnack-", "amdhsa.version": [1, 2]}
 *
 * Nothing in it holds an offset or a length in bytes, so one kernel's map can grow or shrink with
 * no change outside it. Only the entries that change are written anew, and the map's count of
 * entries. Each edited map is read back (pack_check.h) as soon as it has been appended to the
 * output. */
#include "base/text.h"
#include "format/amdgpu/metadata.h"
#include "format/amdgpu/pack_check.h"

/* How many containers lie around an entry of the root, and around one of a kernel. */
enum { ROOT_ENTRY_DEPTH = 1, KERNEL_ENTRY_DEPTH = 3 };

struct packed_metadata {
    struct metadata *metadata;
    struct pack pack;
    struct pack_value map; /* the current kernel's */
    struct buf entries;    /* struct pack_entry: those of that map */
    struct buf *edited;
    size_t copied; /* `edited` holds the payload up to here; 0 until a kernel changes */
};

static struct lb_location place(const struct packed_metadata *note, size_t offset)
{
    return at_offset(note->pack.origin, note->pack.origin.offset + offset);
}

static bool open_as(const struct packed_metadata *note, size_t at, enum pack_kind kind,
                    const char *what, struct pack_value *value)
{
    if (!lbi_pack_open(&note->pack, at, value))
        return false;
    if (value->kind != kind)
        return diag_fail(note->pack.ctx, DIAG_MALFORMED, place(note, at),
                         "%s is not a MessagePack %s", what, kind == PACK_MAP ? "map" : "array");
    return true;
}

/* Makes the map at `at` the current kernel's. */
static bool read_kernel_map(struct packed_metadata *note, size_t at)
{
    if (!open_as(note, at, PACK_MAP, "a kernel's metadata", &note->map))
        return false;
    note->entries.length = 0;
    for (uint32_t i = 0; i < note->map.count; i++) {
        struct pack_entry entry;
        if (!lbi_pack_read_entry(&note->pack, note->map.end, KERNEL_ENTRY_DEPTH, &entry))
            return false;
        if (!lbi_buf_append(&note->entries, &entry, sizeof entry))
            return false;
        note->map.end = entry.value.end;
    }
    return true;
}

/* The next entry of that name after `previous`, or from the start if that is NULL. */
static const struct pack_entry *find_entry(const struct packed_metadata *note, const char *name,
                                           const struct pack_entry *previous)
{
    const struct pack_entry *entries = BUF_ITEMS(note->entries, struct pack_entry);
    const size_t count = BUF_COUNT(note->entries, struct pack_entry);
    const struct slice wanted = slice_of(name);

    for (size_t i = previous ? (size_t)(previous - entries) + 1 : 0; i < count; i++)
        if (slice_equal(entries[i].name, wanted))
            return &entries[i];
    return NULL;
}

static struct slice find_string(const struct packed_metadata *note, const char *name)
{
    const struct pack_entry *entry = find_entry(note, name, NULL);
    return entry ? lbi_pack_string(&note->pack, &entry->value) : slice_of("");
}

static void declare_bounds(const struct packed_metadata *note, struct lb_kernel *kernel)
{
    FOR_EACH_KEY (key) {
        const char *name = key_spelling(key, DIALECT_AMDGPU)->name;
        if (!name)
            continue;
        for (const struct pack_entry *entry = find_entry(note, name, NULL); entry;
             entry = find_entry(note, name, entry)) {
            uint64_t values[3];
            const size_t count = lbi_pack_integers(&note->pack, &entry->value, values);
            lbi_kernel_declare_values(kernel, key, values, count, entry->value.kind == PACK_ARRAY,
                                      place(note, entry->start));
        }
    }
}

/* Arguments are most of a note's bytes, so they are searched and not parsed. Each of the two kinds
 * is a string of under 32 bytes, whose header holds its length. */
static bool has_dynamic_lds_argument(const struct packed_metadata *note)
{
    const struct pack_entry *entry = find_entry(note, ".args", NULL);

    if (!entry)
        return false;
    const struct slice bytes = slice_range(note->pack.bytes, entry->value.start, entry->value.end);
    return lbi_text_contains(bytes, "\xb7"
                                    "hidden_dynamic_lds_size") ||
           lbi_text_contains(bytes, "\xb6"
                                    "dynamic_shared_pointer");
}

static void read_resources(const struct packed_metadata *note, struct lb_kernel *kernel)
{
    const struct resource_key *key = NULL;

    for (size_t i = 0; (key = lbi_metadata_resource_key(i)); i++) {
        const struct pack_entry *entry = find_entry(note, key->name, NULL);
        uint64_t value = 0;
        if (entry && lbi_pack_is_number(&note->pack, &entry->value, &value))
            lbi_metadata_set_resource(kernel, key->resource, value);
    }
}

/* LLVM sorts keys bytewise; keeping to that gives the bytes that it would have written. */
static size_t sorted_position(const struct packed_metadata *note, const char *name)
{
    const size_t length_with_nul = strlen(name) + 1;

    for (size_t i = 0; i < BUF_COUNT(note->entries, struct pack_entry); i++) {
        const struct pack_entry *entry = &BUF_ITEMS(note->entries, struct pack_entry)[i];
        const size_t compared = (size_t)smaller(entry->name.length, length_with_nul);
        if (memcmp(entry->name.data, name, compared) > 0)
            return entry->start;
    }
    return note->map.end;
}

/* Takes offsets in the payload. The splice counts from the start of the kernel's map. */
static struct buf *replace(const struct packed_metadata *note, size_t start, size_t end)
{
    return lbi_splice_replace(&note->metadata->edits, start - note->map.start,
                              end - note->map.start);
}

static void write_value(struct buf *out, enum lb_key key, const struct decision *decision)
{
    const size_t width = lbi_key_width(key, DIALECT_AMDGPU);
    lbi_pack_write_integers(out, decision->after[key].dim, width, width > 1);
}

/* Carries out a write or a removal, and keeps *count at the number of entries in the map. */
static void edit_key(const struct packed_metadata *note, enum lb_key key,
                     const struct decision *decision, uint32_t *count)
{
    const char *name = key_spelling(key, DIALECT_AMDGPU)->name;
    const struct pack_entry *entry = find_entry(note, name, NULL);

    if (decision->action[key] == ACTION_WRITE && entry) {
        write_value(replace(note, entry->value.start, entry->value.end), key, decision);
        entry = find_entry(note, name, entry);
    } else if (decision->action[key] == ACTION_WRITE) {
        const size_t at = sorted_position(note, name);
        struct buf *out = replace(note, at, at);
        lbi_pack_write_string(out, name);
        write_value(out, key, decision);
        (*count)++;
    }
    for (; entry; entry = find_entry(note, name, entry)) {
        replace(note, entry->start, entry->value.end);
        (*count)--;
    }
}

static void edit_kernel(const struct packed_metadata *note, const struct decision *decision)
{
    const struct pack_value *map = &note->map;
    uint32_t count = map->count;

    lbi_splice_clear(&note->metadata->edits);
    FOR_EACH_KEY (key)
        if (decision->action[key] != ACTION_KEEP)
            edit_key(note, key, decision, &count);
    if (count != map->count)
        lbi_pack_write_map_header(replace(note, map->start, map->body), map, count);
}

/* Appends the payload up to the end of the kernel's map, with its edits. */
static bool write_kernel(struct packed_metadata *note, const struct lb_kernel *kernel)
{
    const struct slice payload = note->pack.bytes;
    const struct pack_map original = {&note->pack, BUF_ITEMS(note->entries, struct pack_entry),
                                      BUF_COUNT(note->entries, struct pack_entry)};

    /* Room for the whole note and its usual growth, so that the buffer seldom moves. */
    if (note->copied == 0)
        lbi_buf_reserve(note->edited, payload.length + payload.length / 8);
    lbi_buf_append_slice(note->edited, slice_range(payload, note->copied, note->map.start));
    const size_t start = note->edited->length;
    if (!lbi_splice_to_buf(&note->metadata->edits,
                           slice_range(payload, note->map.start, note->map.end), note->edited))
        return false;
    note->copied = note->map.end;

    if (lbi_pack_is_as_decided(&original, &kernel->decision,
                               slice_from(buf_slice(note->edited), start)))
        return true;
    if (!ctx_can_go_on(note->pack.ctx))
        return false;
    return diag_fail(note->pack.ctx, DIAG_UNSUPPORTED, kernel->place,
                     "the edited metadata of '%s' does not read back as it should",
                     kernel_label(kernel));
}

static bool rewrite_kernel(struct packed_metadata *note)
{
    struct lb_kernel kernel;

    if (!lbi_metadata_start_kernel(note->metadata, &kernel, find_string(note, ".name"),
                                   find_string(note, ".symbol"), place(note, note->map.start)))
        return false;
    declare_bounds(note, &kernel);
    read_resources(note, &kernel);
    kernel.resources.uses_dynamic_shared = has_dynamic_lds_argument(note);
    if (!lbi_metadata_decide(note->metadata, &kernel))
        return false;
    edit_kernel(note, &kernel.decision);
    if (splice_is_empty(&note->metadata->edits))
        return true;
    return write_kernel(note, &kernel);
}

/* Takes the list at `at`, and leaves list->end at its true end. */
static bool rewrite_kernels(struct packed_metadata *note, size_t at, struct pack_value *list)
{
    if (!open_as(note, at, PACK_ARRAY, "amdhsa.kernels", list))
        return false;
    for (uint32_t i = 0; i < list->count; i++) {
        if (!read_kernel_map(note, list->end))
            return false;
        if (!rewrite_kernel(note))
            return false;
        list->end = note->map.end;
    }
    return true;
}

/* The target comes after the kernels, so this takes a walk of its own. */
static bool name_arch_from_target(struct packed_metadata *note, const struct pack_value *root)
{
    size_t at = root->body;

    for (uint32_t i = 0; i < root->count; i++) {
        struct pack_entry entry;
        if (!lbi_pack_read_entry(&note->pack, at, ROOT_ENTRY_DEPTH, &entry))
            return false;
        if (slice_is(entry.name, "amdhsa.target"))
            lbi_metadata_set_arch(note->metadata, lbi_pack_string(&note->pack, &entry.value));
        at = entry.value.end;
    }
    return true;
}

static bool rewrite_root_entries(struct packed_metadata *note, const struct pack_value *root)
{
    size_t at = root->body;
    bool has_kernels = false;

    for (uint32_t i = 0; i < root->count; i++) {
        struct pack_value key;
        struct pack_value value;
        if (!lbi_pack_read(&note->pack, at, ROOT_ENTRY_DEPTH, &key))
            return false;
        const struct slice name = lbi_pack_string(&note->pack, &key);
        if (slice_starts(name, "amdpal."))
            return lbi_metadata_refuse_foreign(note->metadata, place(note, key.start), true);
        if (slice_is(name, "amdhsa.kernels")) {
            has_kernels = true;
            if (!rewrite_kernels(note, key.end, &value))
                return false;
        } else if (!lbi_pack_read(&note->pack, key.end, ROOT_ENTRY_DEPTH, &value)) {
            return false;
        }
        at = value.end;
    }
    if (!has_kernels)
        return diag_fail(note->pack.ctx, DIAG_MALFORMED, place(note, 0),
                         "the metadata has no amdhsa.kernels");
    return true;
}

static bool rewrite(struct packed_metadata *note)
{
    struct pack_value root;

    if (!open_as(note, 0, PACK_MAP, "the metadata", &root))
        return false;
    /* The ELF header names only the GPUs that our table has. */
    if (note->metadata->module.arch[0] == '\0') {
        if (!name_arch_from_target(note, &root))
            return false;
    }
    if (!rewrite_root_entries(note, &root))
        return false;
    if (note->copied == 0)
        return true;
    return lbi_buf_append_slice(note->edited, slice_from(note->pack.bytes, note->copied));
}

bool lbi_metadata_rewrite_msgpack(struct metadata *metadata, struct slice payload,
                                  struct buf *edited)
{
    struct lb_ctx *ctx = metadata->run->ctx;
    struct packed_metadata note = {.metadata = metadata,
                                   .pack = {ctx, metadata->origin, payload, lbi_pack_zone_new(ctx)},
                                   .entries = buf_new(ctx),
                                   .edited = edited};

    if (!note.pack.zone)
        return false;
    const bool ok = rewrite(&note);
    lbi_buf_free(&note.entries);
    msgpack_zone_free(note.pack.zone);
    return ok;
}
