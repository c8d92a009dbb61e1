/* Each note section is replaced where it lies, and the rest of the file shifts.
 *
 * The padding behind the section is resized too, so that the shift is a multiple of the largest
 * alignment further on. So every later section stays aligned, and only sh_offset and e_shoff have
 * to follow. Segments never shift: an object that has one behind a note is refused. */
#include "format/elf/shift.h"

#include "base/text.h"
#include "format/elf/field.h"

/* The section header table needs an alignment of 8. The upper limit keeps a false sh_addralign from
 * bloating the file. */
enum { LEAST_SHIFT_ALIGNMENT = 8, LARGEST_SHIFT_ALIGNMENT = 1 << 16 };

/* A linked object may have a PT_NOTE for exactly this section. That one follows the new size. */
static bool resize_note_segment(const struct resize_request *request,
                                const struct new_section *change)
{
    const struct object *object = request->object;
    const struct range note = section_range(&object->sections[change->index]);

    if (object->segment_count > 0 && object->header.e_phoff > note.offset)
        return lbi_resize_refuse(request,
                                 "it is not loaded, but the program headers lie behind it");
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        const uint64_t entry = object->header.e_phoff + i * sizeof(Elf64_Phdr);
        if (segment->p_filesz == 0 || range_end(segment_range(segment)) <= note.offset)
            continue;
        if (segment->p_type != PT_NOTE || segment->p_offset != note.offset ||
            segment->p_filesz != note.length)
            return lbi_resize_refuse(request, "it is not loaded, but a segment lies behind it");
        FIELD_SPLICE(request->splice, entry, Elf64_Phdr, p_filesz, change->bytes.length);
        if (segment->p_memsz > 0)
            FIELD_SPLICE(request->splice, entry, Elf64_Phdr, p_memsz, change->bytes.length);
    }
    return true;
}

/* The number of zeros from `offset` on, short of the next section or the section headers. */
static uint64_t padding_at(const struct object *object, uint64_t offset)
{
    uint64_t limit = object->image.length;

    if (object->header.e_shoff >= offset)
        limit = object->header.e_shoff;
    for (size_t i = 1; i < object->section_count; i++)
        if (object->sections[i].sh_offset >= offset)
            limit = smaller(limit, object->sections[i].sh_offset);
    return lbi_text_skip_zeros(slice_range(object->image, 0, limit), offset) - offset;
}

static uint64_t largest_alignment_from(const struct object *object, uint64_t offset)
{
    uint64_t alignment = LEAST_SHIFT_ALIGNMENT;

    for (size_t i = 1; i < object->section_count; i++)
        if (object->sections[i].sh_offset >= offset)
            alignment = larger(alignment, object->sections[i].sh_addralign);
    return smaller(alignment, LARGEST_SHIFT_ALIGNMENT);
}

struct shift lbi_shift_pad(const struct object *object, struct range old, uint64_t new_length,
                           struct splice *splice)
{
    const uint64_t end = range_end(old);
    const uint64_t old_padding = padding_at(object, end);
    const uint64_t new_padding =
        lbi_splice_gap(old_padding, old.length, new_length, largest_alignment_from(object, end));

    lbi_splice_zeros(splice, end, end + old_padding, new_padding);
    return (struct shift){end, (new_length + new_padding) - (old.length + old_padding)};
}

static struct shift replace_section(const struct resize_request *request,
                                    const struct new_section *change)
{
    const struct object *object = request->object;
    const struct range note = section_range(&object->sections[change->index]);

    lbi_splice_zero_copy(request->splice, note.offset, range_end(note), buf_slice(&change->bytes));
    FIELD_SPLICE(request->splice, section_header_offset(object, change->index), Elf64_Shdr, sh_size,
                 change->bytes.length);
    return lbi_shift_pad(object, note, change->bytes.length, request->splice);
}

uint64_t lbi_shift_offset(uint64_t offset, const struct shift *shifts, size_t count)
{
    uint64_t result = offset;

    for (size_t i = 0; i < count; i++)
        if (offset >= shifts[i].from)
            result += shifts[i].distance;
    return result;
}

static void update_offsets(const struct resize_request *request, const struct shift *shifts)
{
    const struct object *object = request->object;
    const uint64_t table = lbi_shift_offset(object->header.e_shoff, shifts, request->change_count);

    if (table != object->header.e_shoff)
        FIELD_SPLICE(request->splice, 0, Elf64_Ehdr, e_shoff, table);
    for (size_t i = 1; i < object->section_count; i++) {
        const uint64_t old_offset = object->sections[i].sh_offset;
        const uint64_t new_offset = lbi_shift_offset(old_offset, shifts, request->change_count);
        if (new_offset != old_offset)
            FIELD_SPLICE(request->splice, section_header_offset(object, i), Elf64_Shdr, sh_offset,
                         new_offset);
    }
}

bool lbi_shift_behind_notes(const struct resize_request *request)
{
    struct shift shifts[MOST_CHANGES];

    for (size_t i = 0; i < request->change_count; i++) {
        const struct new_section *change = &request->changes[i];
        /* A label on the section's first byte keeps its meaning. */
        if (!lbi_resize_check_labels(request, change->index, 1, "assembly"))
            return false;
        if (!resize_note_segment(request, change))
            return false;
        shifts[i] = replace_section(request, change);
    }
    update_offsets(request, shifts);
    return ctx_can_go_on(request->object->ctx);
}
