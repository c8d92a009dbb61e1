#include "format/cubin/record.h"

#include "format/elf/field.h"

struct record_header {
    uint8_t format;    /* 0: from FIRST_FORMAT to FORMAT_SIZED */
    uint8_t attribute; /* 1 */
    uint16_t value;    /* 2 */
};

enum { FIRST_FORMAT = 1, FORMAT_SIZED = 4 };

bool lbi_cubin_record_read(const struct object *elf, size_t section, struct slice bytes,
                           size_t start, struct record *record)
{
    const struct slice header = slice_from(bytes, start);
    const uint64_t format = FIELD_READ(header, struct record_header, format);

    record->attribute = (uint8_t)FIELD_READ(header, struct record_header, attribute);
    record->value = (uint16_t)FIELD_READ(header, struct record_header, value);
    record->section = section;
    record->place = at_offset(elf->file, elf->sections[section].sh_offset + start);

    const size_t payload_size = format == FORMAT_SIZED ? record->value : 0;
    if (format < FIRST_FORMAT || format > FORMAT_SIZED)
        return lbi_cubin_record_fail(elf, record, "has an unknown format");
    if (!slice_cut(header, sizeof(struct record_header), payload_size, &record->payload))
        return lbi_cubin_record_fail(elf, record, "ends past its section");
    record->end = start + sizeof(struct record_header) + round_up(payload_size, WORD_SIZE);
    return true;
}

bool lbi_cubin_record_fail(const struct object *elf, const struct record *record, const char *cause)
{
    const struct slice name = lbi_object_section_name(elf, record->section);

    return diag_fail(elf->ctx, DIAG_MALFORMED, record->place, "a record in %.*s is damaged: it %s",
                     SLICE_ARGS(name), cause);
}
