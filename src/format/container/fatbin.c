/* Walks a fatbin's entries; fatbin_entry.h has the layout. In an edit the PTX comes first, whatever
 * its place, since each cubin is assembled again from it. */
#include <stdio.h>

#include "format/container/fatbin_writer.h"

static const char *arch_suffix(const struct entry *entry)
{
    if (entry->flags & FLAG_ARCH_SPECIFIC)
        return "a";
    return entry->flags & FLAG_FAMILY ? "f" : "";
}

static const char *extension(const struct entry *entry)
{
    if (entry->kind == KIND_PTX)
        return "ptx";
    return entry->kind == KIND_CUBIN ? "cubin" : "other";
}

/* Options that lie outside the header count as none, since the code can be read without them. */
static struct slice stored_options(const struct entry *entry)
{
    struct slice options = slice_of("");
    uint64_t offset = 0;
    uint64_t length = 0;

    if (lbi_fatbin_entry_place(entry, &offset, &length))
        slice_cut(entry->header, offset, length, &options);
    return options;
}

/* The member's bytes may lie in `plain`. */
static bool open_member(const struct container *container, const struct entry *entry,
                        struct buf *plain, struct member *member)
{
    *member = (struct member){.name = slice_of(entry->name),
                              .bytes = entry->payload,
                              .options = stored_options(entry),
                              .stored_at = entry->header.data,
                              .is_for_family = (entry->flags & FLAG_FAMILY) != 0};
    if (!is_compressed_ptx_or_cubin(entry))
        return true;
    if (!lbi_fatbin_entry_unpack(container, entry, plain))
        return false;
    member->bytes = buf_slice(plain);
    return true;
}

/* The entry at `start` of the container, which has to end by `end`. */
static bool read_entry(struct container *container, size_t start, size_t end, struct entry *entry)
{
    const struct slice bytes = slice_range(container->bytes, start, end);
    const uint64_t header_size = FIELD_READ(bytes, struct entry_header, header_size);
    const uint64_t payload_size = FIELD_READ(bytes, struct entry_header, payload_size);

    if (header_size < sizeof(struct entry_header) || !slice_holds(bytes, header_size, payload_size))
        return container_fail(container, start, "a fatbin entry does not fit its fatbin");
    *entry = (struct entry){.offset = start,
                            .header = slice_range(bytes, 0, header_size),
                            .payload = slice_range(bytes, header_size, header_size + payload_size),
                            .kind = FIELD_READ(bytes, struct entry_header, kind),
                            .flags = FIELD_READ(bytes, struct entry_header, flags),
                            .replacement = buf_new(container->ctx)};
    container->entries++;
    (void)snprintf(entry->name, sizeof entry->name, "%zu.sm_%" PRIu64 "%s.%s", container->entries,
                   FIELD_READ(entry->header, struct entry_header, arch), arch_suffix(entry),
                   extension(entry));
    return true;
}

/* `plain` is scratch space, which the entries share to save allocations. */
static bool inspect_entries(struct container *container, size_t start, size_t end,
                            struct buf *plain)
{
    struct entry entry;
    struct member member;

    for (size_t at = start; at < end; at += entry.header.length + entry.payload.length) {
        if (!read_entry(container, at, end, &entry) ||
            !open_member(container, &entry, plain, &member))
            return false;
        member.starts_fatbin = at == start;
        if (!container->visit(container, &member))
            return false;
    }
    return true;
}

struct fatbin_edit {
    struct container *container;
    struct buf entries; /* struct entry */
    struct buf sources; /* struct fatbin_ptx */
    struct buf texts;   /* struct buf: what those were unpacked into */
    struct fatbin_contents contents;
    size_t visited;
};

static bool read_entries(struct fatbin_edit *edit, size_t start, size_t end)
{
    struct entry entry;

    for (size_t at = start; at < end; at += entry.header.length + entry.payload.length) {
        if (!read_entry(edit->container, at, end, &entry) ||
            !lbi_buf_append(&edit->entries, &entry, sizeof entry))
            return false;
        edit->contents.has_scrambled_ptx |= is_scrambled(&entry);
        edit->contents.has_lto_ir |= entry.kind == KIND_LTO_IR;
        edit->contents.has_unknown_entry |=
            entry.kind != KIND_PTX && entry.kind != KIND_CUBIN && entry.kind != KIND_LTO_IR;
    }
    return true;
}

