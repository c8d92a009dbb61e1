/* Checks the layout, and resizes notes that are not loaded by shifting what follows them. */
#include "format/elf/resize.h"

#include "base/text.h"

/* Real objects have one. The bound keeps the work linear. */
enum { MOST_CHANGES = 64, LARGEST_ALIGNMENT = 1 << 16 };

bool lbi_resize_refuse(const struct resize *resize, const char *cause)
{
    const struct object *object = resize->object;
    return diag_fail(object->ctx, DIAG_UNSUPPORTED,
                     at_offset(object->file, object->sections[resize->changes[0].index].sh_offset),
                     "cannot rewrite the metadata note: %s", cause);
}

bool lbi_resize_check_labels(const struct resize *resize, size_t section, bool start_stays)
{
    const struct object *object = resize->object;
    const Elf64_Shdr *note = &object->sections[section];
    struct symbol label;

    return !lbi_object_find_label(object, section, note->sh_addr + start_stays,
                                  note->sh_addr + note->sh_size, &label) ||
           diag_fail(object->ctx, DIAG_UNSUPPORTED, at_offset(object->file, note->sh_offset),
                     "cannot resize the metadata note: the symbol '%.*s' points into its section, "
                     "and code may hold that address; patch the %s instead",
                     SLICE_ARGS(label.name), start_stays ? "assembly" : "relocatable object");
}

static bool check_change(const struct resize *resize, size_t index)
{
    const struct object *object = resize->object;
    const Elf64_Ehdr *header = &object->header;
    const Elf64_Shdr *note = &object->sections[index];
    bool described = false;
    bool has_other_copy = false;

    if (note->sh_offset < sizeof *header ||
        ranges_overlap(note->sh_offset, note->sh_size, header->e_shoff,
                       object->section_count * sizeof(Elf64_Shdr)) ||
        ranges_overlap(note->sh_offset, note->sh_size, header->e_phoff,
                       object->segment_count * sizeof(Elf64_Phdr)))
        return lbi_resize_refuse(resize, "it overlaps the file's headers");
    for (size_t i = 1; i < object->section_count; i++) {
        const Elf64_Shdr *other = &object->sections[i];
        if (i != index && section_has_bytes(other) &&
            ranges_overlap(note->sh_offset, note->sh_size, other->sh_offset, other->sh_size))
            return lbi_resize_refuse(resize, "another section overlaps it");
        if ((other->sh_type == SHT_RELA || other->sh_type == SHT_REL) && other->sh_info == index &&
            other->sh_size > 0)
            return lbi_resize_refuse(resize, "relocations apply to it");
    }
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type != PT_NOTE || segment->p_filesz == 0)
            continue;
        /* comgr prefers PT_NOTE, so a second copy of the metadata there would hide the edit. */
        const struct slice bytes =
            slice_range(object->image, segment->p_offset, segment->p_offset + segment->p_filesz);
        if (segment->p_offset <= note->sh_offset &&
            note->sh_offset + note->sh_size <= segment->p_offset + segment->p_filesz)
            described = true;
        else if (lbi_text_search(bytes, 0, "amdhsa.kernels") < bytes.length)
            has_other_copy = true;
    }
    return described || !has_other_copy ||
           lbi_resize_refuse(resize,
                             "PT_NOTE points at other metadata than the note section holds");
}

static bool check_layout(const struct resize *resize)
{
    const struct object *object = resize->object;

    if (resize->change_count > MOST_CHANGES || object->segment_count > MOST_SEGMENTS)
        return lbi_resize_refuse(resize, "the object has too many note sections or segments");
    if (object->header.e_shoff < sizeof(Elf64_Ehdr) ||
        (object->segment_count > 0 && object->header.e_phoff < sizeof(Elf64_Ehdr)))
        return lbi_resize_refuse(resize, "the header tables overlap the ELF header");
    for (size_t i = 1; i < object->section_count; i++)
        if (section_has_bytes(&object->sections[i]) && lbi_object_section(object, i).length == 0)
            return lbi_resize_refuse(resize, "a section ends past the end of the file");
    for (size_t i = 0; i < object->segment_count; i++)
        if (object->segments[i].p_filesz > 0 &&
            !slice_holds(object->image, object->segments[i].p_offset, object->segments[i].p_filesz))
            return lbi_resize_refuse(resize, "a segment ends past the end of the file");
    for (size_t i = 0; i < resize->change_count; i++)
        if (!check_change(resize, resize->changes[i].index))
            return false;
    return true;
}

/* All offsets from `from` on move by `by`, modulo 2^64. */
struct shift {
    uint64_t from, by;
};

