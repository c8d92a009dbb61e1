#include "model/names.h"

#include <stdio.h>

#include "base/text.h"
#include "model/demangle.h"

struct names lbi_names_new(struct lb_ctx *ctx)
{
    return (struct names){.symbol = buf_new(ctx), .full = buf_new(ctx), .bare = buf_new(ctx)};
}

void lbi_names_free(struct names *names)
{
    lbi_buf_free(&names->symbol);
    lbi_buf_free(&names->full);
    lbi_buf_free(&names->bare);
}

bool lbi_names_set(struct names *names, struct slice symbol)
{
    names->symbol.length = names->full.length = names->bare.length = 0;
    names->demangled = names->unreadable = false;
    return lbi_buf_append_slice(&names->symbol, symbol);
}

/* Under -rdc, nvcc puts "__nv_static_N_", N bytes and "_" before the symbol of a static kernel. */
static struct slice without_module_prefix(struct slice symbol)
{
    static const char prefix[] = "__nv_static_";
    uint64_t length = 0;

    if (!slice_starts(symbol, prefix))
        return symbol;
    const size_t end = slice_find(symbol, strlen(prefix), '_');
    if (!lbi_text_digits(slice_range(symbol, strlen(prefix), end), 10, &length) ||
        length > symbol.length || slice_at(symbol, end + 1 + length) != '_' ||
        end + 2 + length == symbol.length)
        return symbol;
    return slice_from(symbol, end + 2 + length);
}

static bool has_mangling_prefix(struct slice symbol)
{
    return slice_starts(symbol, "_Z") || slice_starts(symbol, "_R");
}

bool lbi_symbol_is_mangled(struct slice symbol)
{
    return has_mangling_prefix(symbol) || without_module_prefix(symbol).length < symbol.length;
}

/* The length-prefixed components that start an Itanium name: "_ZN2ns4gemmI..." is "ns::gemm". */
static void read_leading_name(struct slice symbol, struct buf *out)
{
    size_t at = slice_starts(symbol, "_ZTS") ? 4 : 2;
    const bool nested = slice_at(symbol, at) == 'N';

    if (!slice_starts(symbol, "_Z"))
        return;
    at += nested;
    do {
        uint64_t length = 0;
        struct slice part;
        at += slice_at(symbol, at) == 'L';
        const size_t digits = at;
        while (is_digit(slice_at(symbol, at)))
            at++;
        if (!lbi_text_digits(slice_range(symbol, digits, at), 10, &length) ||
            !slice_cut(symbol, at, length, &part))
            return;
        if (out->length > 0)
            lbi_buf_append_text(out, "::");
        lbi_buf_append_slice(
            out, slice_starts(part, "_GLOBAL__N") ? slice_of("(anonymous namespace)") : part);
        at += part.length;
    } while (nested);
}

static void drop_template_arguments(struct slice full, struct buf *bare)
{
    size_t depth = 0;
    size_t parentheses = 0; /* in which '<' and '>' may be comparisons */

    if (!lbi_buf_reserve(bare, full.length))
        return;
    for (size_t i = 0; i < full.length; i++) {
        parentheses += depth > 0 && full.data[i] == '(';
        if (parentheses > 0)
            parentheses -= full.data[i] == ')';
        else if (slice_starts(slice_from(full, i), "[abi:"))
            i = slice_find(full, i, ']');
        else if (full.data[i] == '<')
            depth++;
        else if (full.data[i] == '>' && depth > 0)
            depth--;
        else if (depth == 0)
            bare->data[bare->length++] = full.data[i];
    }
    /* Rust writes "name::<T>". */
    if (slice_ends(buf_slice(bare), "::"))
        bare->length -= 2;
}

void lbi_names_demangle(struct names *names)
{
    static const char type_name[] = "typeinfo name for ";
    struct buf *full = &names->full;

    if (names->demangled)
        return;
    names->demangled = true;
    const struct slice symbol =
        without_module_prefix(slice_make(lbi_buf_string(&names->symbol), names->symbol.length));
    if (has_mangling_prefix(symbol) && !lbi_demangle((const char *)symbol.data, full)) {
        full->length = 0;
        read_leading_name(symbol, full);
        names->unreadable = true;
    }
    /* SYCL names a kernel after a type. */
    if (slice_starts(buf_slice(full), type_name)) {
        full->length -= strlen(type_name);
        memmove(full->data, full->data + strlen(type_name), full->length);
    }
    if (full->length == 0)
        lbi_buf_append_slice(full, symbol);
}

struct slice lbi_names_bare(struct names *names)
{
    lbi_names_demangle(names);
    if (names->bare.length == 0)
        drop_template_arguments(buf_slice(&names->full), &names->bare);
    return buf_slice(&names->bare);
}

const char *lbi_names_label(struct names *names)
{
    lbi_names_demangle(names);
    const struct slice full = buf_slice(&names->full);
    const int length = snprintf(names->label, sizeof names->label, "%.*s", SLICE_ARGS(full));
    if (length > 0 && (size_t)length < full.length)
        memcpy(names->label + length, "...", 4);
    return names->label;
}
