#include "format/elf/plan.h"

#include "base/text.h"
#include "format/elf/room.h"

enum { LARGEST_NOTE_ALIGNMENT = 4096, DEFAULT_PAGE = 4096 };

static bool is_zero(const struct object *object, uint64_t start, uint64_t end)
{
    return start >= end || lbi_text_skip_zeros(slice_range(object->image, 0, end), start) == end;
}

static bool add_member(const struct resize *resize, struct plan *plan, size_t index,
                       uint64_t *covered)
{
    const Elf64_Shdr *section = &resize->object->sections[index];
    struct block_section member = {index, lbi_object_section(resize->object, index), 0};

    if (section->sh_type != SHT_NOTE || !range_contains(plan->old_block, section_range(section)) ||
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
    bool has_segment = false;

    plan->old_block = first;
    for (size_t i = 0; i < object->segment_count; i++) {
        if (object->segments[i].p_type != PT_NOTE ||
            !range_overlaps(segment_range(&object->segments[i]), first))
            continue;
        if (has_segment || !range_contains(segment_range(&object->segments[i]), first))
            return lbi_resize_refuse(resize, "it does not lie under exactly one PT_NOTE");
        has_segment = true;
        plan->old_block = segment_range(&object->segments[i]);
    }
    for (size_t i = 0; i < resize->change_count; i++)
        if (!range_contains(plan->old_block,
                            section_range(&object->sections[resize->changes[i].index])))
            return lbi_resize_refuse(resize,
                                     "the metadata is spread over sections that are not together");

    uint64_t covered = plan->old_block.offset;
    bool plain = plan->old_block.offset >= sizeof(Elf64_Ehdr) &&
                 !range_overlaps(plan->old_block, plan->old_table) &&
                 !range_overlaps(plan->old_block, plan->old_sections);
    for (size_t i = 1; plain && i < object->section_count; i++)
        if (range_overlaps(plan->old_block, section_range(&object->sections[i])))
            plain = add_member(resize, plan, i, &covered);
    return (plain && is_zero(object, covered, range_end(plan->old_block))) ||
           lbi_resize_refuse(resize, "its PT_NOTE holds more than plain note sections");
}

/* The last segment of `type` below index `before`, or NO_SLOT. */
static uint64_t find_last(const struct plan *plan, uint32_t type, uint64_t before)
{
    while (before-- > 0)
        if (plan->segments[before].p_type == type)
            return before;
    return NO_SLOT;
}

static void remove_segment(struct plan *plan, size_t index)
{
    memmove(&plan->segments[index], &plan->segments[index + 1],
            (--plan->segment_count - index) * sizeof(Elf64_Phdr));
}

static void insert_segment(struct plan *plan, size_t index, Elf64_Phdr segment)
{
    memmove(&plan->segments[index + 1], &plan->segments[index],
            (plan->segment_count++ - index) * sizeof segment);
    plan->segments[index] = segment;
}

static struct range table_range(const struct plan *plan)
{
    return (struct range){plan->old_table.offset, plan->segment_count * sizeof(Elf64_Phdr)};
}

void lbi_segment_store(uint8_t out[sizeof(Elf64_Phdr)], const Elf64_Phdr *segment)
{
    const uint64_t words[] = {segment->p_type | (uint64_t)segment->p_flags << 32,
                              segment->p_offset,
                              segment->p_vaddr,
                              segment->p_paddr,
                              segment->p_filesz,
                              segment->p_memsz,
                              segment->p_align};

    for (size_t i = 0; i < COUNT_OF(words); i++)
        store_le(out + 8 * i, words[i], 8);
}

static Elf64_Phdr load_segment(struct slice in)
{
    return (Elf64_Phdr){(uint32_t)slice_le(in, 0, 4), (uint32_t)slice_le(in, 4, 4),
                        slice_le(in, 8, 8),           slice_le(in, 16, 8),
                        slice_le(in, 24, 8),          slice_le(in, 32, 8),
                        slice_le(in, 40, 8),          slice_le(in, 48, 8)};
}

/* Headers that no GPU loader reads, from the one least likely to be missed. */
static const uint32_t spare_types[] = {PT_NULL, PT_GNU_STACK, PT_GNU_RELRO, PT_PHDR};

static void follow_record(struct plan *plan, struct slice record)
{
    const uint64_t slot = slice_le(record, RECORD_SLOT, 8);
    const Elf64_Phdr borrowed = load_segment(slice_from(record, RECORD_ENTRY));

    for (size_t i = 0; i < COUNT_OF(spare_types); i++)
        if (slot <= plan->segment_count && borrowed.p_type == spare_types[i])
            insert_segment(plan, slot, borrowed);
    plan->block.offset = slice_le(record, RECORD_HOME, 8);
}

static uint64_t block_alignment(const struct object *object, const struct plan *plan)
{
    uint64_t alignment = 8;
    for (size_t i = 0; i < plan->member_count; i++)
        alignment = larger(alignment, object->sections[plan->members[i].index].sh_addralign);
    return alignment;
}

/* Forgets an earlier move, so that every run starts from the linker's layout. */
static bool undo_earlier_move(const struct object *object, struct plan *plan)
{
    const uint64_t last = find_last(plan, PT_LOAD, plan->segment_count);
    const struct range load = segment_range(&plan->segments[last]);
    uint64_t address = 0;

    if (find_last(plan, PT_LOAD, last) == NO_SLOT || load.length == 0 ||
        !range_contains(load, plan->old_block) || range_end(load) != range_end(plan->old_block) ||
        plan->segments[last].p_memsz != load.length)
        return false;
    const struct slice record = slice_range(object->image, load.offset, plan->old_block.offset);
    const bool has_record = slice_starts(record, RECORD_MAGIC);
    /* eu-strip clears what no section covers. */
    if ((record.length > 0 &&
         record.length != round_up(RECORD_SIZE, block_alignment(object, plan))) ||
        (!has_record && !is_zero(object, load.offset, plan->old_block.offset)) ||
        lbi_room_holds_section(object, plan, load) || range_overlaps(load, plan->old_sections) ||
        range_overlaps(load, plan->old_table))
        return false;
    /* A linker may give the note its own segment, but leaves no empty home behind the table. */
    if (record.length == 0 &&
        !lbi_room_find(object, plan, (struct range){range_end(plan->old_table), 8}, &address))
        return false;
    plan->old_load = load;
    remove_segment(plan, last);
    plan->block.offset = range_end(table_range(plan));
    if (has_record)
        follow_record(plan, record);
    return true;
}

/* The tail may go only if it holds nothing but the section headers and what is moving. */
static uint64_t length_without_tail(const struct object *object, const struct plan *plan)
{
    uint64_t used = range_end(plan->old_table);

    if (range_end(plan->old_sections) != object->image.length)
        return object->image.length;
    for (size_t i = 1; i < object->section_count; i++)
        if (!plan_has_member(plan, &object->sections[i]) &&
            object->sections[i].sh_offset <= object->image.length)
            used = larger(used, range_end(section_range(&object->sections[i])));
    for (size_t i = 0; i < plan->segment_count; i++)
        if (plan->segments[i].p_type == PT_LOAD && plan->segments[i].p_filesz > 0)
            used = larger(used, range_end(segment_range(&plan->segments[i])));
    if (used >= plan->old_sections.offset)
        return used;
    /* Bytes that someone appended to the linker's output lie before a block that has moved. */
    const uint64_t cuts[] = {used, plan->old_load.offset};
    for (size_t i = 0; i < COUNT_OF(cuts); i++)
        if (cuts[i] >= used && cuts[i] < plan->old_sections.offset &&
            lbi_room_is_vacant(object, plan,
                               (struct range){cuts[i], plan->old_sections.offset - cuts[i]}))
            return cuts[i];
    return plan->old_sections.offset;
}

/* The table grows into the space that the note leaves. If that is elsewhere, a spare header gives
 * way: the table cannot move, because eu-strip would clear it. */
static bool make_slot(const struct resize *resize, struct plan *plan)
{
    const struct range grown = {plan->old_table.offset,
                                table_range(plan).length + sizeof(Elf64_Phdr)};
    uint64_t slot = NO_SLOT;
    uint64_t address = 0;

    plan->has_record = plan->block.offset != range_end(table_range(plan));
    if (grown.length > plan->old_table.length &&
        !lbi_room_find(resize->object, plan, grown, &address)) {
        for (size_t i = 0; i < COUNT_OF(spare_types) && slot == NO_SLOT; i++)
            slot = find_last(plan, spare_types[i], plan->segment_count);
        if (slot == NO_SLOT)
            return lbi_resize_refuse(resize, "there is no room for another program header; patch "
                                             "the object before it is linked");
        lbi_segment_store(plan->record + RECORD_ENTRY, &plan->segments[slot]);
        remove_segment(plan, slot);
        plan->has_record = true;
    }
    memcpy(plan->record, RECORD_MAGIC, RECORD_HOME);
    store_le(plan->record + RECORD_HOME, plan->block.offset, 8);
    store_le(plan->record + RECORD_SLOT, slot, 8);
    return true;
}

static bool append_under_new_load(const struct resize *resize, struct plan *plan)
{
    const uint64_t alignment = block_alignment(resize->object, plan);
    const uint64_t start = round_up(plan->kept_length, alignment);
    uint64_t page = 0;
    uint64_t top = 0;

    for (size_t i = 0; i < plan->segment_count; i++) {
        const Elf64_Phdr *load = &plan->segments[i];
        if (load->p_type != PT_LOAD)
            continue;
        if (load->p_align > UINT32_MAX || load->p_vaddr > UINT64_MAX / 4 ||
            load->p_memsz > UINT64_MAX / 4)
            return lbi_resize_refuse(resize, "no address is left behind the last segment");
        page = larger(page, load->p_align);
        top = larger(top, load->p_vaddr + load->p_memsz);
    }
    if (!make_slot(resize, plan))
        return false;
    page = page > 1 ? page : DEFAULT_PAGE;
    plan->record_offset = start;
    plan->block.offset = start + (plan->has_record ? round_up(RECORD_SIZE, alignment) : 0);

    const uint64_t address = round_up(top, page) + start % page;
    const uint64_t size = range_end(plan->block) - start;
    plan->block_address = address + (plan->block.offset - start);
    /* The loader takes the last PT_LOAD for the highest. */
    insert_segment(plan, find_last(plan, PT_LOAD, plan->segment_count) + 1,
                   (Elf64_Phdr){PT_LOAD, PF_R, start, address, address, size, size, page});
    return true;
}

static void update_segments(struct plan *plan)
{
    for (size_t i = 0; i < plan->segment_count; i++) {
        Elf64_Phdr *segment = &plan->segments[i];
        if (segment->p_type == PT_PHDR && table_range(plan).length != plan->old_table.length)
            segment->p_filesz = segment->p_memsz = table_range(plan).length;
        if (segment->p_type != PT_NOTE || !range_overlaps(segment_range(segment), plan->old_block))
            continue;
        segment->p_paddr += plan->block_address - segment->p_vaddr;
        segment->p_vaddr = plan->block_address;
        segment->p_offset = plan->block.offset;
        segment->p_filesz = segment->p_memsz = plan->block.length;
    }
}

bool lbi_plan_relocation(const struct resize *resize, struct plan *plan)
{
    const struct object *object = resize->object;

    *plan =
        (struct plan){.segment_count = object->segment_count, .kept_length = object->image.length};
    plan->old_table =
        (struct range){object->header.e_phoff, object->segment_count * sizeof(Elf64_Phdr)};
    plan->sections = plan->old_sections =
        (struct range){object->header.e_shoff, object->section_count * sizeof(Elf64_Shdr)};
    memcpy(plan->segments, object->segments, plan->old_table.length);
    if (find_last(plan, PT_LOAD, plan->segment_count) == NO_SLOT)
        return lbi_resize_refuse(resize, "the object is linked but has no PT_LOAD");
    if (!find_block(resize, plan))
        return false;
    if (range_overlaps(plan->old_table, plan->old_sections) ||
        lbi_room_holds_section(object, plan, plan->old_table) ||
        lbi_room_holds_section(object, plan, plan->old_sections) ||
        lbi_room_holds_section(object, plan, (struct range){0, sizeof(Elf64_Ehdr)}))
        return lbi_resize_refuse(resize, "the file's headers overlap each other or a section");
    for (size_t i = 0; i < plan->member_count; i++)
        if (!lbi_resize_check_labels(resize, plan->members[i].index, false))
            return false;
    plan->old_load = plan->old_block;
    plan->block.offset = plan->old_block.offset;

    const bool was_moved = undo_earlier_move(object, plan);
    const bool fits = lbi_room_find(object, plan, plan->block, &plan->block_address) &&
                      !range_overlaps(plan->block, table_range(plan));
    if (was_moved || !fits) {
        plan->kept_length = length_without_tail(object, plan);
        if (!fits && !append_under_new_load(resize, plan))
            return false;
        /* HIP takes the end of the section headers for the end of the file. */
        plan->sections.offset = round_up(larger(plan->kept_length, range_end(plan->block)), 8);
    }
    update_segments(plan);
    return true;
}
