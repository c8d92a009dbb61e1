/* The notes of a SHT_NOTE section, read with libelf, and the writing of one with a new payload.
 *
 * Notes lie end to end. Each is an Elf64_Nhdr (n_namesz, n_descsz, n_type), then the owner's name,
 * then the payload, which ELF calls the descriptor. Name and payload are each padded to 4 bytes, or
 * to 8 in a section with that alignment. The two sizes leave the padding out. */
#ifndef LB_FORMAT_ELF_NOTES_H
#define LB_FORMAT_ELF_NOTES_H

#include "format/elf/object.h"

struct note {
    uint32_t type;
    struct slice owner; /* without its NUL */
    struct slice payload;
    size_t start, payload_start, end; /* within the section; the end is behind the padding */
};

struct note_section {
    const struct object *object;
    struct slice bytes;
    uint64_t file_offset;
    uint64_t alignment;
    Elf_Data *data;
};

bool lbi_notes_open(struct note_section *notes, struct object *object, size_t index);
/* Reads the note at `start`: 0 for the first, and then the end of the one before. */
bool lbi_notes_read(const struct note_section *notes, size_t start, struct note *note);
/* Completes a note at the end of `out`, which is a new copy of the section: sets its n_descsz,
 * and pads it. `out` must end with the old header and name of `note`, followed by `payload_length`
 * bytes of new payload. */
bool lbi_notes_finish(const struct note_section *notes, const struct note *note,
                      size_t payload_length, struct buf *out);

#endif
