#include "format/elf/notes.h"

#include "format/elf/field.h"

bool lbi_notes_open(struct note_section *notes, struct object *object, size_t index)
{
    const Elf64_Shdr *section = &object->sections[index];

    *notes = (struct note_section){.object = object,
                                   .file_offset = section->sh_offset,
                                   .alignment = section->sh_addralign == 8 ? 8 : 4};
    if (!lbi_object_take_section(object, index, &notes->bytes))
        return false;
    if (notes->bytes.length == 0)
        return true;
    notes->data = lbi_object_section_data(object, index);
    if (!notes->data)
        return false;
    /* gelf_getnote refuses a last note that lacks its padding, though all of its payload is there.
     * So libelf is told of the padding, and lbi_notes_read keeps within the real length. */
    notes->data->d_size = round_up(notes->bytes.length, notes->alignment);
    return true;
}

static bool fail_cut_short(const struct note_section *notes, size_t start)
{
    return diag_fail(notes->object->ctx, DIAG_MALFORMED,
                     at_offset(notes->object->file, notes->file_offset + start),
                     "a note ends past its section");
}

bool lbi_notes_read(const struct note_section *notes, size_t start, struct note *note)
{
    GElf_Nhdr header;
    size_t owner_start = 0;
    size_t payload_start = 0;

    if (!slice_holds(notes->bytes, start, sizeof header))
        return fail_cut_short(notes, start);
    const size_t end = gelf_getnote(notes->data, start, &header, &owner_start, &payload_start);
    if (end == 0 || !slice_holds(notes->bytes, payload_start, header.n_descsz))
        return fail_cut_short(notes, start);

    const struct slice owner =
        slice_range(notes->bytes, owner_start, owner_start + header.n_namesz);
    *note = (struct note){
        .type = header.n_type,
        .owner = slice_range(owner, 0, slice_find(owner, 0, '\0')),
        .payload = slice_range(notes->bytes, payload_start, payload_start + header.n_descsz),
        .start = start,
        .payload_start = payload_start,
        .end = (size_t)smaller(end, notes->bytes.length)};
    return true;
}

bool lbi_notes_finish(const struct note_section *notes, const struct note *note,
                      size_t payload_length, struct buf *out)
{
    const size_t header_and_name = note->payload_start - note->start;
    uint8_t *header = out->data + (out->length - payload_length - header_and_name);

    FIELD_STORE(header, Elf64_Nhdr, n_descsz, payload_length);
    return lbi_buf_append_zeros(out, round_up(out->length, notes->alignment) - out->length);
}
