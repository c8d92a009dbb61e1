/* A program header table that can be edited. Private to elf/. */
#ifndef LB_FORMAT_ELF_PROGRAM_TABLE_H
#define LB_FORMAT_ELF_PROGRAM_TABLE_H

#include "format/elf/request.h"

#define NO_ENTRY SIZE_MAX

struct program_table {
    uint64_t offset;
    Elf64_Phdr entries[MOST_SEGMENTS + 1]; /* a move adds at most one */
    size_t count;
};

static inline struct range table_range(const struct program_table *table)
{
    return (struct range){table->offset, table->count * sizeof(Elf64_Phdr)};
}

void lbi_program_table_copy(struct program_table *table, const struct object *object);
size_t lbi_program_table_count(const struct program_table *table, uint32_t type);
/* The index of the last entry of `type`, or NO_ENTRY. */
size_t lbi_program_table_find_last(const struct program_table *table, uint32_t type);
void lbi_program_table_insert(struct program_table *table, size_t index, Elf64_Phdr entry);
void lbi_program_table_remove(struct program_table *table, size_t index);

/* One entry as a file stores it. */
void lbi_program_header_store(uint8_t out[sizeof(Elf64_Phdr)], const Elf64_Phdr *entry);
Elf64_Phdr lbi_program_header_read(struct slice bytes);

#endif
