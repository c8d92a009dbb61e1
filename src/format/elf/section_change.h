/* New contents for one section of a host file. */
#ifndef LB_FORMAT_ELF_SECTION_CHANGE_H
#define LB_FORMAT_ELF_SECTION_CHANGE_H

#include "base/splice.h"
#include "format/elf/moved_part.h"
#include "format/elf/object.h"

struct section_change {
    size_t index;
    struct splice edits; /* of the section's bytes */
    uint64_t new_size;   /* no less than the old, if the section is loaded */
    struct buf parts;    /* struct moved_part, in order, from the section's start; at least one */
    bool keeps_inner_places; /* nothing shifts within a part, so a pointer into one stays right */

    /* Set by lbi_sections_replace. */
    bool is_moved; /* behind all other memory */
    uint64_t new_address;
};

static inline bool section_is_loaded(const struct object *object, size_t index)
{
    return object->header.e_type != ET_REL && section_is_allocated(&object->sections[index]);
}

/* Whether any part starts elsewhere in the section than it did. */
static inline bool change_shifts_parts(const struct section_change *change)
{
    for (size_t i = 0; i < BUF_COUNT(change->parts, struct moved_part); i++) {
        const struct moved_part *part = &BUF_ITEMS(change->parts, struct moved_part)[i];
        if (part->new.offset != part->old.offset)
            return true;
    }
    return false;
}

/* Reports why a change cannot be made, and is false. The format continues "cannot edit NAME: ". */
#define change_refuse(object, change, format, ...)                                      \
    diag_fail((object)->ctx, DIAG_UNSUPPORTED,                                          \
              at_offset((object)->file, (object)->sections[(change)->index].sh_offset), \
              "cannot edit %.*s: " format "; set the bound during the build instead",   \
              SLICE_ARGS(lbi_object_section_name((object), (change)->index)), __VA_ARGS__)

#endif
