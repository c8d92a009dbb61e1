/* The move record: what a later run needs to undo a move, where the layout does not show it.
 * Private to elf/.
 *
 * lld puts the notes right behind the program headers, and the new PT_LOAD's entry grows into the
 * space that they leave. Such a move needs no record. One is written if the notes came from
 * anywhere else, or if the new entry had to displace another. It stands at the start of the new
 * PT_LOAD, padded with zeros to the block's alignment, and no section covers it.
 *
 * The layout is this project's own. Patched objects store it, so it may never change; another
 * layout needs another magic. Integers are little-endian. */
#ifndef LB_FORMAT_ELF_MOVE_RECORD_H
#define LB_FORMAT_ELF_MOVE_RECORD_H

#include "format/elf/program_table.h"

#define MOVE_RECORD_MAGIC "LBMOVED1"
#define NOTHING_DISPLACED UINT64_MAX

struct move_record {
    char magic[8];            /*  0: MOVE_RECORD_MAGIC, with no NUL */
    uint64_t original_offset; /*  8: where in the file the linker had put the block */
    uint64_t displaced_index; /* 16: of the program header that gave way, or NOTHING_DISPLACED */
    Elf64_Phdr displaced;     /* 24: that header, or zeros */
};

_Static_assert(sizeof(struct move_record) == 80, "patched objects store this layout");

/* Writes the magic, whatever `record` holds in its place. */
void lbi_move_record_store(uint8_t out[sizeof(struct move_record)],
                           const struct move_record *record);
struct move_record lbi_move_record_read(struct slice bytes);

#endif
