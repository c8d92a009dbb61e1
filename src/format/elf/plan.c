/* Chooses where the block of notes goes in a linked object.
 *
 * 1. If an earlier run moved the block, undo that, in the plan only. Every run thus starts from the
 *    linker's layout: edits do not pile up, and the old notes give the old file.
 * 2. If the new block fits at its original offset, it goes there. Zeros behind it count as free
 *    space, unless a .bss or a label claims them.
 * 3. Otherwise it goes to the end of the file, under a new read-only PT_LOAD. It has to stay
 *    loaded, because eu-strip, the strip of elfutils, loses a note that is not. The new segment
 *    gets the highest address and follows the other PT_LOADs in the table, because ROCr, the ROCm
 *    runtime, allocates memory up to the end of the last one (its ExecutableImpl::LoadSegmentsV2).
 * 4. The program header table needs an entry for that segment. It cannot move, because eu-strip
 *    would clear it. So it grows into the space that the block left. If other sections lie between,
 *    the new entry displaces one that no GPU loader reads, and the move record keeps that one.
 * 5. The section headers go last, because HIP works out the length of an image from their end.
 * 6. PT_NOTE follows the block, as the section headers do: comgr reads the segment, and
 *    llvm-readobj reads the sections.
 *
 * tests/oracle/test_code_objects.py runs the strip tools on the result. */
#include "format/elf/plan.h"

#include "base/text.h"

enum { DEFAULT_PAGE_SIZE = 4096, SECTION_TABLE_ALIGNMENT = 8 };

/* Program headers that no GPU loader reads, from the one least likely to be missed. */
static const uint32_t dispensable_types[] = {PT_NULL, PT_GNU_STACK, PT_GNU_RELRO, PT_PHDR};

static struct range new_block_range(const struct plan *plan)
{
    return (struct range){plan->block_offset, plan->block.new_length};
}

/* Where lld puts the notes, and so where a block without a move record came from. */
static uint64_t usual_block_offset(const struct plan *plan)
{
    return range_end(table_range(&plan->program_table));
}

static uint64_t padded_record_size(const struct plan *plan)
{
    return round_up(sizeof(struct move_record), plan->block.alignment);
}

/* ---- Free space ---- */

/* Whether a section outside the block has bytes in `range`. */
static bool overlaps_other_section(const struct object *object, const struct plan *plan,
                                   struct range range)
{
    for (size_t i = 1; i < object->section_count; i++) {
        const Elf64_Shdr *section = &object->sections[i];
        if (!block_has_section(&plan->block, section) &&
            range_overlaps(range, section_range(section)))
            return true;
    }
    return false;
}

/* Whether each byte of `range` is a zero, or is written anew anyway, as the old block and the
 * program headers are. `range` must lie within the file. */
static bool is_blank_range(const struct object *object, const struct plan *plan, struct range range)
{
    uint64_t at = range.offset;

    while (at < range_end(range)) {
        const struct range byte = {at, 1};
        if (range_contains(plan->vacated, byte))
            at = range_end(plan->vacated);
        else if (object->image.data[at] == 0 || range_contains(program_table_range(object), byte))
            at++;
        else
            return false;
    }
    return true;
}

/* The PT_LOAD that maps all of `range`, or NULL. */
static const Elf64_Phdr *find_load(const struct plan *plan, struct range range)
{
    for (size_t i = 0; i < plan->program_table.count; i++) {
        const Elf64_Phdr *segment = &plan->program_table.entries[i];
        if (segment->p_type == PT_LOAD && segment->p_filesz > 0 &&
            range_contains(segment_range(segment), range))
            return segment;
    }
    return NULL;
}

static uint64_t address_of(const Elf64_Phdr *load, uint64_t offset)
{
    return load->p_vaddr + (offset - load->p_offset);
}

/* Zeros in the file may be a .bss in the middle of a segment, or a gap that a linker script has
 * labelled. */
static bool has_bss_or_label(const struct resize_request *request, struct range addresses)
{
    const struct object *object = request->object;

    for (size_t i = 1; i < object->section_count; i++) {
        const Elf64_Shdr *section = &object->sections[i];
        if (section->sh_type == SHT_NOBITS && section_is_allocated(section) &&
            range_overlaps(addresses, (struct range){section->sh_addr, section->sh_size}))
            return true;
    }
    /* A label on the first byte may just as well mark the end of what comes before. */
    return lbi_resize_has_label_at(request,
                                   range_between(addresses.offset + 1, range_end(addresses)));
}

