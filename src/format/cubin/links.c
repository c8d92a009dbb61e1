#include "format/cubin/links.h"

#include <stdlib.h>

#include "base/limit.h"

static bool add_calls_of(const struct links *links, size_t symbol, size_t caller)
{
    size_t cursor = 0;
    size_t callee = STN_UNDEF;

    if (!lbi_cubin_calls_are_direct(&links->figures->calls, symbol))
        lbi_linkage_add_unknown_call(links->linkage, caller);
    while (lbi_cubin_calls_next(&links->figures->calls, symbol, &cursor, &callee)) {
        if (links->numbers[callee] == NO_INDEX)
            continue;
        if (!lbi_linkage_add_call(links->linkage, caller, links->numbers[callee]))
            return false;
    }
    return true;
}

static bool number_function(struct links *links, size_t index)
{
    const struct functions *functions = &links->figures->functions;
    const struct function *function = &functions->by_symbol[index];
    const Elf64_Sym symbol = lbi_symbols_get(functions->symbols, index);
    const struct slice name = lbi_symbols_name(functions->symbols, &symbol);

    links->numbers[index] = NO_INDEX;
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || cubin_symbol_is_kernel(&symbol) ||
        name.length > LIMIT_NAME)
        return true;
    if (symbol.st_shndx == SHN_UNDEF)
        links->numbers[index] = lbi_linkage_add_name(links->linkage, links->figures->sm, name);
    else
        links->numbers[index] = lbi_linkage_add_function(links->linkage, name, function->registers,
                                                         functions->elf->file);
    return links->numbers[index] != NO_INDEX;
}

static bool link_function(const struct links *links, size_t index)
{
    const struct symbol_table *symbols = links->figures->functions.symbols;
    const Elf64_Sym symbol = lbi_symbols_get(symbols, index);

    if (links->numbers[index] == NO_INDEX || symbol.st_shndx == SHN_UNDEF)
        return true;
    if (!add_calls_of(links, index, links->numbers[index]))
        return false;
    if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL)
        return true;
    const size_t name = lbi_linkage_add_name(links->linkage, links->figures->sm,
                                             lbi_symbols_name(symbols, &symbol));
    return name != NO_INDEX && lbi_linkage_define(links->linkage, name, links->numbers[index]);
}

bool lbi_cubin_links_open(struct links *links, struct linkage *linkage,
                          const struct figures *figures)
{
    const size_t count = figures->functions.symbols->count;

    *links = (struct links){.linkage = linkage, .figures = figures};
    links->numbers = lbi_ctx_allocate(figures->functions.elf->ctx, count, sizeof *links->numbers);
    if (!links->numbers)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!number_function(links, i))
            return false;
    for (size_t i = 0; i < count; i++)
        if (!link_function(links, i))
            return false;
    return true;
}

bool lbi_cubin_links_add_kernel(struct links *links, size_t symbol, const struct lb_kernel *kernel)
{
    if (!links->linkage || !kernel->selected)
        return true;
    const size_t number = lbi_linkage_add_kernel(links->linkage, kernel);
    return number != NO_INDEX && add_calls_of(links, symbol, number);
}

void lbi_cubin_links_free(struct links *links)
{
    free(links->numbers);
}
