/* The new layout of a linked object whose notes change size. Private to elf/. */
#ifndef LB_FORMAT_ELF_PLAN_H
#define LB_FORMAT_ELF_PLAN_H

#include "format/elf/block.h"
#include "format/elf/move_record.h"
#include "format/elf/program_table.h"

struct plan {
    struct block block;
    /* What the block takes up in the input, with its move record if it has one. */
    struct range vacated;
    /* How much of the input is kept. Whatever the plan puts behind that is appended. */
    uint64_t kept_length;

    /* The rest describes the output. */
    uint64_t block_offset, block_address;
    struct program_table program_table;
    struct range section_table;
    bool has_record;
    uint64_t record_offset;
    struct move_record record;
};

/* Writes nothing. Refuses an object that has no safe new layout. */
bool lbi_plan_layout(const struct resize_request *request, struct plan *plan);

#endif