/* Whether `range` of the file is loaded, and may be written over. */
static bool is_free_space(const struct resize_request *request, const struct plan *plan,
                          struct range range)
{
    const struct object *object = request->object;

    if (!slice_holds(object->image, range.offset, range.length))
        return false;
    const Elf64_Phdr *load = find_load(plan, range);
    if (!load)
        return false;
    if (range.offset < sizeof(Elf64_Ehdr) || range_overlaps(range, section_table_range(object)))
        return false;
    if (overlaps_other_section(object, plan, range) || !is_blank_range(object, plan, range))
        return false;
    return !has_bss_or_label(request, (struct range){address_of(load, range.offset), range.length});
}

/* ---- Undoing an earlier move ---- */

/* The bytes of `load` that come before the block. */
static struct slice bytes_before_block(const struct object *object, const struct plan *plan,
                                       const Elf64_Phdr *load)
{
    return slice_range(object->image, load->p_offset, plan->block.old_range.offset);
}

/* Whether `load` ends with the block, and maps no other section, no header and no .bss. */
static bool maps_only_the_block(const struct object *object, const struct plan *plan,
                                const Elf64_Phdr *load)
{
    const struct range range = segment_range(load);
    const struct range block = plan->block.old_range;

    if (range.length == 0 || load->p_memsz != range.length)
        return false;
    if (!range_contains(range, block) || range_end(range) != range_end(block))
        return false;
    return !overlaps_other_section(object, plan, range) &&
           !range_overlaps(range, section_table_range(object)) &&
           !range_overlaps(range, program_table_range(object));
}

/* Whether the last PT_LOAD is one that an earlier run added. */
static bool was_moved_before(const struct resize_request *request, const struct plan *plan)
{
    const struct program_table *table = &plan->program_table;
    const Elf64_Phdr *load = &table->entries[lbi_program_table_find_last(table, PT_LOAD)];

    if (lbi_program_table_count(table, PT_LOAD) < 2 ||
        !maps_only_the_block(request->object, plan, load))
        return false;
    const struct slice before = bytes_before_block(request->object, plan, load);
    if (before.length == 0) {
        /* A linker script may give the notes a segment of their own too. Only a move leaves free
         * space behind the program headers, and a few bytes of it are proof enough. */
        enum { PROOF_BYTES = 8 };
        return is_free_space(request, plan, (struct range){usual_block_offset(plan), PROOF_BYTES});
    }
    if (before.length != padded_record_size(plan))
        return false;
    /* eu-strip clears the record, as it does all that no section covers. */
    const bool is_cleared = lbi_text_skip_zeros(before, 0) == before.length;
    return is_cleared || slice_starts(before, MOVE_RECORD_MAGIC);
}

static bool is_dispensable(const Elf64_Phdr *segment)
{
    for (size_t i = 0; i < COUNT_OF(dispensable_types); i++)
        if (segment->p_type == dispensable_types[i])
            return true;
    return false;
}

/* Takes the added PT_LOAD out of the plan, and sets block_offset to where the linker had put the
 * block. With no record, or one that was cleared, that is taken to be the usual place. */
static void undo_move(const struct object *object, struct plan *plan)
{
    struct program_table *table = &plan->program_table;
    const size_t added = lbi_program_table_find_last(table, PT_LOAD);
    const struct slice before = bytes_before_block(object, plan, &table->entries[added]);

    plan->vacated = segment_range(&table->entries[added]);
    lbi_program_table_remove(table, added);
    if (!slice_starts(before, MOVE_RECORD_MAGIC)) {
        plan->block_offset = usual_block_offset(plan);
        return;
    }
    /* The record is input like any other. Its offset is used only if free space is found there. */
    const struct move_record record = lbi_move_record_read(before);
    plan->block_offset = record.original_offset;
    if (record.displaced_index <= table->count && is_dispensable(&record.displaced))
        lbi_program_table_insert(table, record.displaced_index, record.displaced);
}

/* ---- Moving the block to the end ---- */

