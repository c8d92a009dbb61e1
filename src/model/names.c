#include "model/names.h"

#include <stdio.h>

#include "base/text.h"
#include "model/demangle.h"
#include "model/printed.h"
#include "model/symbol.h"

struct names lbi_names_new(struct lb_ctx *ctx)
{
    struct names names = {.symbol = buf_new(ctx), .full = buf_new(ctx)};

    for (size_t form = 0; form < NAME_FORMS; form++)
        names.forms[form] = buf_new(ctx);
    return names;
}

void lbi_names_free(struct names *names)
{
    lbi_buf_free(&names->symbol);
    lbi_buf_free(&names->full);
    for (size_t form = 0; form < NAME_FORMS; form++)
        lbi_buf_free(&names->forms[form]);
}

bool lbi_names_set(struct names *names, struct slice symbol)
{
    names->symbol.length = names->full.length = 0;
    names->demangled = names->unreadable = names->is_printed = false;
    memset(names->has_form, 0, sizeof names->has_form);
    return lbi_buf_append_slice(&names->symbol, symbol);
}

bool lbi_names_are_plain(const struct names *names)
{
    const struct slice symbol = buf_slice(&names->symbol);

    if (names->is_printed || lbi_symbol_is_mangled(symbol))
        return false;
    return lbi_symbol_without_suffix(lbi_symbol_without_prefix(symbol)).length == symbol.length;
}

bool lbi_names_set_printed(struct names *names, struct slice text)
{
    const struct printed parts = lbi_printed_split(text);
    struct buf *parameters = &names->forms[NAME_PARAMETERS];

    /* A text such as ".kd" is all decoration, so it can only be a symbol. */
    if (lbi_text_trim(parts.name).length == 0)
        return lbi_names_set(names, lbi_text_trim(text));
    if (!lbi_names_set(names, parts.name))
        return false;
    if (!parts.has_parameters && !lbi_names_are_plain(names))
        return true;
    names->is_printed = names->demangled = names->has_form[NAME_PARAMETERS] = true;
    lbi_printed_respell(parts.name, &names->full);
    parameters->length = 0;
    if (parts.has_parameters) {
        lbi_buf_append_text(parameters, "(");
        lbi_printed_respell(parts.parameters, parameters);
        lbi_buf_append_text(parameters, ")");
    }
    return ctx_can_go_on(names->full.ctx);
}

void lbi_names_demangle(struct names *names)
{
    const struct slice symbol = lbi_symbol_without_prefix(buf_slice(&names->symbol));
    struct buf *full = &names->full;

    if (names->demangled)
        return;
    names->demangled = true;
    if (lbi_symbol_is_mangled(symbol) && !lbi_demangle(symbol, DEMANGLE_NAME, full)) {
        full->length = 0;
        lbi_symbol_append_leading_name(symbol, full);
        names->unreadable = true;
    }
    if (slice_starts(buf_slice(full), TYPE_NAME_PREFIX)) {
        full->length -= strlen(TYPE_NAME_PREFIX);
        memmove(full->data, full->data + strlen(TYPE_NAME_PREFIX), full->length);
    }
    if (full->length == 0)
        lbi_buf_append_slice(full, symbol);
}

static void make_bare(struct names *names, struct buf *out)
{
    const struct slice full = buf_slice(&names->full);
    size_t depth = 0;

    if (!lbi_buf_reserve(out, full.length))
        return;
    for (size_t at = 0; at < full.length; at++) {
        const uint8_t c = full.data[at];
        /* In parentheses, '<' and '>' may be comparisons. */
        if (c == '(' && depth > 0)
            at = lbi_printed_find_close(full, at);
        else if (c == '[' && slice_starts(slice_from(full, at), "[abi:"))
            at = slice_find(full, at, ']');
        else if (c == '<')
            depth++;
        else if (c == '>' && depth > 0)
            depth--;
        else if (depth == 0)
            out->data[out->length++] = c;
    }
    /* Rust writes "name::<T>". */
    if (slice_ends(buf_slice(out), "::"))
        out->length -= strlen("::");
}

enum tags { KEEP_TAGS, DROP_TAGS };

static void append_without_path(struct slice text, enum tags tags, struct buf *out)
{
    text = lbi_symbol_without_suffix(text);
    if (!lbi_buf_reserve(out, text.length))
        return;
    for (size_t at = 0; at < text.length;) {
        size_t skipped = 0;
        if (text.data[at] == '_')
            skipped = lbi_printed_internal_length(text, at);
        else if (text.data[at] == '[' && tags == DROP_TAGS)
            skipped = lbi_printed_tag_length(text, at);
        if (skipped > 0)
            at += skipped;
        else
            out->data[out->length++] = text.data[at++];
    }
}

static void make_portable(struct names *names, struct buf *out)
{
    append_without_path(buf_slice(&names->full), KEEP_TAGS, out);
}

