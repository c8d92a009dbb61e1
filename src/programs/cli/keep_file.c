#include "programs/cli/keep_file.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "programs/cli/files.h"
#include "programs/cli/state.h"

enum { LARGEST_SOURCE = 1 << 28 };

/* ---- Writing ---- */

static void append_field(struct buf *out, const char *name, const char *value)
{
    if (!value[0])
        return;
    lbi_buf_printf(out, "%s ", name);
    for (const unsigned char *at = (const unsigned char *)value; *at; at++) {
        if (*at < ' ' || *at == '%')
            lbi_buf_printf(out, "%%%02x", *at);
        else
            lbi_buf_append(out, at, 1);
    }
    lbi_buf_append_text(out, "\n");
}

void keep_file_append(struct buf *out, const struct kept_module *module)
{
    append_field(out, "source", module->source);
    append_field(out, "checksum", module->checksum);
    append_field(out, "headers", module->headers);
    append_field(out, "gpu", module->gpu);
    append_field(out, "compiler", module->compiler);
    append_field(out, "options", module->options);
    lbi_buf_printf(out, "text %zu\n", module->text.length);
    lbi_buf_append_slice(out, module->text);
    lbi_buf_append_text(out, "\n");
}

/* ---- Reading ---- */

struct reader {
    const char *name;
    struct slice bytes, rest;
    size_t line_start;
    struct arena *strings;
    struct reporter *reporter;
};

static bool fail(const struct reader *reader, const char *cause)
{
    const struct lb_location place = {
        .file = reader->name,
        .line = lbi_text_count_lines(slice_head(reader->bytes, reader->line_start)) + 1};
    char *message = string_printf("%s; build again with launchbounds wrap --keep", cause);

    report_diag(reader->reporter,
                &(struct lb_diag){
                    .severity = LB_ERROR, .id = "syntax", .message = message, .location = &place});
    free(message);
    return false;
}

static bool take_line(struct reader *reader, struct slice *line)
{
    const size_t length = slice_find(reader->rest, 0, '\n');

    reader->line_start = reader->bytes.length - reader->rest.length;
    if (length == reader->rest.length)
        return fail(reader, "the file is cut short");
    *line = slice_head(reader->rest, length);
    reader->rest = slice_from(reader->rest, length + 1);
    return true;
}

static bool read_value(const struct reader *reader, struct slice text, const char **value)
{
    struct buf plain = new_buf();
    bool ok = true;

    for (size_t at = 0; ok && at < text.length; at++) {
        uint64_t byte = text.data[at];
        if (byte == '%') {
            ok = text.length - at > 2 &&
                 lbi_text_digits(slice_range(text, at + 1, at + 3), 16, &byte);
            at += 2;
        }
        ok = ok && byte != 0;
        lbi_buf_append(&plain, &(uint8_t){(uint8_t)byte}, 1);
    }
    *value = lbi_arena_copy(reader->strings, buf_slice(&plain));
    lbi_buf_free(&plain);
    return ok || fail(reader, "this value has a NUL, or a % without two hexadecimal digits");
}

/* A later release may add fields, which are passed over. */
static bool read_field(const struct reader *reader, struct slice line, struct kept_module *module)
{
    struct lb_gpu gpu = {.size = sizeof gpu};

    if (slice_take_prefix(&line, "source "))
        return read_value(reader, line, &module->source);
    if (slice_take_prefix(&line, "checksum "))
        return read_value(reader, line, &module->checksum);
    if (slice_take_prefix(&line, "headers "))
        return read_value(reader, line, &module->headers);
    if (slice_take_prefix(&line, "compiler "))
        return read_value(reader, line, &module->compiler);
    if (slice_take_prefix(&line, "options "))
        return read_value(reader, line, &module->options);
    if (slice_take_prefix(&line, "gpu "))
        return read_value(reader, line, &module->gpu) &&
               (lb_gpu_describe(module->gpu, &gpu) == LB_OK || fail(reader, "this names no GPU"));
    return (is_letter(slice_at(line, 0)) && slice_find(line, 0, ' ') < line.length) ||
           fail(reader, "expected a field's name and its value");
}

