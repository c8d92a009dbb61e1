#include "format/elf/sections.h"

#include "base/text.h"
#include "format/elf/field.h"
#include "format/elf/references.h"
#include "format/elf/shift.h"

/* A move writes .bss into the file. The largest in a dozen GPU libraries has 14 MB. */
enum { LARGEST_BSS = 256 << 20, LARGEST_ALIGNMENT = 2 << 20 };

struct layout {
    struct object *object;
    struct section_change *changes;
    size_t change_count;
    struct splice *splice;

    const Elf64_Phdr *segment; /* the last PT_LOAD, if it has to grow */
    uint64_t memory_end;       /* the address where it will end */
    struct shift shifts[MOST_CHANGES + 1];
    size_t shift_count;
};

static const Elf64_Phdr *last_load(const struct object *object)
{
    const Elf64_Phdr *last = NULL;

    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD && (!last || segment->p_vaddr > last->p_vaddr))
            last = segment;
    }
    return last;
}

bool lbi_sections_is_last_in_memory(const struct object *object, size_t index)
{
    const Elf64_Phdr *last = last_load(object);
    const Elf64_Shdr *section = &object->sections[index];

    return last && last->p_filesz == last->p_memsz &&
           section->sh_addr + section->sh_size == last->p_vaddr + last->p_memsz &&
           range_end(section_range(section)) == range_end(segment_range(last));
}

static const Elf64_Shdr *header_of(const struct layout *layout, const struct section_change *change)
{
    return &layout->object->sections[change->index];
}

static bool is_resized(const struct layout *layout, const struct section_change *change)
{
    return change->new_size != header_of(layout, change)->sh_size;
}

static bool is_within(struct range range, uint64_t end)
{
    return range.length == 0 || (range.offset <= end && range.length <= end - range.offset);
}

/* Whether all behind `offset` can shift. */
static bool check_rest_of_file(const struct layout *layout, const struct section_change *change,
                               uint64_t offset)
{
    const struct object *object = layout->object;
    bool is_loaded_behind = !is_within(program_table_range(object), offset);
    uint64_t end = larger(offset, range_end(section_table_range(object)));

    for (size_t i = 0; i < object->segment_count; i++)
        is_loaded_behind |= !is_within(segment_range(&object->segments[i]), offset);
    for (size_t i = 1; i < object->section_count; i++) {
        const struct range range = section_range(&object->sections[i]);
        if (!is_within(range, range.offset < offset ? offset : object->image.length))
            return diag_fail(object->ctx, DIAG_MALFORMED, at_offset(object->file, offset),
                             "section %zu overlaps another, or ends past the end of the file", i);
        is_loaded_behind |= section_is_loaded(object, i) && !is_within(range, offset);
        if (range.length > 0)
            end = larger(end, range_end(range));
    }
    if (is_loaded_behind)
        return change_refuse(object, change,
                             "the file has to change size at offset 0x%" PRIx64
                             ", but loaded bytes lie behind that",
                             offset);
    if (lbi_text_skip_zeros(object->image, end) < object->image.length)
        return change_refuse(object, change,
                             "the file has to change size, but it ends with %" PRIu64
                             " bytes that no header describes, such as a signature or an "
                             "installer's payload",
                             object->image.length - end);
    return true;
}

static bool open_last_segment(struct layout *layout, const struct section_change *change)
{
    const struct object *object = layout->object;
    const Elf64_Phdr *last = last_load(object);

    if (layout->segment)
        return true;
    if (!last || !(last->p_flags & PF_R) || last->p_memsz < last->p_filesz ||
        last->p_vaddr > INT64_MAX || !slice_holds(object->image, last->p_offset, last->p_filesz))
        return change_refuse(object, change, "it has to grow, but the last PT_LOAD is %s",
                             last ? "damaged or cannot be read" : "missing");
    if (last->p_memsz - last->p_filesz > LARGEST_BSS)
        return change_refuse(object, change,
                             "it has to move, which would write %" PRIu64
                             " MiB of .bss into the file; the limit is %d MiB",
                             (last->p_memsz - last->p_filesz) >> 20, LARGEST_BSS >> 20);
    layout->segment = last;
    layout->memory_end = last->p_vaddr + last->p_memsz;
    return check_rest_of_file(layout, change, range_end(segment_range(last)));
}

