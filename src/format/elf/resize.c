/* Refuses layouts that no case of resize.h can edit safely, and then picks the case. */
#include "format/elf/resize.h"

#include "base/text.h"
#include "format/elf/move.h"
#include "format/elf/request.h"
#include "format/elf/shift.h"

/* The later steps rely on this: every section and segment lies within the file. */
static bool check_file(const struct resize_request *request)
{
    const struct object *object = request->object;

    if (request->change_count > MOST_CHANGES || object->segment_count > MOST_SEGMENTS)
        return lbi_resize_refuse(request, "the object has too many note sections or segments");
    if (object->header.e_shoff < sizeof(Elf64_Ehdr) ||
        (object->segment_count > 0 && object->header.e_phoff < sizeof(Elf64_Ehdr)))
        return lbi_resize_refuse(request, "the header tables overlap the ELF header");
    for (size_t i = 1; i < object->section_count; i++) {
        const struct range range = section_range(&object->sections[i]);
        if (range.length > 0 && !slice_holds(object->image, range.offset, range.length))
            return lbi_resize_refuse(request, "a section ends past the end of the file");
    }
    for (size_t i = 0; i < object->segment_count; i++) {
        const struct range range = segment_range(&object->segments[i]);
        if (range.length > 0 && !slice_holds(object->image, range.offset, range.length))
            return lbi_resize_refuse(request, "a segment ends past the end of the file");
    }
    return true;
}

static bool holds_relocations_for(const Elf64_Shdr *section, size_t target)
{
    return (section->sh_type == SHT_RELA || section->sh_type == SHT_REL) &&
           section->sh_info == target && section->sh_size > 0;
}

/* comgr, the library through which ROCm reads metadata, looks at the sections only if no PT_NOTE
 * holds any (its getElfMetadataRoot). If no PT_NOTE covers the section, and one holds another copy,
 * then comgr would never see the edit. A copy is told by the key that lists the kernels, which
 * code object v2 spells otherwise than later versions. */
static bool is_hidden_by_another_copy(const struct object *object, struct range note)
{
    bool found_copy = false;

    for (size_t i = 0; i < object->segment_count; i++) {
        const struct range segment = segment_range(&object->segments[i]);
        if (object->segments[i].p_type != PT_NOTE || segment.length == 0)
            continue;
        if (range_contains(segment, note))
            return false;
        const struct slice bytes = slice_range(object->image, segment.offset, range_end(segment));
        if (lbi_text_contains(bytes, "amdhsa.kernels") || lbi_text_contains(bytes, "\nKernels:"))
            found_copy = true;
    }
    return found_copy;
}

static bool check_note_section(const struct resize_request *request, size_t index)
{
    const struct object *object = request->object;
    const struct range note = section_range(&object->sections[index]);

    if (note.offset < sizeof(Elf64_Ehdr) || range_overlaps(note, section_table_range(object)) ||
        range_overlaps(note, program_table_range(object)))
        return lbi_resize_refuse(request, "it overlaps the file's headers");
    for (size_t i = 1; i < object->section_count; i++) {
        const Elf64_Shdr *other = &object->sections[i];
        if (i != index && range_overlaps(note, section_range(other)))
            return lbi_resize_refuse(request, "another section overlaps it");
        if (holds_relocations_for(other, index))
            return lbi_resize_refuse(request, "relocations apply to it");
    }
    if (is_hidden_by_another_copy(object, note))
        return lbi_resize_refuse(request,
                                 "PT_NOTE points at other metadata than the note section holds");
    return true;
}

static bool changes_a_size(const struct resize_request *request)
{
    for (size_t i = 0; i < request->change_count; i++) {
        const struct new_section *change = &request->changes[i];
        if (change->bytes.length != request->object->sections[change->index].sh_size)
            return true;
    }
    return false;
}

static bool changes_a_loaded_section(const struct resize_request *request)
{
    if (request->object->header.e_type == ET_REL)
        return false;
    for (size_t i = 0; i < request->change_count; i++)
        if (section_is_allocated(&request->object->sections[request->changes[i].index]))
            return true;
    return false;
}

static bool overwrite_notes(const struct resize_request *request)
{
    for (size_t i = 0; i < request->change_count; i++) {
        const struct new_section *change = &request->changes[i];
        const struct range note = section_range(&request->object->sections[change->index]);
        struct buf *out = lbi_splice_replace(request->splice, note.offset, range_end(note));
        lbi_buf_append_slice(out, buf_slice(&change->bytes));
    }
    return ctx_can_go_on(request->object->ctx);
}

bool lbi_resize_notes(const struct object *object, const struct new_section *changes,
                      size_t change_count, struct splice *splice)
{
    struct resize_request request = {
        .object = object, .changes = changes, .change_count = change_count, .splice = splice};

    if (!check_file(&request))
        return false;
    for (size_t i = 0; i < change_count; i++)
        if (!check_note_section(&request, changes[i].index))
            return false;
    if (!changes_a_size(&request))
        return overwrite_notes(&request);

    if (!lbi_symbols_open(&request.symbol_tables[0], object, SHT_DYNSYM))
        return false;
    if (!lbi_symbols_open(&request.symbol_tables[1], object, SHT_SYMTAB))
        return false;
    if (changes_a_loaded_section(&request))
        return lbi_move_notes(&request);
    return lbi_shift_behind_notes(&request);
}
