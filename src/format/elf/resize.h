/* Gives note sections new contents of any size. No address of code or data changes, and giving back
 * the old contents restores a linker's output byte for byte.
 *
 * There are three cases. Throughout this folder, "behind" means at a higher offset or address.
 *
 * 1. Every section keeps its size. Its bytes are overwritten.
 *
 * 2. The notes have no address, because the object is relocatable or they are not SHF_ALLOC. The
 *    rest of the file shifts, and the offsets in the headers follow (shift.c).
 *
 * 3. The notes are loaded. Nothing may shift then: a kernel descriptor holds the distance to its
 *    code, and the linker leaves no relocation for it. The notes are taken as one block (block.c).
 *    It stays if it still fits, and else moves to the end of the file, under a new PT_LOAD:
 *
 *        as linked                       after the move
 *        +------------------------+      +------------------------+
 *        | ELF header             |      | ELF header             |
 *        | program headers        |      | program headers,       |
 *        | notes                  |      |   with one more; zeros |
 *        | symbols, data, code    |      | symbols, data, code    |  unchanged
 *        | section headers        |      | move record, if needed |  \ the new
 *        +------------------------+      | notes                  |  / PT_LOAD
 *                                        | section headers        |
 *                                        +------------------------+
 *
 *    plan.c chooses the new layout and gives the reasons for it, and move.c writes it. Each run
 *    first undoes an earlier move, so edits do not pile up. What it needs for that, and cannot tell
 *    from the layout, is in the move record (move_record.h).
 *
 * A layout in which an edit could change anything else is refused. */
#ifndef LB_FORMAT_ELF_RESIZE_H
#define LB_FORMAT_ELF_RESIZE_H

#include "base/splice.h"
#include "format/elf/object.h"

/* Adds the edits to `splice`. They point into `changes`, whose buffers must therefore last as long
 * as the splice. There must be at least one change, to a 64-bit little-endian object. */
bool lbi_resize_notes(const struct object *object, const struct new_section *changes,
                      size_t change_count, struct splice *splice);

#endif
