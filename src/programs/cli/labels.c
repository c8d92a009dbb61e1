#include "programs/cli/labels.h"

#include <stdlib.h>

#include "base/table.h"
#include "programs/cli/memory.h"

static struct label *label_at(struct label *first, size_t index, size_t stride)
{
    return (struct label *)(void *)((char *)first + index * stride);
}

void labels_find_overloads(struct label *first, size_t count, size_t stride)
{
    struct table by_name = {.ctx = program_memory()};
    size_t *previous = allocate(count, sizeof *previous); /* with the same name, or NO_INDEX */

    /* Forwards, the finding reaches the last label of a name; and backwards, all the others. */
    lbi_table_reserve(&by_name, count);
    for (size_t i = 0; i < count; i++) {
        struct label *label = label_at(first, i, stride);
        lbi_table_exchange(&by_name, slice_of(label->name), i, &previous[i]);
        const struct label *other =
            previous[i] == NO_INDEX ? NULL : label_at(first, previous[i], stride);
        label->is_overload =
            other && (other->is_overload || strcmp(other->identity, label->identity) != 0);
    }
    for (size_t i = count; i-- > 0;)
        if (previous[i] != NO_INDEX)
            label_at(first, previous[i], stride)->is_overload =
                label_at(first, i, stride)->is_overload;
    free(previous);
    lbi_table_free(&by_name);
}

static char *demangle(const char *symbol, int with_parameters)
{
    char usual[4096];
    const size_t length = lb_symbol_name(symbol, with_parameters, usual, sizeof usual);

    if (length == 0 && symbol[0] != '\0')
        out_of_memory();
    if (length < sizeof usual)
        return string_copy(usual);
    char *longer = allocate(length + 1, 1);
    if (lb_symbol_name(symbol, with_parameters, longer, length + 1) != length)
        out_of_memory();
    return longer;
}

char *name_of_symbol(const char *symbol)
{
    return demangle(symbol, 0);
}

char *signature_of_symbol(const char *symbol)
{
    return demangle(symbol, 1);
}
