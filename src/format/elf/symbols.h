/* The symbol tables of an object, read with libelf. */
#ifndef LB_FORMAT_ELF_SYMBOLS_H
#define LB_FORMAT_ELF_SYMBOLS_H

#include "format/elf/object.h"

/* Valid until the object is closed. */
struct symbol_table {
    const struct object *object;
    size_t section; /* SHN_UNDEF if the object has no such table */
    size_t count;
    Elf_Data *data;
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. A table that the object lacks is opened as an empty one. */
bool lbi_symbols_open(struct symbol_table *table, const struct object *object, uint32_t type);
Elf64_Sym lbi_symbols_get(const struct symbol_table *table, size_t index);
struct slice lbi_symbols_name(const struct symbol_table *table, const Elf64_Sym *symbol);
/* The bytes from the symbol to the end of its section. Empty if the file holds none. */
struct slice lbi_symbols_bytes(const struct symbol_table *table, const Elf64_Sym *symbol);

/* Whether st_shndx names a real section, and not SHN_UNDEF, SHN_ABS or the like. */
static inline bool symbol_is_in_a_section(const struct object *object, const Elf64_Sym *symbol)
{
    return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx < SHN_LORESERVE &&
           symbol->st_shndx < object->section_count;
}

#endif
