#include "format/elf/program_table.h"

#include "format/elf/field.h"

void lbi_program_table_copy(struct program_table *table, const struct object *object)
{
    table->offset = object->header.e_phoff;
    table->count = object->segment_count;
    memcpy(table->entries, object->segments, table->count * sizeof(Elf64_Phdr));
}

size_t lbi_program_table_count(const struct program_table *table, uint32_t type)
{
    size_t count = 0;

    for (size_t i = 0; i < table->count; i++)
        if (table->entries[i].p_type == type)
            count++;
    return count;
}

size_t lbi_program_table_find_last(const struct program_table *table, uint32_t type)
{
    size_t last = NO_ENTRY;

    for (size_t i = 0; i < table->count; i++)
        if (table->entries[i].p_type == type)
            last = i;
    return last;
}

void lbi_program_table_insert(struct program_table *table, size_t index, Elf64_Phdr entry)
{
    memmove(&table->entries[index + 1], &table->entries[index],
            (table->count - index) * sizeof(Elf64_Phdr));
    table->entries[index] = entry;
    table->count++;
}

void lbi_program_table_remove(struct program_table *table, size_t index)
{
    table->count--;
    memmove(&table->entries[index], &table->entries[index + 1],
            (table->count - index) * sizeof(Elf64_Phdr));
}

void lbi_program_header_store(uint8_t out[sizeof(Elf64_Phdr)], const Elf64_Phdr *entry)
{
    FIELD_STORE(out, Elf64_Phdr, p_type, entry->p_type);
    FIELD_STORE(out, Elf64_Phdr, p_flags, entry->p_flags);
    FIELD_STORE(out, Elf64_Phdr, p_offset, entry->p_offset);
    FIELD_STORE(out, Elf64_Phdr, p_vaddr, entry->p_vaddr);
    FIELD_STORE(out, Elf64_Phdr, p_paddr, entry->p_paddr);
    FIELD_STORE(out, Elf64_Phdr, p_filesz, entry->p_filesz);
    FIELD_STORE(out, Elf64_Phdr, p_memsz, entry->p_memsz);
    FIELD_STORE(out, Elf64_Phdr, p_align, entry->p_align);
}

Elf64_Phdr lbi_program_header_read(struct slice bytes)
{
    return (Elf64_Phdr){.p_type = (uint32_t)FIELD_READ(bytes, Elf64_Phdr, p_type),
                        .p_flags = (uint32_t)FIELD_READ(bytes, Elf64_Phdr, p_flags),
                        .p_offset = FIELD_READ(bytes, Elf64_Phdr, p_offset),
                        .p_vaddr = FIELD_READ(bytes, Elf64_Phdr, p_vaddr),
                        .p_paddr = FIELD_READ(bytes, Elf64_Phdr, p_paddr),
                        .p_filesz = FIELD_READ(bytes, Elf64_Phdr, p_filesz),
                        .p_memsz = FIELD_READ(bytes, Elf64_Phdr, p_memsz),
                        .p_align = FIELD_READ(bytes, Elf64_Phdr, p_align)};
}