static bool edit_entry(struct fatbin_edit *edit, struct entry *entry, struct buf *plain,
                       struct member *member)
{
    if (!open_member(edit->container, entry, plain, member))
        return false;
    /* Progress must not run ahead of the cubins, which take the time. */
    if (entry->kind == KIND_PTX)
        member->stored_at = BUF_ITEMS(edit->entries, struct entry)->header.data;
    member->starts_fatbin = edit->visited++ == 0;
    member->replacement = &entry->replacement;
    member->fatbin = &edit->contents;
    return edit->container->visit(edit->container, member);
}

static bool edit_ptx(struct fatbin_edit *edit, struct entry *entry)
{
    struct buf text = buf_new(edit->container->ctx);
    struct member member;

    if (!edit_entry(edit, entry, &text, &member) ||
        !lbi_buf_append(&edit->texts, &text, sizeof text)) {
        lbi_buf_free(&text);
        return false;
    }
    const struct fatbin_ptx ptx = {
        .name = entry->name,
        .text = member.bytes,
        .options = member.options,
        .sm = (uint32_t)FIELD_READ(entry->header, struct entry_header, arch),
        .suffix = arch_suffix(entry)[0],
        .was_edited = entry->replacement.length > 0};
    return is_scrambled(entry) || lbi_buf_append(&edit->sources, &ptx, sizeof ptx);
}

static bool edit_entries(struct fatbin_edit *edit, struct buf *plain)
{
    struct entry *entries = BUF_ITEMS(edit->entries, struct entry);
    const size_t count = BUF_COUNT(edit->entries, struct entry);
    struct member member;

    for (size_t i = 0; i < count; i++)
        if (entries[i].kind == KIND_PTX && !edit_ptx(edit, &entries[i]))
            return false;
    edit->contents.ptx = BUF_ITEMS(edit->sources, struct fatbin_ptx);
    edit->contents.ptx_count = BUF_COUNT(edit->sources, struct fatbin_ptx);
    for (size_t i = 0; i < count; i++)
        if (entries[i].kind != KIND_PTX && !edit_entry(edit, &entries[i], plain, &member))
            return false;
    return true;
}

static bool edit_fatbin(struct container *container, size_t start, size_t first_entry, size_t end,
                        struct buf *plain)
{
    const struct buf empty = buf_new(container->ctx);
    struct fatbin_edit edit = {
        .container = container, .entries = empty, .sources = empty, .texts = empty};
    const bool ok = read_entries(&edit, first_entry, end) && edit_entries(&edit, plain) &&
                    lbi_fatbin_write(container, start, end, BUF_ITEMS(edit.entries, struct entry),
                                     BUF_COUNT(edit.entries, struct entry));

    for (size_t i = 0; i < BUF_COUNT(edit.entries, struct entry); i++)
        lbi_buf_free(&BUF_ITEMS(edit.entries, struct entry)[i].replacement);
    for (size_t i = 0; i < BUF_COUNT(edit.texts, struct buf); i++)
        lbi_buf_free(&BUF_ITEMS(edit.texts, struct buf)[i]);
    lbi_buf_free(&edit.entries);
    lbi_buf_free(&edit.sources);
    lbi_buf_free(&edit.texts);
    return ok;
}

bool lbi_fatbin_walk(struct container *container, size_t start, size_t *end)
{
    const struct slice bytes = slice_from(container->bytes, start);
    const uint64_t header_size = FIELD_READ(bytes, struct fatbin_header, header_size);
    const uint64_t entries_size = FIELD_READ(bytes, struct fatbin_header, entries_size);
    struct buf plain = buf_new(container->ctx);

    if (header_size < sizeof(struct fatbin_header) ||
        !slice_holds(bytes, header_size, entries_size))
        return container_fail(container, start,
                              "the fatbin's size is false, or the file is cut short");
    *end = start + header_size + entries_size;
    const bool ok = container->splice
                        ? edit_fatbin(container, start, start + header_size, *end, &plain)
                        : inspect_entries(container, start + header_size, *end, &plain);
    lbi_buf_free(&plain);
    return ok;
}
