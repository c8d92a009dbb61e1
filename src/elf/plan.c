#include "elf/plan.h"

#include "base/text.h"

enum { LARGEST_NOTE_ALIGNMENT = 4096, DEFAULT_PAGE = 4096 };

static bool contains(struct range outer, struct range inner)
{
    return outer.offset <= inner.offset && range_end(inner) <= range_end(outer);
}

static bool overlaps(struct range a, struct range b)
{
    return ranges_overlap(a.offset, a.length, b.offset, b.length);
}

static struct range section_range(const Elf64_Shdr *section)
{
    return (struct range){section->sh_offset, section_has_bytes(section) ? section->sh_size : 0};
}

static struct range segment_range(const Elf64_Phdr *segment)
{
    return (struct range){segment->p_offset, segment->p_filesz};
}

static bool is_zero(const struct object *object, uint64_t start, uint64_t end)
{
    return start >= end || lbi_text_skip_zeros(slice_range(object->image, 0, end), start) == end;
}

static bool add_member(const struct resize *resize, struct plan *plan, size_t index,
                       uint64_t *covered)
{
    const Elf64_Shdr *section = &resize->object->sections[index];
    struct block_section member = {index, lbi_object_section(resize->object, index), 0};

    if (section->sh_type != SHT_NOTE || !contains(plan->old_block, section_range(section)) ||
        section->sh_offset < *covered || section->sh_addralign > LARGEST_NOTE_ALIGNMENT ||
        plan->member_count == MOST_BLOCK_SECTIONS ||
        !is_zero(resize->object, *covered, section->sh_offset))
        return false;
    for (size_t i = 0; i < resize->change_count; i++)
        if (resize->changes[i].index == index)
            member.bytes = buf_slice(&resize->changes[i].bytes);
    member.position = round_up(plan->block.length, larger(section->sh_addralign, 1));
    plan->block.length = member.position + member.bytes.length;
    plan->members[plan->member_count++] = member;
    *covered = range_end(section_range(section));
    return true;
}

static bool find_block(const struct resize *resize, struct plan *plan)
{
    const struct object *object = resize->object;
    const struct range first = section_range(&object->sections[resize->changes[0].index]);

    plan->old_block = first;
    for (size_t i = 0; i < object->segment_count; i++) {
        if (object->segments[i].p_type != PT_NOTE ||
            !overlaps(segment_range(&object->segments[i]), first))
            continue;
        if (plan->note_segment != NO_SEGMENT ||
            !contains(segment_range(&object->segments[i]), first))
            return lbi_resize_refuse(resize, "it does not lie under exactly one PT_NOTE");
        plan->note_segment = i;
        plan->old_block = segment_range(&object->segments[i]);
    }
    for (size_t i = 0; i < resize->change_count; i++)
        if (!contains(plan->old_block, section_range(&object->sections[resize->changes[i].index])))
            return lbi_resize_refuse(resize,
                                     "the metadata is spread over sections that are not together");

    uint64_t covered = plan->old_block.offset;
    bool plain = plan->old_block.offset >= sizeof(Elf64_Ehdr) &&
                 !overlaps(plan->old_block, plan->old_table) &&
                 !overlaps(plan->old_block, plan->old_sections);
    for (size_t i = 1; plain && i < object->section_count; i++)
        if (overlaps(plan->old_block, section_range(&object->sections[i])))
            plain = add_member(resize, plan, i, &covered);
    return (plain && is_zero(object, covered, range_end(plan->old_block))) ||
           lbi_resize_refuse(resize, "PT_NOTE covers more than note sections");
}

static bool is_kept_load(const struct object *object, const struct plan *plan, size_t index)
{
    return object->segments[index].p_type == PT_LOAD && index != plan->dropped_load;
}

static bool is_member(const struct plan *plan, const Elf64_Shdr *section)
{
    return overlaps(plan->old_block, section_range(section));
}

