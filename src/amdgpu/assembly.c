/* Finds the metadata blocks and kernel descriptors in AMDGPU assembly. */
#include <stdio.h>

#include "amdgpu/amdgpu.h"
#include "amdgpu/assembly_yaml.h"
#include "amdgpu/metadata.h"
#include "base/text.h"

struct reader {
    struct metadata metadata;
    struct slice text;
    size_t at; /* the start of the current line, or the end of a comment on it */
    size_t line_end;
    bool line_is_new;
    uint64_t line;
    size_t macro_depth;
    bool has_macros, has_block;
    struct buf descriptors; /* struct slice: the name in each .amdhsa_kernel */
    struct buf edited;      /* the current block */
    struct splice *splice;
};

bool lbi_amdgpu_recognise_assembly(struct slice text)
{
    static const char *const marks[] = {".amdgpu_", ".amdgcn_target", ".amdhsa_", ".amd_amdgpu_",
                                        ".hsa_code_object_"};

    if (slice_find(slice_range(text, 0, (size_t)smaller(text.length, 4096)), 0, 0) <
        smaller(text.length, 4096))
        return false;
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (lbi_text_search(text, 0, marks[i]) < text.length)
            return true;
    return false;
}

static struct slice current_line(const struct reader *reader)
{
    return slice_range(reader->text, reader->at, reader->line_end);
}

/* The end of the line is kept, so that many comments on one line do not each search for it. */
static void move_to(struct reader *reader, size_t at)
{
    reader->at = (size_t)smaller(at, reader->text.length);
    if (reader->at >= reader->line_end) {
        reader->line_end = slice_find(reader->text, reader->at, '\n');
        reader->line_is_new = true;
    }
}

static void next_line(struct reader *reader)
{
    move_to(reader, reader->line_end + 1);
    reader->line++;
}

/* Splits off the line's first word; *rest is what follows it. */
static struct slice first_word(struct slice line, struct slice *rest)
{
    size_t end = 0;

    line = lbi_text_trim(line);
    while (end < line.length && !is_space(line.data[end]) &&
           !slice_starts(slice_from(line, end), "/*") &&
           !assembly_starts_comment(slice_from(line, end)))
        end++;
    *rest = slice_from(line, end);
    return slice_range(line, 0, end);
}

/* The offset of a block comment that the line opens, outside strings and line comments. */
static size_t find_block_comment(struct slice line)
{
    if (slice_find(line, 0, '*') == line.length)
        return line.length;
    for (size_t at = 0; at < line.length && !assembly_starts_comment(slice_from(line, at)); at++) {
        if (line.data[at] == '"')
            at = slice_find(line, at + 1, '"');
        else if (slice_starts(slice_from(line, at), "/*"))
            return at;
    }
    return line.length;
}

/* Moves past the rest of the line, or else past a block comment that starts on it. */
static void skip_statement(struct reader *reader)
{
    const struct slice line = current_line(reader);
    const size_t comment =
        slice_starts(lbi_text_trim(line), "#") ? line.length : find_block_comment(line);

    if (comment == line.length) {
        next_line(reader);
        return;
    }
    const size_t end = (size_t)smaller(
        lbi_text_search(reader->text, reader->at + comment + 2, "*/") + 2, reader->text.length);
    reader->line += lbi_text_count_lines(slice_range(reader->text, reader->at, end));
    move_to(reader, end);
}

static bool rewrite_block(struct reader *reader, bool is_v2)
{
    struct metadata *metadata = &reader->metadata;
    const char *closing = is_v2 ? ".end_amd_amdgpu_hsa_metadata" : ".end_amdgpu_metadata";
    const struct lb_location opening = at_line(metadata->run->file, reader->line, 1);
    struct slice rest;

    next_line(reader);
    metadata->origin = at_line(opening, reader->line, 1);
    const size_t start = reader->at;
    metadata->in_macro = reader->macro_depth > 0;
    metadata->module.is_v2 = is_v2;
    for (; !slice_is(first_word(current_line(reader), &rest), closing); next_line(reader))
        if (reader->at == reader->text.length)
            return diag_fail(metadata->run->ctx, DIAG_SYNTAX, opening,
                             "this metadata block has no %s; was the input cut short?", closing);

    reader->has_block = true;
    reader->edited.length = 0;
    if (!lbi_metadata_rewrite_yaml(metadata, slice_range(reader->text, start, reader->at),
                                   &reader->edited))
        return false;
    return reader->edited.length == 0 ||
           lbi_buf_append_slice(lbi_splice_replace(reader->splice, start, reader->at),
                                buf_slice(&reader->edited));
}