static bool read_module(struct reader *reader, struct kept_module *module)
{
    struct slice line = {0};
    uint64_t length = 0;

    *module = (struct kept_module){"", "", "", "", "", "", {0}};
    for (;;) {
        if (!take_line(reader, &line))
            return false;
        if (slice_take_prefix(&line, "text "))
            break;
        if (!read_field(reader, line, module))
            return false;
    }
    if (!lbi_text_digits(line, 10, &length) || length == 0)
        return fail(reader, "expected the length of the text");
    if (length >= reader->rest.length || reader->rest.data[length] != '\n')
        return fail(reader, "the text is not of this length, so it was cut short or edited");
    module->text = slice_head(reader->rest, (size_t)length);
    reader->rest = slice_from(reader->rest, (size_t)length + 1);
    return true;
}

bool keep_file_read(const char *name, struct slice bytes, struct buf *modules,
                    struct arena *strings, struct reporter *reporter)
{
    struct reader reader = {name, bytes, bytes, 0, strings, reporter};
    struct kept_module module;

    if (!slice_take_prefix(&reader.rest, KEEP_FIRST_LINE))
        return fail(&reader, slice_starts(bytes, "launchbounds-keep ")
                                 ? "this release reads only version 1 of kept modules"
                                 : "this is no file of kept modules");
    while (!slice_is(reader.rest, KEEP_LAST_LINE)) {
        if (!read_module(&reader, &module))
            return false;
        lbi_buf_append(modules, &module, sizeof module);
    }
    return true;
}

/* ---- Sources ---- */

/* 64-bit FNV-1a, since the hash of base/table.h may change, and this one is stored. */
const char *keep_file_hash(struct slice bytes)
{
    uint64_t hash = 0xCBF29CE484222325U;

    for (size_t i = 0; i < bytes.length; i++)
        hash = (hash ^ bytes.data[i]) * 0x100000001B3U;
    return kept(string_printf("%016" PRIx64, hash));
}

/* The files in /proc have no size, and a read of one may never end. */
const char *keep_file_checksum(const char *source)
{
    struct buf text = new_buf();
    struct stat status;
    const bool ok = stat(source, &status) == 0 && status.st_size <= LARGEST_SOURCE &&
                    path_is_regular_file(source) &&
                    (status.st_size == 0 || read_regular_file(source, &text));
    const char *hash = ok ? keep_file_hash(buf_slice(&text)) : "";

    lbi_buf_free(&text);
    return hash;
}

/* Where the source's directory is missing too, the file has come from another machine. */
bool kept_source_is_gone(const struct kept_module *module)
{
    return module->checksum[0] && module->source[0] == '/' && access(module->source, F_OK) != 0 &&
           errno == ENOENT && access(kept(path_beside(module->source, ".")), F_OK) == 0;
}

static bool checksum_differs(const char *path, struct slice checksum)
{
    const char *now = path[0] == '/' ? keep_file_checksum(path) : "";

    return now[0] && !slice_is(checksum, now);
}

/* Another machine's headers say nothing about a source that is not here. Nor does a header that is
 * gone: it was generated, or else the file that included it has changed. */
const char *kept_changed_file(const struct kept_module *module)
{
    struct slice rest = slice_of(module->headers);
    struct slice line;

    if (!module->checksum[0] || !path_is_regular_file(module->source))
        return NULL;
    if (checksum_differs(module->source, slice_of(module->checksum)))
        return module->source;
    while (lbi_text_next_item(&rest, '\n', &line)) {
        const size_t blank = slice_find(line, 0, ' ');
        char *path = string_of(slice_from(line, blank + (blank < line.length)));
        if (checksum_differs(path, slice_head(line, blank)))
            return kept(path);
        free(path);
    }
    return NULL;
}

/* ---- Compilers ---- */

static const char *link_to_compiler(const char *state, const char *compiler)
{
    return kept(string_printf("%s/compiler-%s", state, keep_file_hash(slice_of(compiler))));
}

bool keep_file_trust_compiler(const char *compiler, struct reporter *reporter)
{
    const char *state = state_directory_make(reporter);

    return state && (symlink(compiler, link_to_compiler(state, compiler)) == 0 || errno == EEXIST ||
                     report_errno(reporter, state, "note the compiler"));
}

bool keep_file_trusts_compiler(const char *compiler)
{
    const char *state = state_directory_find();
    const char *noted = state ? kept(path_read_link(link_to_compiler(state, compiler))) : NULL;

    return noted && strcmp(noted, compiler) == 0 && access(compiler, X_OK) == 0;
}