/* Decides which sections move. One that can grow where it is does so, and the others follow it. */
static bool choose_addresses(struct layout *layout)
{
    const struct object *object = layout->object;

    for (size_t i = 0; i < layout->change_count; i++) {
        struct section_change *change = &layout->changes[i];
        const Elf64_Shdr *section = header_of(layout, change);
        change->new_address = object->header.e_type == ET_REL ? 0 : section->sh_addr;
        if (!section_is_loaded(object, change->index)) {
            if (is_resized(layout, change) &&
                !check_rest_of_file(layout, change, range_end(section_range(section))))
                return false;
        } else if (is_resized(layout, change) || change_shifts_parts(change)) {
            if (!open_last_segment(layout, change))
                return false;
            change->is_moved = !lbi_sections_is_last_in_memory(object, change->index);
            if (!change->is_moved)
                layout->memory_end += change->new_size - section->sh_size;
        }
    }
    for (size_t i = 0; i < layout->change_count; i++) {
        struct section_change *change = &layout->changes[i];
        const uint64_t alignment = larger(header_of(layout, change)->sh_addralign, 8);
        if (!change->is_moved)
            continue;
        if (alignment > LARGEST_ALIGNMENT)
            return change_refuse(object, change,
                                 "it has to move, but asks for an alignment of %" PRIu64 " bytes",
                                 alignment);
        change->new_address = round_up(layout->memory_end, alignment);
        layout->memory_end = change->new_address + change->new_size;
    }
    return true;
}

static uint64_t offset_in_last_segment(const struct layout *layout, uint64_t address)
{
    return layout->segment->p_offset + (address - layout->segment->p_vaddr);
}

static void replace_in_place(struct layout *layout, struct section_change *change)
{
    const struct object *object = layout->object;
    const struct range old = section_range(header_of(layout, change));

    lbi_splice_nest(layout->splice, old.offset, range_end(old), &change->edits,
                    lbi_object_section(object, change->index));
    if (is_resized(layout, change) && !section_is_loaded(object, change->index))
        layout->shifts[layout->shift_count++] =
            lbi_shift_pad(object, old, change->new_size, layout->splice);
}

/* A part that no pointer was found for also stays where it was, in case something knows that. */
static void erase_old_parts(const struct layout *layout, const struct section_change *change)
{
    for (size_t i = 0; i < BUF_COUNT(change->parts, struct moved_part); i++) {
        const struct moved_part *part = &BUF_ITEMS(change->parts, struct moved_part)[i];
        const uint64_t start = header_of(layout, change)->sh_offset + part->old.offset;
        if (part->is_reached)
            lbi_splice_zeros(layout->splice, start, start + part->old.length, part->old.length);
    }
}

static void extend_last_segment(struct layout *layout)
{
    const struct object *object = layout->object;
    const Elf64_Phdr *segment = layout->segment;
    const uint64_t entry =
        object->header.e_phoff + (size_t)(segment - object->segments) * sizeof *segment;
    const uint64_t old_end = range_end(segment_range(segment));
    const uint64_t new_size = layout->memory_end - segment->p_vaddr;
    uint64_t filled = segment->p_vaddr + segment->p_filesz;

    for (size_t i = 0; i < layout->change_count; i++) {
        const struct section_change *change = &layout->changes[i];
        if (!change->is_moved && section_is_loaded(object, change->index))
            filled += change->new_size - header_of(layout, change)->sh_size;
    }
    for (size_t i = 0; i < layout->change_count; i++) {
        struct section_change *change = &layout->changes[i];
        if (!change->is_moved)
            continue;
        erase_old_parts(layout, change);
        lbi_splice_zeros(layout->splice, old_end, old_end, change->new_address - filled);
        lbi_splice_nest(layout->splice, old_end, old_end, &change->edits,
                        lbi_object_section(object, change->index));
        filled = change->new_address + change->new_size;
    }
    layout->shifts[layout->shift_count++] = lbi_shift_pad(
        object, (struct range){old_end, 0}, new_size - segment->p_filesz, layout->splice);
    FIELD_SPLICE(layout->splice, entry, Elf64_Phdr, p_filesz, new_size);
    FIELD_SPLICE(layout->splice, entry, Elf64_Phdr, p_memsz, new_size);
}