static bool holds_other_section(const struct object *object, const struct plan *plan,
                                struct range range)
{
    for (size_t i = 1; i < object->section_count; i++)
        if (!is_member(plan, &object->sections[i]) &&
            overlaps(range, section_range(&object->sections[i])))
            return true;
    return false;
}

/* Nothing is there but zeros, and what is about to be written anew. */
static bool is_vacant(const struct object *object, const struct plan *plan, struct range range)
{
    for (uint64_t at = range.offset; at < range_end(range); at++) {
        const struct range byte = {at, 1};
        if (contains(plan->old_block, byte))
            at = range_end(plan->old_block) - 1;
        else if (!contains(plan->old_table, byte) && object->image.data[at] != 0)
            return false;
    }
    return true;
}

/* Whether `range` is free and loaded, and if so at which address. */
static bool find_room(const struct object *object, const struct plan *plan, struct range range,
                      uint64_t *address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *load = &object->segments[i];
        if (!is_kept_load(object, plan, i) || load->p_filesz == 0 ||
            !contains(segment_range(load), range))
            continue;
        *address = load->p_vaddr + (range.offset - load->p_offset);
        return range.offset >= sizeof(Elf64_Ehdr) && !overlaps(range, plan->old_sections) &&
               !holds_other_section(object, plan, range) && is_vacant(object, plan, range);
    }
    return false;
}

static size_t find_last_load(const struct object *object, size_t before)
{
    while (before-- > 0)
        if (object->segments[before].p_type == PT_LOAD)
            return before;
    return NO_SEGMENT;
}

static uint64_t block_alignment(const struct object *object, const struct plan *plan)
{
    uint64_t alignment = 4;
    for (size_t i = 0; i < plan->member_count; i++)
        alignment = larger(alignment, object->sections[plan->members[i].index].sh_addralign);
    return alignment;
}

/* Forgets an earlier move, so that every run starts from the linker's layout.
 * A linker puts a section right after the one before it in the table. */
static void undo_earlier_move(const struct object *object, struct plan *plan)
{
    const struct range load = segment_range(&object->segments[plan->last_load]);
    const bool with_table = load.offset == plan->old_table.offset &&
                            plan->old_block.offset ==
                                round_up(range_end(plan->old_table), block_alignment(object, plan));

    if (find_last_load(object, plan->last_load) == NO_SEGMENT ||
        range_end(load) != range_end(plan->old_block) ||
        object->segments[plan->last_load].p_memsz != load.length ||
        !(with_table || load.offset == plan->old_block.offset))
        return;
    plan->dropped_load = plan->last_load;
    plan->last_load = find_last_load(object, plan->last_load);
    plan->table.length -= sizeof(Elf64_Phdr);
    if (with_table)
        plan->table.offset = sizeof(Elf64_Ehdr);
    plan->block.offset = range_end(plan->table);
    for (size_t i = 1; i < plan->members[0].index; i++)
        if ((object->sections[i].sh_flags & SHF_ALLOC) && section_has_bytes(&object->sections[i]))
            plan->block.offset = range_end(section_range(&object->sections[i]));
    plan->block.offset = round_up(plan->block.offset, block_alignment(object, plan));
}

/* The tail may go only if it holds nothing but the section headers and what is moving. */
static uint64_t length_without_tail(const struct object *object, const struct plan *plan)
{
    uint64_t used = sizeof(Elf64_Ehdr);

    if (range_end(plan->old_sections) != object->image.length)
        return object->image.length;
    for (size_t i = 1; i < object->section_count; i++)
        if (!is_member(plan, &object->sections[i]) &&
            object->sections[i].sh_offset <= object->image.length)
            used = larger(used, range_end(section_range(&object->sections[i])));
    for (size_t i = 0; i < object->segment_count; i++)
        if (is_kept_load(object, plan, i) && object->segments[i].p_filesz > 0)
            used = larger(used, range_end(segment_range(&object->segments[i])));
    used = smaller(larger(used, range_end(plan->table)), object->image.length);
    if (used >= plan->old_sections.offset)
        return used;
    return is_vacant(object, plan, (struct range){used, plan->old_sections.offset - used})
               ? used
               : plan->old_sections.offset;
}

