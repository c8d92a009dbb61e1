/* Where the notes of a linked object go. docs/architecture.md has the reasons. */
#ifndef LB_FORMAT_ELF_PLAN_H
#define LB_FORMAT_ELF_PLAN_H

#include "format/elf/resize.h"

enum { MOST_BLOCK_SECTIONS = 64 };

/* What a move has to remember where the layout does not show it. It stands before the block:
 * this magic, the block's old offset, the index of a borrowed program header, and that header. */
#define RECORD_MAGIC "LBMOVED1"
enum { RECORD_HOME = 8, RECORD_SLOT = 16, RECORD_ENTRY = 24, RECORD_SIZE = 80 };
#define NO_SLOT UINT64_MAX

struct range {
    uint64_t offset, length;
};

static inline uint64_t range_end(struct range range)
{
    return range.offset + range.length;
}

static inline bool range_contains(struct range outer, struct range inner)
{
    return outer.offset <= inner.offset && range_end(inner) <= range_end(outer);
}

static inline bool range_overlaps(struct range a, struct range b)
{
    return ranges_overlap(a.offset, a.length, b.offset, b.length);
}

static inline struct range section_range(const Elf64_Shdr *section)
{
    return (struct range){section->sh_offset, section_has_bytes(section) ? section->sh_size : 0};
}

static inline struct range segment_range(const Elf64_Phdr *segment)
{
    return (struct range){segment->p_offset, segment->p_filesz};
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
    struct range old_load; /* the old block, with its record if it has one */

    struct range old_table; /* the program headers, which never move */
    Elf64_Phdr segments[MOST_SEGMENTS + 1];
    size_t segment_count;

    bool has_record;
    uint64_t record_offset;
    uint8_t record[RECORD_SIZE];

    uint64_t kept_length;                /* of the old file; new parts follow */
    struct range old_sections, sections; /* the section headers */
};

static inline bool plan_has_member(const struct plan *plan, const Elf64_Shdr *section)
{
    return range_overlaps(plan->old_block, section_range(section));
}

bool lbi_plan_relocation(const struct resize *resize, struct plan *plan);
void lbi_segment_store(uint8_t out[sizeof(Elf64_Phdr)], const Elf64_Phdr *segment);

#endif
