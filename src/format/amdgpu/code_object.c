/* Finds the metadata notes of a code object, and rebuilds the sections whose notes change. */
#include <stdio.h>

#include "base/limit.h"
#include "base/text.h"
#include "format/amdgpu/code_object.h"
#include "format/amdgpu/metadata.h"
#include "format/elf/resize.h"

enum {
    OSABI_HSA = 64,
    OSABI_PAL = 65,
    NOTE_V2_METADATA = 10,
    NOTE_METADATA = 32,
    SYMBOL_V2_KERNEL = 10,
    NOTE_HEADER = 12
};

struct note {
    uint64_t type;
    struct slice owner, payload;
    size_t payload_start, end;
};

struct reader {
    struct object object;
    struct metadata metadata;
    struct buf changes; /* struct new_section */
};

/* The features are spelled as in a target id, from code object v4 on. */
static void name_arch(struct reader *reader)
{
    static const char *const sramecc[] = {"", "", ":sramecc-", ":sramecc+"};
    static const char *const xnack[] = {"", "", ":xnack-", ":xnack+"};
    const Elf64_Ehdr *header = &reader->object.header;
    const char *name = lbi_amdgpu_arch_name(header->e_flags & 0xFF);
    const uint32_t features =
        header->e_ident[EI_ABIVERSION] >= 2 && name[0] ? header->e_flags >> 8 : 0;
    struct module *module = &reader->metadata.module;

    (void)snprintf(module->arch, sizeof module->arch, "%s%s%s", name, sramecc[features >> 2 & 3],
                   xnack[features & 3]);
}

static bool read_note(struct slice section, size_t at, uint64_t alignment, struct note *note)
{
    const uint64_t owner_size = slice_le(section, at, 4);

    note->type = slice_le(section, at + 8, 4);
    if (!slice_cut(section, at + NOTE_HEADER, owner_size, &note->owner))
        return false;
    note->payload_start = round_up(at + NOTE_HEADER + owner_size, alignment);
    if (!slice_cut(section, note->payload_start, slice_le(section, at + 4, 4), &note->payload))
        return false;
    note->owner.length = slice_find(note->owner, 0, 0);
    note->end =
        smaller(round_up(note->payload_start + note->payload.length, alignment), section.length);
    return true;
}

/* Appends the payload to `out` if it changes. */
static bool rewrite_payload(struct reader *reader, const struct note *note, uint64_t offset,
                            struct buf *out)
{
    struct metadata *metadata = &reader->metadata;
    const size_t start = out->length;

    metadata->origin = at_offset(reader->object.file, offset);
    const bool is_v2 = note->type == NOTE_V2_METADATA && slice_is(note->owner, "AMD");
    metadata->module.dialect = is_v2 ? DIALECT_AMDGPU_V2 : DIALECT_AMDGPU;
    if (!is_v2 && !(note->type == NOTE_METADATA && slice_is(note->owner, "AMDGPU")))
        return true;
    if (note->payload.length > LIMIT_DOCUMENT)
        return diag_fail(reader->object.ctx, DIAG_LIMIT, metadata->origin,
                         "the metadata note is larger than the limit of 256 MiB");
    if (!is_v2)
        return lbi_metadata_rewrite_msgpack(metadata, note->payload, out);
    const size_t text_end = slice_find(note->payload, 0, 0);
    return lbi_metadata_rewrite_yaml(metadata, slice_range(note->payload, 0, text_end), out) &&
           (out->length == start || lbi_buf_append_slice(out, slice_from(note->payload, text_end)));
}

