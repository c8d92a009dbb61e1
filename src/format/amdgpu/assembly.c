/* Finds the metadata blocks and kernel descriptors in AMDGPU assembly. */
#include <stdio.h>

#include "base/text.h"
#include "format/amdgpu/assembly.h"
#include "format/amdgpu/assembly_cursor.h"
#include "format/amdgpu/metadata.h"

struct reader {
    struct metadata metadata;
    struct asm_cursor cursor;
    size_t macro_depth, condition_depth;
    bool has_block;
    bool descriptors_are_uncertain; /* macros, includes and conditions decide which there are */
    struct buf descriptors;         /* struct slice: the name in each .amdhsa_kernel */
    struct buf edited;              /* the current block */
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

static bool rewrite_block(struct reader *reader, bool is_v2)
{
    struct metadata *metadata = &reader->metadata;
    const char *closing = is_v2 ? ".end_amd_amdgpu_hsa_metadata" : ".end_amdgpu_metadata";
    const struct lb_location opening = asm_place(&reader->cursor);
    struct slice rest;

    lbi_asm_next_line(&reader->cursor);
    metadata->origin = asm_place(&reader->cursor);
    const size_t start = reader->cursor.at;
    metadata->in_macro = reader->macro_depth > 0;
    metadata->module.dialect = is_v2 ? DIALECT_AMDGPU_V2 : DIALECT_AMDGPU;
    for (; !slice_is(lbi_asm_first_word(asm_rest_of_line(&reader->cursor), &rest), closing);
         lbi_asm_next_line(&reader->cursor))
        if (asm_at_end(&reader->cursor))
            return diag_fail(metadata->run->ctx, DIAG_SYNTAX, opening,
                             "this metadata block has no %s; was the input cut short?", closing);

    reader->has_block = true;
    reader->edited.length = 0;
    if (!lbi_metadata_rewrite_yaml(
            metadata, slice_range(reader->cursor.text, start, reader->cursor.at), &reader->edited))
        return false;
    return reader->edited.length == 0 ||
           lbi_buf_append_slice(lbi_splice_replace(reader->splice, start, reader->cursor.at),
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

static bool read_target(struct reader *reader, struct slice directive, struct slice target)
{
    const bool is_pal = lbi_text_search(target, 0, "amdpal") < target.length;

    if (is_pal || lbi_text_search(target, 0, "mesa3d") < target.length)
        return lbi_metadata_refuse_foreign(&reader->metadata, asm_place(&reader->cursor), is_pal);
    if (reader->metadata.module.arch[0] == '\0' || slice_is(directive, ".amdgcn_target"))
        lbi_metadata_set_arch(&reader->metadata, target);
    return true;
}

static void track_nesting(struct reader *reader, struct slice word)
{
    if (slice_is(word, ".macro") || slice_is(word, ".irp") || slice_is(word, ".irpc") ||
        slice_is(word, ".rept") || slice_is(word, ".rep"))
        reader->macro_depth++;
    else if (slice_is(word, ".endm") || slice_is(word, ".endr") || slice_is(word, ".endmacro"))
        reader->macro_depth -= reader->macro_depth > 0;
    else if (slice_starts(word, ".if") || slice_starts(word, "#if"))
        reader->condition_depth++;
    else if (slice_is(word, ".endif") || slice_is(word, "#endif"))
        reader->condition_depth -= reader->condition_depth > 0;
    else if (slice_is(word, ".include") || slice_is(word, "#include"))
        reader->descriptors_are_uncertain = true;
    reader->descriptors_are_uncertain |= reader->macro_depth > 0;
}

static bool read_directive(struct reader *reader, struct slice word, struct slice operands)
{
    struct slice ignored;

    if (slice_is(word, ".amdgpu_metadata") || slice_is(word, ".amd_amdgpu_hsa_metadata"))
        return rewrite_block(reader, !slice_is(word, ".amdgpu_metadata"));
    if (slice_is(word, ".end_amdgpu_metadata") || slice_is(word, ".end_amd_amdgpu_hsa_metadata"))
        return diag_fail(reader->metadata.run->ctx, DIAG_SYNTAX, asm_place(&reader->cursor),
                         "cannot find where this metadata block starts; put its opening directive "
                         "on a line of its own");
    if (slice_is(word, ".amdgpu_pal_metadata") || slice_is(word, ".amd_amdgpu_pal_metadata"))
        return lbi_metadata_refuse_foreign(&reader->metadata, asm_place(&reader->cursor), true);
    if (slice_is(word, ".amdgcn_target") || slice_is(word, ".amd_amdgpu_isa"))
        return read_target(reader, word, unquoted(lbi_asm_first_word(operands, &ignored)));
    if (slice_is(word, ".hsa_code_object_isa")) {
        read_v2_isa(reader, operands);
    } else if (slice_is(word, ".amdhsa_kernel") || slice_is(word, ".amdgpu_hsa_kernel")) {
        const struct slice name = unquoted(lbi_asm_first_word(operands, &ignored));
        lbi_buf_append(&reader->descriptors, &name, sizeof name);
        reader->descriptors_are_uncertain |= reader->condition_depth > 0;
    } else {
        track_nesting(reader, word);
    }
    return true;
}

static bool read_statement(struct reader *reader)
{
    struct slice operands;
    const struct slice word = lbi_asm_first_word(asm_rest_of_line(&reader->cursor), &operands);

    return lbi_asm_skip_labels(&reader->cursor, word) ||
           (read_directive(reader, word, operands) && lbi_asm_skip_statement(&reader->cursor));
}

/* Where the descriptors are uncertain, only a total lack of metadata is an error. */
static void check_descriptors(struct reader *reader)
{
    if (reader->descriptors_are_uncertain && reader->has_block)
        return;
    for (size_t i = 0; i < BUF_COUNT(reader->descriptors, struct slice); i++)
        if (lbi_metadata_report_if_missing(&reader->metadata,
                                           BUF_ITEMS(reader->descriptors, struct slice)[i]))
            return;
}

bool lbi_amdgpu_rewrite_assembly(struct run *run, struct module module, struct slice text,
                                 struct splice *splice)
{
    struct reader reader = {.metadata = lbi_metadata_new(run, module),
                            .descriptors = buf_new(run->ctx),
                            .edited = buf_new(run->ctx),
                            .splice = splice};

    reader.metadata.is_assembly = true;
    bool ok = lbi_asm_open(&reader.cursor, run->ctx, run->file, text);
    while (ok && !asm_at_end(&reader.cursor))
        ok = read_statement(&reader) && ctx_can_go_on(run->ctx);
    if (ok)
        check_descriptors(&reader);
    lbi_buf_free(&reader.descriptors);
    lbi_buf_free(&reader.edited);
    lbi_metadata_free(&reader.metadata);
    return ctx_can_go_on(run->ctx);
}
