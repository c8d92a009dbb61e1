/* Gives sections of a host file new contents of any size. No other address changes.
 *
 * A section that is not loaded is replaced where it lies, and the rest of the file shifts. A loaded
 * one stays if each of its parts does. Otherwise it moves whole, behind all other memory, and the
 * last PT_LOAD is extended over it:
 *
 *        as linked                       after the move
 *        +------------------------+      +------------------------+
 *        | headers, code          |      | headers, code          |
 *        | the section            |      | zeros                  |
 *        | data                   |      | data                   |  \
 *        | symbols, debug data    |      | .bss, as zeros         |  | the last PT_LOAD
 *        | section headers        |      | the section            |  /
 *        +------------------------+      | symbols, debug data    |
 *                                        | section headers        |
 *                                        +------------------------+
 *
 * There it can grow again without another move. No header is added: GNU strip and eu-strip break a
 * file whose program headers have moved, and cuobjdump reads only the first section of a name. */
#ifndef LB_FORMAT_ELF_SECTIONS_H
#define LB_FORMAT_ELF_SECTIONS_H

#include "format/elf/section_change.h"

/* Whether a loaded section ends where the file's memory does. */
bool lbi_sections_is_last_in_memory(const struct object *object, size_t index);
/* Adds the edits to `splice`. `changes` holds struct section_change, whose own edits are taken
 * over. `pointers` holds, as uint64_t, the offsets of words in the file that may have a part's
 * address. */
bool lbi_sections_replace(struct object *object, struct buf *changes, const struct buf *pointers,
                          struct splice *splice);

#endif