/* Leaves `out` empty unless a note changes. */
static bool rewrite_section(struct reader *reader, size_t index, struct buf *out)
{
    const Elf64_Shdr *header = &reader->object.sections[index];
    const uint64_t alignment = header->sh_addralign == 8 ? 8 : 4;
    struct slice section;
    struct note note;
    size_t copied = 0;
    bool changed = false;

    if (!lbi_object_take_section(&reader->object, index, &section))
        return false;
    for (size_t at = 0; at < section.length; at = note.end) {
        if (!read_note(section, at, alignment, &note))
            return diag_fail(reader->object.ctx, DIAG_MALFORMED,
                             at_offset(reader->object.file, header->sh_offset + at),
                             "a note ends past its section");
        if (!lbi_buf_append_slice(out, slice_range(section, copied, note.payload_start)))
            return false;
        const size_t start = out->length;
        copied = note.payload_start;
        if (!rewrite_payload(reader, &note, header->sh_offset + note.payload_start, out))
            return false;
        if (out->length == start)
            continue;
        store_le(out->data + start - (note.payload_start - at) + 4, out->length - start, 4);
        lbi_buf_append_zeros(out, round_up(out->length, alignment) - out->length);
        copied = note.end;
        changed = true;
    }
    out->length = changed ? out->length : 0;
    return !changed || lbi_buf_append_slice(out, slice_from(section, copied));
}

/* One report is enough: a note goes missing for a whole module at a time. */
static void check_descriptors(struct reader *reader)
{
    const struct object *object = &reader->object;
    const size_t dynamic = lbi_object_find_section(object, SHT_DYNSYM);
    const size_t table = dynamic > 0 ? dynamic : lbi_object_find_section(object, SHT_SYMTAB);

    for (size_t i = 0; i < lbi_object_symbol_count(object, table); i++) {
        struct symbol symbol = lbi_object_symbol(object, table, i);
        const bool is_descriptor = symbol.type == STT_OBJECT && slice_ends(symbol.name, ".kd");
        symbol.name.length -= is_descriptor ? 3 : 0;
        if (symbol.section != SHN_UNDEF && (is_descriptor || symbol.type == SYMBOL_V2_KERNEL) &&
            lbi_metadata_report_if_missing(&reader->metadata, symbol.name))
            return;
    }
}

static bool rewrite(struct reader *reader, struct splice *splice)
{
    struct object *object = &reader->object;
    const uint8_t abi = object->header.e_ident[EI_OSABI];

    if (abi != OSABI_HSA)
        return lbi_metadata_refuse_foreign(&reader->metadata, object->file, abi == OSABI_PAL);
    if (object->section_count == 0)
        return diag_fail(object->ctx, DIAG_UNSUPPORTED, object->file,
                         "the object has no section headers, without which HIP cannot load it; do "
                         "not use --strip-sections");
    name_arch(reader);
    for (size_t i = 1; i < object->section_count; i++) {
        struct new_section change = {i, buf_new(object->ctx)};
        if (object->sections[i].sh_type != SHT_NOTE)
            continue;
        if (!rewrite_section(reader, i, &change.bytes) || change.bytes.length == 0 ||
            !lbi_buf_append(&reader->changes, &change, sizeof change))
            lbi_buf_free(&change.bytes);
        if (!ctx_can_go_on(object->ctx))
            return false;
    }
    check_descriptors(reader);
    return reader->changes.length == 0 ||
           lbi_resize_notes(&(struct resize){object, BUF_ITEMS(reader->changes, struct new_section),
                                             BUF_COUNT(reader->changes, struct new_section),
                                             splice});
}

bool lbi_amdgpu_recognise_object(struct slice bytes)
{
    return slice_starts(bytes, ELFMAG) &&
           slice_le(bytes, offsetof(Elf64_Ehdr, e_machine), sizeof(Elf64_Half)) == MACHINE_AMDGPU;
}

bool lbi_amdgpu_rewrite_object(struct run *run, struct module module, struct slice image,
                               struct splice *splice)
{
    struct reader reader = {.metadata = lbi_metadata_new(run, module),
                            .changes = buf_new(run->ctx)};

    const bool ok = lbi_object_open(&reader.object, run->ctx, run->file, image) &&
                    lbi_object_require_gpu_class(&reader.object) && rewrite(&reader, splice);
    for (size_t i = 0; i < BUF_COUNT(reader.changes, struct new_section); i++)
        lbi_splice_keep(splice, &BUF_ITEMS(reader.changes, struct new_section)[i].bytes);
    lbi_buf_free(&reader.changes);
    lbi_metadata_free(&reader.metadata);
    lbi_object_close(&reader.object);
    return ok && ctx_can_go_on(run->ctx);
}
