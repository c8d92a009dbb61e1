#include "format/elf/request.h"

bool lbi_resize_refuse(const struct resize_request *request, const char *cause)
{
    const struct object *object = request->object;
    const Elf64_Shdr *note = &object->sections[request->changes[0].index];

    return diag_fail(object->ctx, DIAG_UNSUPPORTED, at_offset(object->file, note->sh_offset),
                     "cannot rewrite the metadata note: %s", cause);
}

static bool is_label_within(const struct object *object, const Elf64_Sym *symbol,
                            struct range values)
{
    /* A value below the range wraps, and so fails the same test. */
    return symbol->st_value - values.offset < values.length &&
           ELF64_ST_TYPE(symbol->st_info) != STT_SECTION && symbol_is_in_a_section(object, symbol);
}

bool lbi_resize_has_label_at(const struct resize_request *request, struct range addresses)
{
    const struct object *object = request->object;

    for (size_t t = 0; t < COUNT_OF(request->symbol_tables); t++) {
        const struct symbol_table *table = &request->symbol_tables[t];
        for (size_t i = 0; i < table->count; i++) {
            const Elf64_Sym symbol = lbi_symbols_get(table, i);
            if (is_label_within(object, &symbol, addresses) &&
                section_is_allocated(&object->sections[symbol.st_shndx]))
                return true;
        }
    }
    return false;
}

bool lbi_resize_check_labels(const struct resize_request *request, size_t index, uint64_t first,
                             const char *earlier_form)
{
    const struct object *object = request->object;
    const Elf64_Shdr *note = &object->sections[index];
    /* The section's index alone proves nothing. lld gives symbols that lie elsewhere, such as
     * __ehdr_start, the index of the first section, which is the note. */
    const struct range values =
        range_between(note->sh_addr + first, note->sh_addr + note->sh_size + 1);

    for (size_t t = 0; t < COUNT_OF(request->symbol_tables); t++) {
        const struct symbol_table *table = &request->symbol_tables[t];
        for (size_t i = 0; i < table->count; i++) {
            const Elf64_Sym symbol = lbi_symbols_get(table, i);
            if (symbol.st_shndx != index || !is_label_within(object, &symbol, values))
                continue;
            const struct slice name = lbi_symbols_name(table, &symbol);
            return diag_fail(object->ctx, DIAG_UNSUPPORTED,
                             at_offset(object->file, note->sh_offset),
                             "cannot resize the metadata note: the symbol '%.*s' points into its "
                             "section, and code may hold that address; patch the %s instead",
                             SLICE_ARGS(name), earlier_form);
        }
    }
    return true;
}