static uint64_t new_offset(const struct layout *layout, size_t index)
{
    const Elf64_Shdr *section = &layout->object->sections[index];

    if (!section_is_loaded(layout->object, index))
        return lbi_shift_offset(section->sh_offset, layout->shifts, layout->shift_count);
    if (!layout->segment)
        return section->sh_offset;
    for (size_t i = 0; i < layout->change_count; i++)
        if (layout->changes[i].index == index && layout->changes[i].is_moved)
            return offset_in_last_segment(layout, layout->changes[i].new_address);
    if (section->sh_type != SHT_NOBITS || (section->sh_flags & SHF_TLS))
        return section->sh_offset;
    /* After an earlier move, eu-strip may have put .bss behind the segment. */
    if (layout->segment->p_filesz == layout->segment->p_memsz)
        return lbi_shift_offset(section->sh_offset, layout->shifts, layout->shift_count);
    /* .bss now has a place in the file. It stays SHT_NOBITS, as eu-elflint demands. mold gives
     * it the offset 0, which is left alone. */
    if (section->sh_addr >= layout->segment->p_vaddr && section->sh_offset != 0)
        return offset_in_last_segment(layout, section->sh_addr);
    return section->sh_offset;
}

static void update_headers(const struct layout *layout)
{
    const struct object *object = layout->object;

    FIELD_SPLICE(layout->splice, 0, Elf64_Ehdr, e_shoff,
                 lbi_shift_offset(object->header.e_shoff, layout->shifts, layout->shift_count));
    for (size_t i = 1; i < object->section_count; i++) {
        const uint64_t offset = new_offset(layout, i);
        if (offset != object->sections[i].sh_offset)
            FIELD_SPLICE(layout->splice, section_header_offset(object, i), Elf64_Shdr, sh_offset,
                         offset);
    }
    for (size_t i = 0; i < layout->change_count; i++) {
        const struct section_change *change = &layout->changes[i];
        const uint64_t header = section_header_offset(object, change->index);
        FIELD_SPLICE(layout->splice, header, Elf64_Shdr, sh_size, change->new_size);
        if (change->is_moved)
            FIELD_SPLICE(layout->splice, header, Elf64_Shdr, sh_addr, change->new_address);
    }
}

bool lbi_sections_replace(struct object *object, struct buf *changes, const struct buf *pointers,
                          struct splice *splice)
{
    struct layout layout = {.object = object,
                            .changes = BUF_ITEMS(*changes, struct section_change),
                            .change_count = BUF_COUNT(*changes, struct section_change),
                            .splice = splice};

    if (object->header.e_ident[EI_CLASS] != ELFCLASS64 ||
        object->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return change_refuse(object, layout.changes,
                             "the file is %s, and only 64-bit little-endian ELF can be written",
                             object->header.e_ident[EI_CLASS] != ELFCLASS64 ? "32-bit"
                                                                            : "big-endian");
    if (layout.change_count > MOST_CHANGES)
        return diag_fail(object->ctx, DIAG_LIMIT, object->file,
                         "more than the limit of %d sections would change", MOST_CHANGES);
    if (!lbi_references_check_tables(object) || !choose_addresses(&layout))
        return false;
    for (size_t i = 0; i < layout.change_count; i++) {
        struct section_change *change = &layout.changes[i];
        if (!lbi_references_follow(object, change, pointers, splice))
            return false;
        if (!change->is_moved)
            replace_in_place(&layout, change);
    }
    if (layout.segment)
        extend_last_segment(&layout);
    if (layout.shift_count > 0)
        update_headers(&layout);
    return ctx_can_go_on(object->ctx);
}
