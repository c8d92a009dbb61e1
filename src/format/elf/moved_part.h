/* A run of a section's bytes that others may point at, before and after an edit. */
#ifndef LB_FORMAT_ELF_MOVED_PART_H
#define LB_FORMAT_ELF_MOVED_PART_H

#include "format/elf/range.h"

struct moved_part {
    struct range old, new;
    bool is_edited;
    bool is_reached; /* a pointer to its start was found */
};

#endif
