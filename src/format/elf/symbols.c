#include "format/elf/symbols.h"

#include <limits.h>

bool lbi_symbols_open(struct symbol_table *table, const struct object *object, uint32_t type)
{
    const size_t index = lbi_object_find_section(object, type);

    *table = (struct symbol_table){.object = object, .section = index};
    if (index == SHN_UNDEF || !section_has_bytes(&object->sections[index]))
        return true;
    table->data = lbi_object_section_data(object, index);
    if (!table->data)
        return false;
    if (!lbi_object_check_strings(object, object->sections[index].sh_link))
        return false;
    const size_t count = table->data->d_size / gelf_fsize(object->elf, ELF_T_SYM, 1, EV_CURRENT);
    /* gelf_getsym counts with an int. */
    if (count > INT_MAX)
        return diag_fail(object->ctx, DIAG_LIMIT, object->file,
                         "a symbol table has more than the limit of %d entries", INT_MAX);
    table->count = count;
    return true;
}

Elf64_Sym lbi_symbols_get(const struct symbol_table *table, size_t index)
{
    Elf64_Sym symbol = {0};

    /* This fails only for an index past the end. */
    gelf_getsym(table->data, (int)index, &symbol);
    return symbol;
}

struct slice lbi_symbols_name(const struct symbol_table *table, const Elf64_Sym *symbol)
{
    const struct object *object = table->object;

    return lbi_object_string(object, object->sections[table->section].sh_link, symbol->st_name);
}

struct slice lbi_symbols_bytes(const struct symbol_table *table, const Elf64_Sym *symbol)
{
    const struct object *object = table->object;

    if (!symbol_is_in_a_section(object, symbol))
        return slice_of("");
    const struct slice section = lbi_object_section(object, symbol->st_shndx);
    /* st_value is an offset in the section before linking, and an address after it. */
    uint64_t offset = symbol->st_value;
    if (object->header.e_type != ET_REL)
        offset -= object->sections[symbol->st_shndx].sh_addr;
    return slice_from(section, (size_t)smaller(offset, section.length));
}