static void make_untagged(struct names *names, struct buf *out)
{
    append_without_path(buf_slice(&names->full), DROP_TAGS, out);
}

static void make_respelled(struct names *names, struct buf *out)
{
    lbi_printed_respell(buf_slice(&names->full), out);
}

static void make_key(struct names *names, struct buf *out)
{
    lbi_printed_append_key(lbi_names_get(names, NAME_RESPELLED), out);
}

static void make_bare_key(struct names *names, struct buf *out)
{
    lbi_printed_append_key(lbi_names_get(names, NAME_BARE), out);
}

static void make_parameters(struct names *names, struct buf *out)
{
    const struct slice symbol =
        lbi_symbol_without_suffix(lbi_symbol_without_prefix(buf_slice(&names->symbol)));

    if (!slice_starts(symbol, "_Z") || names->unreadable)
        return;
    const bool was_read = lbi_demangle(symbol, DEMANGLE_SIGNATURE, out);
    const struct printed parts = lbi_printed_split(buf_slice(out));
    out->length = 0;
    if (was_read && parts.has_parameters) {
        out->length = parts.parameters.length + strlen("()");
        memmove(out->data, parts.parameters.data - strlen("("), out->length);
    }
}

/* Only the symbol tells apart the instantiations of a name that cannot be read. */
static void make_signature(struct names *names, struct buf *out)
{
    if (names->unreadable) {
        lbi_symbol_append_masked(buf_slice(&names->symbol), out);
        return;
    }
    make_portable(names, out);
    append_without_path(lbi_names_get(names, NAME_PARAMETERS), KEEP_TAGS, out);
}

struct slice lbi_names_get(struct names *names, enum name_form form)
{
    static void (*const makers[NAME_FORMS])(struct names *,
                                            struct buf *) = {[NAME_BARE] = make_bare,
                                                             [NAME_PORTABLE] = make_portable,
                                                             [NAME_BARE_KEY] = make_bare_key,
                                                             [NAME_UNTAGGED] = make_untagged,
                                                             [NAME_RESPELLED] = make_respelled,
                                                             [NAME_KEY] = make_key,
                                                             [NAME_PARAMETERS] = make_parameters,
                                                             [NAME_SIGNATURE] = make_signature};
    struct buf *text = &names->forms[form];

    if (!names->has_form[form]) {
        lbi_names_demangle(names);
        text->length = 0;
        makers[form](names, text);
        names->has_form[form] = true;
    }
    return slice_make(lbi_buf_string(text), text->length);
}

/* A C++ name starts with what the kernel is, and ends with what tells its instantiations apart.
 * `out` has room for a NUL too. Returns the length. */
static size_t write_within(char *out, size_t room, struct slice text)
{
    size_t head = text.length;
    size_t tail = text.length;

    if (text.length > room) {
        const size_t kept = room - strlen("...");
        head = kept - kept / 3;
        tail = text.length - kept / 3;
        while (head > 0 && is_utf8_tail(text.data[head]))
            head--;
        while (is_utf8_tail(slice_at(text, tail)))
            tail++;
    }
    (void)snprintf(out, room + 1, "%.*s%s%.*s", (int)head, (const char *)text.data,
                   head < tail ? "..." : "", (int)(text.length - tail),
                   (const char *)text.data + tail);
    return strlen(out);
}

static const char *make_label(struct names *names, size_t room, struct slice parameters)
{
    lbi_names_demangle(names);
    const size_t for_name = room - (size_t)smaller(parameters.length, room / 2);
    const size_t used = write_within(names->label, for_name, buf_slice(&names->full));

    write_within(names->label + used, room - used, parameters);
    return names->label;
}

const char *lbi_names_label(struct names *names)
{
    return make_label(names, SHORT_LABEL_BYTES, slice_of(""));
}

const char *lbi_names_label_whole(struct names *names)
{
    return make_label(names, WHOLE_LABEL_BYTES, slice_of(""));
}

const char *lbi_names_label_with_parameters(struct names *names)
{
    return make_label(names, WHOLE_LABEL_BYTES, lbi_names_get(names, NAME_PARAMETERS));
}

size_t lb_symbol_name(const char *symbol, int with_parameters, char *out, size_t capacity)
{
    struct lb_ctx ctx = {0};
    struct names names = lbi_names_new(&ctx);
    struct slice name = slice_of("");

    if (symbol && lbi_names_set(&names, slice_of(symbol))) {
        lbi_names_demangle(&names);
        name = with_parameters ? lbi_names_get(&names, NAME_SIGNATURE) : buf_slice(&names.full);
    }
    if (ctx.status != LB_OK)
        name.length = 0;
    if (out)
        (void)snprintf(out, capacity, "%.*s", (int)name.length, (const char *)name.data);
    lbi_names_free(&names);
    return name.length;
}
