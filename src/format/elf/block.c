#include "format/elf/block.h"

#include "base/text.h"

/* The largest bounds the padding that a false sh_addralign could add. */
enum { LEAST_BLOCK_ALIGNMENT = 8, LARGEST_NOTE_ALIGNMENT = 4096 };

static struct range changed_range(const struct resize_request *request, size_t change)
{
    return section_range(&request->object->sections[request->changes[change].index]);
}

static bool find_old_range(const struct resize_request *request, struct range *range)
{
    const struct object *object = request->object;
    const struct range first = changed_range(request, 0);
    bool found_segment = false;

    *range = first;
    for (size_t i = 0; i < object->segment_count; i++) {
        const struct range segment = segment_range(&object->segments[i]);
        if (object->segments[i].p_type != PT_NOTE || !range_overlaps(segment, first))
            continue;
        if (found_segment || !range_contains(segment, first))
            return lbi_resize_refuse(request, "it does not lie under exactly one PT_NOTE");
        found_segment = true;
        *range = segment;
    }
    for (size_t i = 0; i < request->change_count; i++)
        if (!range_contains(*range, changed_range(request, i)))
            return lbi_resize_refuse(request,
                                     "the metadata is spread over sections that are not together");
    return true;
}

static bool is_padding(const struct object *object, uint64_t start, uint64_t end)
{
    return start <= end && lbi_text_skip_zeros(slice_range(object->image, 0, end), start) == end;
}

/* Whether the block is note sections, in the order of their headers, and else only zeros. Any other
 * byte would be lost when the block is laid out anew. */
static bool holds_only_notes(const struct object *object, const struct block *block)
{
    const struct range range = block->old_range;
    uint64_t checked_up_to = range.offset;
    size_t count = 0;

    if (range.offset < sizeof(Elf64_Ehdr) || range_overlaps(range, program_table_range(object)) ||
        range_overlaps(range, section_table_range(object)))
        return false;
    for (size_t i = 1; i < object->section_count; i++) {
        const Elf64_Shdr *section = &object->sections[i];
        if (!block_has_section(block, section))
            continue;
        if (section->sh_type != SHT_NOTE || section->sh_addralign > LARGEST_NOTE_ALIGNMENT ||
            !range_contains(range, section_range(section)) ||
            !is_padding(object, checked_up_to, section->sh_offset))
            return false;
        checked_up_to = range_end(section_range(section));
        count++;
    }
    return count <= MOST_BLOCK_SECTIONS && is_padding(object, checked_up_to, range_end(range));
}

static struct slice new_contents(const struct resize_request *request, size_t index)
{
    for (size_t i = 0; i < request->change_count; i++)
        if (request->changes[i].index == index)
            return buf_slice(&request->changes[i].bytes);
    return lbi_object_section(request->object, index);
}

static void append_section(const struct resize_request *request, struct block *block, size_t index)
{
    const uint64_t alignment = larger(request->object->sections[index].sh_addralign, 1);
    struct block_section *section = &block->sections[block->section_count++];

    section->index = index;
    section->bytes = new_contents(request, index);
    section->position = round_up(block->new_length, alignment);
    block->new_length = section->position + section->bytes.length;
    block->alignment = larger(block->alignment, alignment);
}

bool lbi_block_find(const struct resize_request *request, struct block *block)
{
    const struct object *object = request->object;

    *block = (struct block){.alignment = LEAST_BLOCK_ALIGNMENT};
    if (!find_old_range(request, &block->old_range))
        return false;
    if (!holds_only_notes(object, block))
        return lbi_resize_refuse(request, "its PT_NOTE holds more than plain note sections");
    for (size_t i = 1; i < object->section_count; i++)
        if (block_has_section(block, &object->sections[i]))
            append_section(request, block, i);
    return true;
}
