#include "format/elf/room.h"

bool lbi_room_holds_section(const struct object *object, const struct plan *plan,
                            struct range range)
{
    for (size_t i = 1; i < object->section_count; i++)
        if (!plan_has_member(plan, &object->sections[i]) &&
            range_overlaps(range, section_range(&object->sections[i])))
            return true;
    return false;
}

bool lbi_room_is_vacant(const struct object *object, const struct plan *plan, struct range range)
{
    for (uint64_t at = range.offset; at < range_end(range); at++) {
        const struct range byte = {at, 1};
        if (range_contains(plan->old_load, byte))
            at = range_end(plan->old_load) - 1;
        else if (!range_contains(plan->old_table, byte) && object->image.data[at] != 0)
            return false;
    }
    return true;
}

/* Zeros in the file may be a .bss in the middle of a segment, or a gap that a linker script has
 * labelled. A label on the first byte may just as well mark the end of what comes before. */
static bool address_is_taken(const struct object *object, uint64_t address, uint64_t length)
{
    struct symbol label;

    for (size_t i = 1; i < object->section_count; i++) {
        const Elf64_Shdr *section = &object->sections[i];
        if (section->sh_type == SHT_NOBITS && (section->sh_flags & SHF_ALLOC) &&
            ranges_overlap(address, length, section->sh_addr, section->sh_size))
            return true;
    }
    return lbi_object_find_label(object, 0, address + 1, address + length - 1, &label);
}

bool lbi_room_find(const struct object *object, const struct plan *plan, struct range range,
                   uint64_t *address)
{
    if (!slice_holds(object->image, range.offset, range.length))
        return false;
    for (size_t i = 0; i < plan->segment_count; i++) {
        const Elf64_Phdr *load = &plan->segments[i];
        if (load->p_type != PT_LOAD || load->p_filesz == 0 ||
            !range_contains(segment_range(load), range))
            continue;
        *address = load->p_vaddr + (range.offset - load->p_offset);
        return range.offset >= sizeof(Elf64_Ehdr) && !range_overlaps(range, plan->old_sections) &&
               !lbi_room_holds_section(object, plan, range) &&
               lbi_room_is_vacant(object, plan, range) &&
               !address_is_taken(object, *address, range.length);
    }
    return false;
}