/* The end of the last thing that stays where it is. */
static uint64_t end_of_fixed_contents(const struct object *object, const struct plan *plan)
{
    uint64_t end = range_end(program_table_range(object));

    for (size_t i = 1; i < object->section_count; i++) {
        const Elf64_Shdr *section = &object->sections[i];
        if (!block_has_section(&plan->block, section) && section->sh_offset <= object->image.length)
            end = larger(end, range_end(section_range(section)));
    }
    for (size_t i = 0; i < plan->program_table.count; i++) {
        const Elf64_Phdr *segment = &plan->program_table.entries[i];
        if (segment->p_type == PT_LOAD && segment->p_filesz > 0)
            end = larger(end, range_end(segment_range(segment)));
    }
    return end;
}

/* The length of the input without its tail: the section headers, a block that was moved before, and
 * their padding. Those are written anew. Any other byte, such as a signature that someone appended,
 * stays at its offset. */
static uint64_t length_without_tail(const struct object *object, const struct plan *plan)
{
    const struct range headers = section_table_range(object);

    /* Something follows the section headers, so they are no tail. */
    if (range_end(headers) != object->image.length)
        return object->image.length;
    const uint64_t fixed_end = end_of_fixed_contents(object, plan);
    if (fixed_end >= headers.offset)
        return fixed_end;
    if (is_blank_range(object, plan, range_between(fixed_end, headers.offset)))
        return fixed_end;
    /* Unknown bytes lie in between. An earlier move put the block behind such bytes, so the tail
     * may start at the block. Failing that, it is the section headers alone. */
    const uint64_t moved = plan->vacated.offset;
    if (moved >= fixed_end && moved < headers.offset &&
        is_blank_range(object, plan, range_between(moved, headers.offset)))
        return moved;
    return headers.offset;
}

static bool table_can_grow(const struct resize_request *request, const struct plan *plan)
{
    struct range grown = table_range(&plan->program_table);

    grown.length += sizeof(Elf64_Phdr);
    /* Undoing a move may have freed an entry. */
    if (grown.length <= program_table_range(request->object).length)
        return true;
    return is_free_space(request, plan, grown);
}

/* Makes room in a table that cannot grow. The move record keeps the entry that gives way. */
static bool displace_an_entry(const struct resize_request *request, struct plan *plan)
{
    struct program_table *table = &plan->program_table;

    for (size_t i = 0; i < COUNT_OF(dispensable_types); i++) {
        const size_t index = lbi_program_table_find_last(table, dispensable_types[i]);
        if (index == NO_ENTRY)
            continue;
        plan->has_record = true;
        plan->record.displaced_index = index;
        plan->record.displaced = table->entries[index];
        lbi_program_table_remove(table, index);
        return true;
    }
    return lbi_resize_refuse(
        request,
        "there is no room for another program header; patch the object before it is linked");
}

struct address_space {
    uint64_t page_size;       /* the largest p_align of a PT_LOAD, or DEFAULT_PAGE_SIZE */
    uint64_t first_free_page; /* its address */
};

static bool measure_address_space(const struct resize_request *request, const struct plan *plan,
                                  struct address_space *space)
{
    /* So large that no real object gets near, and so small that no sum below can wrap. */
    const uint64_t largest = UINT64_MAX / 4;
    uint64_t alignment = 0;
    uint64_t end = 0;

    for (size_t i = 0; i < plan->program_table.count; i++) {
        const Elf64_Phdr *load = &plan->program_table.entries[i];
        if (load->p_type != PT_LOAD)
            continue;
        if (load->p_align > UINT32_MAX || load->p_vaddr > largest || load->p_memsz > largest)
            return lbi_resize_refuse(request, "no address is left behind the last segment");
        alignment = larger(alignment, load->p_align);
        end = larger(end, load->p_vaddr + load->p_memsz);
    }
    if (alignment > 1)
        space->page_size = alignment;
    space->first_free_page = round_up(end, space->page_size);
    return true;
}

