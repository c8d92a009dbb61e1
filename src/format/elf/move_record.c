#include "format/elf/move_record.h"

#include "format/elf/field.h"

void lbi_move_record_store(uint8_t out[sizeof(struct move_record)],
                           const struct move_record *record)
{
    const struct slice magic = slice_of(MOVE_RECORD_MAGIC);

    memcpy(out, magic.data, magic.length);
    FIELD_STORE(out, struct move_record, original_offset, record->original_offset);
    FIELD_STORE(out, struct move_record, displaced_index, record->displaced_index);
    lbi_program_header_store(out + offsetof(struct move_record, displaced), &record->displaced);
}

struct move_record lbi_move_record_read(struct slice bytes)
{
    const struct slice displaced = slice_from(bytes, offsetof(struct move_record, displaced));

    return (struct move_record){
        .original_offset = FIELD_READ(bytes, struct move_record, original_offset),
        .displaced_index = FIELD_READ(bytes, struct move_record, displaced_index),
        .displaced = lbi_program_header_read(displaced)};
}
