/* Where the notes of a linked object go. docs/architecture.md has the reasons. */
#ifndef LB_ELF_PLAN_H
#define LB_ELF_PLAN_H

#include "elf/resize.h"

enum { MOST_BLOCK_SECTIONS = 64 };

struct range {
    uint64_t offset, length;
};

static inline uint64_t range_end(struct range range)
{
    return range.offset + range.length;
}

struct block_section {
    size_t index;
    struct slice bytes;
    uint64_t position; /* within the new block */
};

/* The block is everything under the note's PT_NOTE. It moves as one piece. */
struct plan {
    struct block_section members[MOST_BLOCK_SECTIONS];
    size_t member_count;
    struct range old_block, block;
    uint64_t block_address;

    struct range old_table, table; /* the program headers */
    uint64_t table_address;
    size_t note_segment, last_load; /* NO_SEGMENT if there is none */
    size_t dropped_load;            /* the PT_LOAD that an earlier move added */
    bool adds_load;
    Elf64_Phdr new_load;

    uint64_t kept_length;                /* of the old file; new parts follow */
    struct range old_sections, sections; /* the section headers */
};

#define NO_SEGMENT SIZE_MAX

bool lbi_plan_relocation(const struct resize *resize, struct plan *plan);

#endif
