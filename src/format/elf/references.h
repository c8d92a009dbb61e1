/* Follows the parts of a changed section in all that points at them. Private to elf/. */
#ifndef LB_FORMAT_ELF_REFERENCES_H
#define LB_FORMAT_ELF_REFERENCES_H

#include "format/elf/section_change.h"

/* Call it once, first. Reports tables of symbols or relocations that overlap or leave the file. */
bool lbi_references_check_tables(struct object *object);
/* Sets is_reached in the parts. `pointers` is as for lbi_sections_replace. */
bool lbi_references_follow(const struct object *object, struct section_change *change,
                           const struct buf *pointers, struct splice *splice);

#endif
