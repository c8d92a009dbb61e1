/* The block is what moves as one piece in a linked object: all the note sections under the PT_NOTE
 * that covers the metadata, since one program header has to go on describing them. With --build-id,
 * for one, .note.gnu.build-id is there too. With no PT_NOTE, the block is the one section.
 * Private to elf/. */
#ifndef LB_FORMAT_ELF_BLOCK_H
#define LB_FORMAT_ELF_BLOCK_H

#include "format/elf/request.h"

enum { MOST_BLOCK_SECTIONS = 64 };

struct block_section {
    size_t index;
    struct slice bytes; /* the new contents if it changes, and else the old */
    uint64_t position;  /* within the new block */
};

struct block {
    struct range old_range; /* in the input */
    uint64_t new_length;
    uint64_t alignment;
    struct block_section sections[MOST_BLOCK_SECTIONS];
    size_t section_count;
};

/* Finds the block, and lays its sections out anew. Refuses one that holds anything else. */
bool lbi_block_find(const struct resize_request *request, struct block *block);

static inline bool block_has_section(const struct block *block, const Elf64_Shdr *section)
{
    return range_overlaps(block->old_range, section_range(section));
}

#endif