static bool append_under_new_load(const struct resize *resize, struct plan *plan)
{
    const struct object *object = resize->object;
    const uint64_t start = round_up(plan->kept_length, larger(8, block_alignment(object, plan)));
    uint64_t page = 0;
    uint64_t top = 0;

    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *load = &object->segments[i];
        if (!is_kept_load(object, plan, i))
            continue;
        if (load->p_align > UINT32_MAX || load->p_vaddr > UINT64_MAX / 4 ||
            load->p_memsz > UINT64_MAX / 4)
            return lbi_resize_refuse(resize, "no address is left behind the last segment");
        page = larger(page, load->p_align);
        top = larger(top, load->p_vaddr + load->p_memsz);
    }
    page = page > 1 ? page : DEFAULT_PAGE;
    const uint64_t address = round_up(top, page) + start % page;

    plan->adds_load = true;
    plan->table.length += sizeof(Elf64_Phdr);
    plan->block.offset = start;
    /* The table grows into the space that the note leaves. If that is elsewhere, it comes along. */
    if (!find_room(object, plan, plan->table, &plan->table_address)) {
        plan->table.offset = start;
        plan->table_address = address;
        plan->block.offset = round_up(range_end(plan->table), block_alignment(object, plan));
    }
    plan->block_address = address + (plan->block.offset - start);
    plan->new_load = (Elf64_Phdr){.p_type = PT_LOAD,
                                  .p_flags = PF_R,
                                  .p_offset = start,
                                  .p_vaddr = address,
                                  .p_paddr = address,
                                  .p_filesz = range_end(plan->block) - start,
                                  .p_memsz = range_end(plan->block) - start,
                                  .p_align = page};
    return true;
}

bool lbi_plan_relocation(const struct resize *resize, struct plan *plan)
{
    const struct object *object = resize->object;

    *plan = (struct plan){.note_segment = NO_SEGMENT,
                          .dropped_load = NO_SEGMENT,
                          .kept_length = object->image.length};
    plan->table = plan->old_table =
        (struct range){object->header.e_phoff, object->segment_count * sizeof(Elf64_Phdr)};
    plan->sections = plan->old_sections =
        (struct range){object->header.e_shoff, object->section_count * sizeof(Elf64_Shdr)};
    plan->last_load = find_last_load(object, object->segment_count);
    if (plan->last_load == NO_SEGMENT)
        return lbi_resize_refuse(resize, "the object is linked but has no PT_LOAD");
    if (!find_block(resize, plan))
        return false;
    if (overlaps(plan->old_table, plan->old_sections) ||
        holds_other_section(object, plan, plan->old_table) ||
        holds_other_section(object, plan, plan->old_sections) ||
        holds_other_section(object, plan, (struct range){0, sizeof(Elf64_Ehdr)}))
        return lbi_resize_refuse(resize, "the file's headers overlap each other or a section");
    plan->block.offset = plan->old_block.offset;
    undo_earlier_move(object, plan);

    const bool table_fits = find_room(object, plan, plan->table, &plan->table_address) ||
                            plan->dropped_load == NO_SEGMENT;
    const bool fits = table_fits && !overlaps(plan->block, plan->table) &&
                      find_room(object, plan, plan->block, &plan->block_address);
    if (fits && plan->dropped_load == NO_SEGMENT)
        return true;
    plan->kept_length = length_without_tail(object, plan);
    if (!fits && !append_under_new_load(resize, plan))
        return false;
    /* HIP takes the end of the section headers for the end of the file. */
    plan->sections.offset = round_up(larger(plan->kept_length, range_end(plan->block)), 8);
    return true;
}