static bool move_block_to_end(const struct resize_request *request, struct plan *plan)
{
    struct program_table *table = &plan->program_table;
    struct address_space space = {.page_size = DEFAULT_PAGE_SIZE};

    if (!measure_address_space(request, plan, &space))
        return false;
    plan->record = (struct move_record){.original_offset = plan->block_offset,
                                        .displaced_index = NOTHING_DISPLACED};
    plan->has_record = plan->block_offset != usual_block_offset(plan);
    if (!table_can_grow(request, plan)) {
        if (!displace_an_entry(request, plan))
            return false;
    }

    const uint64_t start = round_up(plan->kept_length, plan->block.alignment);
    const uint64_t record_size = plan->has_record ? padded_record_size(plan) : 0;
    /* ELF requires that address and offset agree modulo the alignment. */
    const uint64_t address = space.first_free_page + start % space.page_size;
    const Elf64_Phdr load = {.p_type = PT_LOAD,
                             .p_flags = PF_R,
                             .p_offset = start,
                             .p_vaddr = address,
                             .p_paddr = address,
                             .p_filesz = record_size + plan->block.new_length,
                             .p_memsz = record_size + plan->block.new_length,
                             .p_align = space.page_size};
    lbi_program_table_insert(table, lbi_program_table_find_last(table, PT_LOAD) + 1, load);
    plan->record_offset = start;
    plan->block_offset = start + record_size;
    plan->block_address = address + record_size;
    return true;
}

/* ---- The plan as a whole ---- */

static bool check_can_move(const struct resize_request *request, const struct plan *plan)
{
    const struct object *object = request->object;

    if (range_overlaps(program_table_range(object), section_table_range(object)) ||
        overlaps_other_section(object, plan, program_table_range(object)) ||
        overlaps_other_section(object, plan, section_table_range(object)) ||
        overlaps_other_section(object, plan, (struct range){0, sizeof(Elf64_Ehdr)}))
        return lbi_resize_refuse(request, "the file's headers overlap each other or a section");
    for (size_t i = 0; i < plan->block.section_count; i++)
        if (!lbi_resize_check_labels(request, plan->block.sections[i].index, 0,
                                     "relocatable object"))
            return false;
    return true;
}

static bool block_fits(const struct resize_request *request, const struct plan *plan)
{
    const struct range range = new_block_range(plan);

    return is_free_space(request, plan, range) &&
           !range_overlaps(range, table_range(&plan->program_table));
}

static void put_section_table_last(struct plan *plan)
{
    const uint64_t end = larger(plan->kept_length, range_end(new_block_range(plan)));

    plan->section_table.offset = round_up(end, SECTION_TABLE_ALIGNMENT);
}

/* PT_PHDR describes the program header table, and PT_NOTE the block. */
static void update_describing_segments(const struct object *object, struct plan *plan)
{
    struct program_table *table = &plan->program_table;

    for (size_t i = 0; i < table->count; i++) {
        Elf64_Phdr *segment = &table->entries[i];
        if (segment->p_type == PT_PHDR && table->count != object->segment_count) {
            segment->p_filesz = table_range(table).length;
            segment->p_memsz = table_range(table).length;
        }
        if (segment->p_type == PT_NOTE &&
            range_overlaps(segment_range(segment), plan->block.old_range)) {
            segment->p_paddr += plan->block_address - segment->p_vaddr;
            segment->p_vaddr = plan->block_address;
            segment->p_offset = plan->block_offset;
            segment->p_filesz = plan->block.new_length;
            segment->p_memsz = plan->block.new_length;
        }
    }
}

bool lbi_plan_layout(const struct resize_request *request, struct plan *plan)
{
    const struct object *object = request->object;

    *plan = (struct plan){.kept_length = object->image.length,
                          .section_table = section_table_range(object)};
    lbi_program_table_copy(&plan->program_table, object);
    if (lbi_program_table_count(&plan->program_table, PT_LOAD) == 0)
        return lbi_resize_refuse(request, "the object is linked but has no PT_LOAD");
    if (!lbi_block_find(request, &plan->block))
        return false;
    if (!check_can_move(request, plan))
        return false;
    plan->vacated = plan->block.old_range;
    /* The place to try first. undo_move and move_block_to_end each replace it. */
    plan->block_offset = plan->block.old_range.offset;

    const bool was_moved = was_moved_before(request, plan);
    if (was_moved)
        undo_move(object, plan);
    const bool fits = block_fits(request, plan);
    const bool tail_changes = was_moved || !fits;
    if (tail_changes)
        plan->kept_length = length_without_tail(object, plan);
    if (fits)
        plan->block_address =
            address_of(find_load(plan, new_block_range(plan)), plan->block_offset);
    else if (!move_block_to_end(request, plan))
        return false;
    if (tail_changes)
        put_section_table_last(plan);
    update_describing_segments(object, plan);
    return true;
}