static struct slice unquoted(struct slice word)
{
    return word.length >= 2 && word.data[0] == '"' ? slice_range(word, 1, slice_find(word, 1, '"'))
                                                   : word;
}

/* "9,0,1" is gfx900 with XNACK: version 2 counted that as the next stepping. */
static void read_v2_isa(struct reader *reader, struct slice operands)
{
    uint64_t parts[3];
    struct slice item;
    char name[72];

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (!lbi_text_next_item(&operands, ',', &item) || !lbi_text_integer(item, &parts[i]))
            return;
    if (parts[0] == 9 && parts[1] == 0 && parts[2] < 8)
        parts[2] &= ~(uint64_t)1;
    (void)snprintf(name, sizeof name, "gfx%" PRIu64 "%" PRIx64 "%" PRIx64, parts[0], parts[1],
                   parts[2]);
    lbi_metadata_set_arch(&reader->metadata, slice_of(name));
}

/* llvm-mc ends a line at a bare CR too, so a block could follow one unseen. */
static bool hides_directive(struct reader *reader)
{
    const struct slice line = current_line(reader);
    const bool is_new = reader->line_is_new;

    reader->line_is_new = false;
    return is_new && lbi_text_search(line, slice_find(line, 0, '\r'), ".amd") < line.length;
}

static bool read_statement(struct reader *reader)
{
    const struct lb_location at = at_line(reader->metadata.run->file, reader->line, 1);
    struct slice operands;
    struct slice ignored;
    const struct slice word = first_word(current_line(reader), &operands);

    if (hides_directive(reader))
        return diag_fail(reader->metadata.run->ctx, DIAG_SYNTAX, at,
                         "a line ends with a bare CR; convert the line ends to LF or CRLF");
    if (slice_is(word, ".amdgpu_metadata") || slice_is(word, ".amd_amdgpu_hsa_metadata"))
        return rewrite_block(reader, !slice_is(word, ".amdgpu_metadata"));
    if (slice_is(word, ".amdgpu_pal_metadata") || slice_is(word, ".amd_amdgpu_pal_metadata"))
        return lbi_metadata_refuse_foreign(&reader->metadata, at, true);
    if (slice_is(word, ".amdgcn_target") || slice_is(word, ".amd_amdgpu_isa")) {
        const struct slice target = unquoted(first_word(operands, &ignored));
        if (lbi_text_search(target, 0, "mesa3d") < target.length ||
            lbi_text_search(target, 0, "amdpal") < target.length)
            return lbi_metadata_refuse_foreign(
                &reader->metadata, at, lbi_text_search(target, 0, "amdpal") < target.length);
        if (reader->metadata.module.arch[0] == '\0' || slice_is(word, ".amdgcn_target"))
            lbi_metadata_set_arch(&reader->metadata, target);
    } else if (slice_is(word, ".hsa_code_object_isa")) {
        read_v2_isa(reader, operands);
    } else if (slice_is(word, ".amdhsa_kernel") || slice_is(word, ".amdgpu_hsa_kernel")) {
        const struct slice name = unquoted(first_word(operands, &ignored));
        lbi_buf_append(&reader->descriptors, &name, sizeof name);
    } else if (slice_is(word, ".macro") || slice_is(word, ".irp")) {
        reader->macro_depth++;
        reader->has_macros = true;
    } else if (slice_is(word, ".endm") || slice_is(word, ".endr") || slice_is(word, ".endmacro")) {
        reader->macro_depth -= reader->macro_depth > 0;
    } else if (slice_is(word, ".include") || slice_is(word, "#include")) {
        reader->has_macros = true;
    }
    skip_statement(reader);
    return true;
}

bool lbi_amdgpu_rewrite_assembly(struct run *run, struct slice text, struct splice *splice)
{
    struct reader reader = {.metadata = lbi_metadata_new(run, FORMAT_AMDGPU_ASM),
                            .text = text,
                            .line = 1,
                            .descriptors = buf_new(run->ctx),
                            .edited = buf_new(run->ctx),
                            .splice = splice};

    move_to(&reader, text.length - lbi_text_without_mark(text).length);
    while (reader.at < text.length && ctx_can_go_on(run->ctx))
        read_statement(&reader);
    /* Macros and includes can make up names, so with them only a total lack of metadata is certain.
     */
    for (size_t i = 0; i < BUF_COUNT(reader.descriptors, struct slice) &&
                       !(reader.has_macros && reader.has_block);
         i++)
        if (lbi_metadata_report_if_missing(&reader.metadata,
                                           BUF_ITEMS(reader.descriptors, struct slice)[i]))
            break;
    lbi_buf_free(&reader.descriptors);
    lbi_buf_free(&reader.edited);
    lbi_metadata_free(&reader.metadata);
    return ctx_can_go_on(run->ctx);
}