static struct shift replace_and_pad(const struct resize *resize, const struct new_section *change)
{
    const struct object *object = resize->object;
    const Elf64_Shdr *note = &object->sections[change->index];
    const uint64_t end = note->sh_offset + note->sh_size;
    uint64_t next = object->header.e_shoff >= end ? object->header.e_shoff : object->image.length;
    uint64_t alignment = 8;

    for (size_t i = 1; i < object->section_count; i++) {
        if (object->sections[i].sh_offset < end)
            continue;
        next = smaller(next, object->sections[i].sh_offset);
        alignment = larger(alignment, smaller(object->sections[i].sh_addralign, LARGEST_ALIGNMENT));
    }
    const uint64_t gap = lbi_text_skip_zeros(slice_range(object->image, 0, next), end) - end;
    const uint64_t new_gap = lbi_splice_gap(gap, note->sh_size, change->bytes.length, alignment);
    struct buf *out = lbi_splice_replace(resize->splice, note->sh_offset, end + gap);
    lbi_buf_append_slice(out, buf_slice(&change->bytes));
    lbi_buf_append_zeros(out, new_gap);
    lbi_splice_le(resize->splice,
                  object->header.e_shoff + change->index * sizeof *note +
                      offsetof(Elf64_Shdr, sh_size),
                  change->bytes.length, 8);
    return (struct shift){end, change->bytes.length + new_gap - note->sh_size - gap};
}

static void shift_field(const struct resize *resize, const struct shift *shifts, size_t field,
                        uint64_t offset)
{
    uint64_t moved = offset;
    for (size_t i = 0; i < resize->change_count; i++)
        moved += offset >= shifts[i].from ? shifts[i].by : 0;
    if (moved != offset)
        lbi_splice_le(resize->splice, field, moved, 8);
}

static bool resize_segments(const struct resize *resize, const struct new_section *change)
{
    const struct object *object = resize->object;
    const Elf64_Shdr *note = &object->sections[change->index];

    if (object->segment_count > 0 && object->header.e_phoff > note->sh_offset)
        return lbi_resize_refuse(resize, "it is not loaded, but the program headers lie behind it");
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        const size_t entry = object->header.e_phoff + i * sizeof *segment;
        if (segment->p_filesz == 0 || segment->p_offset + segment->p_filesz <= note->sh_offset)
            continue;
        if (segment->p_type != PT_NOTE || segment->p_offset != note->sh_offset ||
            segment->p_filesz != note->sh_size)
            return lbi_resize_refuse(resize, "it is not loaded, but a segment lies behind it");
        lbi_splice_le(resize->splice, entry + offsetof(Elf64_Phdr, p_filesz), change->bytes.length,
                      8);
        if (segment->p_memsz > 0)
            lbi_splice_le(resize->splice, entry + offsetof(Elf64_Phdr, p_memsz),
                          change->bytes.length, 8);
    }
    return true;
}

static bool shift_sections(const struct resize *resize)
{
    const struct object *object = resize->object;
    struct shift shifts[MOST_CHANGES];

    for (size_t i = 0; i < resize->change_count; i++) {
        if (!lbi_resize_check_labels(resize, resize->changes[i].index, true) ||
            !resize_segments(resize, &resize->changes[i]))
            return false;
        shifts[i] = replace_and_pad(resize, &resize->changes[i]);
    }
    shift_field(resize, shifts, offsetof(Elf64_Ehdr, e_shoff), object->header.e_shoff);
    for (size_t i = 1; i < object->section_count; i++)
        shift_field(resize, shifts,
                    object->header.e_shoff + i * sizeof(Elf64_Shdr) +
                        offsetof(Elf64_Shdr, sh_offset),
                    object->sections[i].sh_offset);
    return true;
}

bool lbi_resize_notes(const struct resize *resize)
{
    const struct object *object = resize->object;
    bool same_size = true;
    bool loaded = false;

    if (!check_layout(resize))
        return false;
    for (size_t i = 0; i < resize->change_count; i++) {
        const Elf64_Shdr *note = &object->sections[resize->changes[i].index];
        same_size &= note->sh_size == resize->changes[i].bytes.length;
        loaded |= object->header.e_type != ET_REL && (note->sh_flags & SHF_ALLOC) != 0;
    }
    if (!same_size)
        return loaded ? lbi_relocate_notes(resize) : shift_sections(resize);
    for (size_t i = 0; i < resize->change_count; i++) {
        const Elf64_Shdr *note = &object->sections[resize->changes[i].index];
        lbi_buf_append_slice(
            lbi_splice_replace(resize->splice, note->sh_offset, note->sh_offset + note->sh_size),
            buf_slice(&resize->changes[i].bytes));
    }
    return true;
}
