/* Which parts of a linked object a plan may write over. */
#ifndef LB_FORMAT_ELF_ROOM_H
#define LB_FORMAT_ELF_ROOM_H

#include "format/elf/plan.h"

/* Whether a section outside the block has bytes in `range`. */
bool lbi_room_holds_section(const struct object *object, const struct plan *plan,
                            struct range range);
/* Nothing is there but zeros, and what is about to be written anew. */
bool lbi_room_is_vacant(const struct object *object, const struct plan *plan, struct range range);
/* Whether `range` is free and loaded, and if so at which address. */
bool lbi_room_find(const struct object *object, const struct plan *plan, struct range range,
                   uint64_t *address);

#endif
