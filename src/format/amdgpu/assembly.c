/* Finds the metadata blocks and kernel descriptors in AMDGPU assembly.
 *
 *   .amdgcn_target "amdgcn-amd-amdhsa--gfx1100"
 *   .amdhsa_kernel k                        the descriptor, which the GPU reads
 *     .amdhsa_workgroup_processor_mode 0
 *   .end_amdhsa_kernel
 *   .amdgpu_metadata                        YAML, which the runtime reads; the bounds are here
 *   ...
 *   .end_amdgpu_metadata
 *
 * The whole text is walked before any block is read, since a descriptor may follow its metadata. */
#include "format/amdgpu/assembly.h"
#include "base/text.h"
#include "format/amdgpu/assembly_cursor.h"
#include "format/amdgpu/metadata.h"

struct block {
    size_t start, end; /* of the lines between its two directives */
    struct lb_location origin;
    struct module module; /* as the directives before it left it */
    bool in_macro;
};

struct assembly {
    struct metadata metadata;
    struct asm_cursor cursor;
    size_t macro_depth, condition_depth;
    struct buf blocks;                 /* struct block */
    struct buf descriptors;            /* struct slice: the name in each .amdhsa_kernel */
    bool descriptors_are_uncertain;    /* macros and conditions decide which there are */
    struct table functions;            /* the names that .type declares as such */
    struct slice function;             /* the last of them whose label was passed */
    struct table callers, lds_readers; /* those with such an instruction */
    bool has_include, has_v2_kernels;
    struct lb_location first_include;
};

static const char include_advice[] =
    "includes are not followed; assemble this file, and patch the object";

/* The assembler's own directives, unlike those of AMDGPU, may be in either case. */
static bool starts_in_any_case(struct slice word, const char *lower)
{
    for (size_t i = 0; lower[i] != '\0'; i++) {
        const uint8_t c = slice_at(word, i);
        const uint8_t lowered = is_letter(c) ? (uint8_t)(c | ('a' - 'A')) : c;
        if (lowered != (uint8_t)lower[i])
            return false;
    }
    return true;
}

static bool is_in_any_case(struct slice word, const char *lower)
{
    return word.length == strlen(lower) && starts_in_any_case(word, lower);
}

/* Other text may mention a directive. A statement starts a line, or follows a label or a comment.
 */
static bool starts_statement(struct slice text, size_t at)
{
    while (at > 0 && is_blank(text.data[at - 1]))
        at--;
    return at == 0 || is_space(text.data[at - 1]) || text.data[at - 1] == ':' ||
           slice_ends(slice_head(text, at), "*/");
}

static bool has_amdgpu_directive(struct slice text)
{
    static const char *const marks[] = {".amdgpu_", ".amdgcn_target", ".amdhsa_", ".amd_amdgpu_",
                                        ".hsa_code_object_"};

    text = lbi_text_without_mark(text);
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        for (size_t at = lbi_text_search(text, 0, marks[i]); at < text.length;
             at = lbi_text_search(text, at + 1, marks[i]))
            if (starts_statement(text, at))
                return true;
    return false;
}

static bool has_include_line(struct slice text)
{
    for (size_t start = 0; start < text.length;) {
        const size_t end = slice_find(text, start, '\n');
        struct slice rest;
        const struct slice word = lbi_asm_first_word(slice_range(text, start, end), &rest);
        if (is_in_any_case(word, ".include") && slice_starts(lbi_text_trim_start(rest), "\""))
            return true;
        start = end + 1;
    }
    return false;
}

bool lbi_amdgpu_recognise_assembly(struct slice text)
{
    const struct slice head = slice_head(text, 4096);

    if (slice_find(head, 0, 0) < head.length)
        return false;
    return has_amdgpu_directive(text) || has_include_line(lbi_text_without_mark(text));
}

static struct slice after_comments(struct slice text)
{
    for (;;) {
        text = lbi_text_trim_start(text);
        if (slice_starts(text, "/*"))
            text = slice_from(text, lbi_text_search(text, 2, "*/") + 2);
        else if (asm_starts_comment(text) || slice_starts(text, "#"))
            text = slice_from(text, slice_find(text, 0, '\n'));
        else
            return text;
    }
}

/* A manual or a script may quote assembly, but does not start with a directive or a label. */
bool lbi_amdgpu_confirm_assembly(struct slice head)
{
    const struct slice text = after_comments(lbi_text_without_mark(head));
    struct slice rest;
    const struct slice first =
        lbi_asm_first_word(slice_head(text, slice_find(text, 0, '\n')), &rest);
    const bool is_directive = slice_starts(first, ".") && is_letter(slice_at(first, 1));

    return (is_directive || slice_ends(first, ":")) && has_amdgpu_directive(head);
}

static bool line_starts_with(const struct asm_cursor *cursor, const char *directive)
{
    struct slice rest;
    return slice_is(lbi_asm_first_word(asm_rest_of_line(cursor), &rest), directive);
}

/* Leaves the cursor at the `closing` directive. */
static bool find_block(struct assembly *assembly, enum dialect dialect, const char *closing)
{
    struct asm_cursor *cursor = &assembly->cursor;
    const struct lb_location opening = asm_place(cursor);

    lbi_asm_next_line(cursor);
    struct block block = {.start = cursor->at,
                          .origin = asm_place(cursor),
                          .module = assembly->metadata.module,
                          .in_macro = assembly->macro_depth > 0};
    block.module.dialect = dialect;
    while (!line_starts_with(cursor, closing)) {
        if (asm_at_end(cursor))
            return diag_fail(cursor->ctx, DIAG_SYNTAX, opening,
                             "this metadata block has no %s; was the input cut short?", closing);
        lbi_asm_next_line(cursor);
    }
    block.end = cursor->at;
    return lbi_buf_append(&assembly->blocks, &block, sizeof block);
}

/* Without its quotes, if it has any. */
static struct slice first_operand(struct slice operands)
{
    struct slice rest;
    const struct slice word = lbi_asm_first_word(operands, &rest);

    if (word.length >= 2 && word.data[0] == '"')
        return slice_range(word, 1, slice_find(word, 1, '"'));
    return word;
}

static void read_v2_isa(struct assembly *assembly, struct slice operands)
{
    uint64_t parts[3];
    struct slice item;

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!lbi_text_next_item(&operands, ',', &item))
            return;
        if (!lbi_text_integer(item, &parts[i]))
            return;
    }
    lbi_metadata_set_v2_isa(&assembly->metadata, parts[0], parts[1], parts[2]);
}

static bool read_target(struct assembly *assembly, struct slice directive, struct slice target)
{
    const bool is_pal = lbi_text_contains(target, "amdpal");

    if (is_pal || lbi_text_contains(target, "mesa3d"))
        return lbi_metadata_refuse_foreign(&assembly->metadata, asm_place(&assembly->cursor),
                                           is_pal);
    if (assembly->metadata.module.arch[0] == '\0' || slice_is(directive, ".amdgcn_target"))
        lbi_metadata_set_arch(&assembly->metadata, target);
    return true;
}

static void read_descriptor_block(struct assembly *assembly, struct slice name)
{
    lbi_buf_append(&assembly->descriptors, &name, sizeof name);
    lbi_metadata_add_descriptor(&assembly->metadata, name);
    if (assembly->condition_depth > 0)
        assembly->descriptors_are_uncertain = true;
}

/* It belongs to the descriptor that was opened last. Where llc writes an expression, its value is
 * in the metadata. */
static void read_descriptor_field(struct assembly *assembly, struct slice field,
                                  struct slice operand)
{
    const size_t count = BUF_COUNT(assembly->metadata.descriptors, struct descriptor);
    uint64_t value = 0;

    if (count == 0 || !lbi_text_integer(operand, &value))
        return;
    struct descriptor *descriptor =
        &BUF_ITEMS(assembly->metadata.descriptors, struct descriptor)[count - 1];
    if (slice_is(field, ".amdhsa_workgroup_processor_mode"))
        descriptor->mode = value != 0 ? MODE_WGP : MODE_CU;
    else if (slice_is(field, ".amdhsa_uses_dynamic_stack"))
        descriptor->has_dynamic_stack = value != 0;
    else if (slice_is(field, ".amdhsa_next_free_vgpr"))
        descriptor->next_free_vgpr = (uint32_t)smaller(value, UINT32_MAX);
    else if (slice_is(field, ".amdhsa_next_free_sgpr"))
        descriptor->next_free_sgpr = (uint32_t)smaller(value, UINT32_MAX);
    else if (slice_is(field, ".amdhsa_reserve_vcc"))
        descriptor->omits_vcc = value == 0;
    else if (slice_is(field, ".amdhsa_reserve_flat_scratch"))
        descriptor->omits_flat_scratch = value == 0;
    else if (slice_is(field, ".amdhsa_reserve_xnack_mask"))
        descriptor->omits_xnack_mask = value == 0;
}

/* ".type k,@function". The label of a quoted name is not recognised, so neither is the name. */
static void read_type(struct assembly *assembly, struct slice operands)
{
    struct slice rest;
    const struct slice name =
        lbi_asm_first_word(slice_head(operands, slice_find(operands, 0, ',')), &rest);

    if (lbi_text_contains(operands, "function"))
        lbi_table_put(&assembly->functions, name, 0);
}

static void read_label(struct assembly *assembly, struct slice labels)
{
    const struct slice name = slice_head(labels, slice_find(labels, 0, ':'));

    if (lbi_table_get(&assembly->functions, name) != NO_INDEX)
        assembly->function = name;
}

static bool is_call(struct slice word)
{
    return slice_is(word, "s_swappc_b64") || slice_is(word, "s_swap_pc_i64") ||
           slice_starts(word, "s_call_");
}

static void read_call(struct assembly *assembly)
{
    if (assembly->function.length == 0 || assembly->macro_depth > 0)
        assembly->metadata.any_may_call = true;
    else
        lbi_table_put(&assembly->callers, assembly->function, 0);
}

/* A kernel whose label was not seen may be any of the callers. */
static void describe_code(const struct assembly *assembly)
{
    for (size_t i = 0; i < BUF_COUNT(assembly->descriptors, struct slice); i++) {
        const struct slice name = BUF_ITEMS(assembly->descriptors, struct slice)[i];
        struct descriptor *descriptor = lbi_metadata_find_descriptor(&assembly->metadata, name);
        descriptor->reads_lds = lbi_table_get(&assembly->lds_readers, name) != NO_INDEX;
        descriptor->may_call =
            lbi_table_get(&assembly->callers, name) != NO_INDEX ||
            (assembly->callers.count > 0 && lbi_table_get(&assembly->functions, name) == NO_INDEX);
    }
}

static bool opens_macro(struct slice word)
{
    return is_in_any_case(word, ".macro") || is_in_any_case(word, ".irp") ||
           is_in_any_case(word, ".irpc") || is_in_any_case(word, ".rept") ||
           is_in_any_case(word, ".rep");
}

static bool closes_macro(struct slice word)
{
    return is_in_any_case(word, ".endm") || is_in_any_case(word, ".endr") ||
           is_in_any_case(word, ".endmacro");
}

/* The C preprocessor's directives count too, for files that pass through it first. */
static void track_nesting(struct assembly *assembly, struct slice word)
{
    if (opens_macro(word)) {
        assembly->macro_depth++;
        assembly->descriptors_are_uncertain = true;
    } else if (closes_macro(word)) {
        if (assembly->macro_depth > 0)
            assembly->macro_depth--;
    } else if (starts_in_any_case(word, ".if") || slice_starts(word, "#if")) {
        assembly->condition_depth++;
    } else if (is_in_any_case(word, ".endif") || slice_is(word, "#endif")) {
        if (assembly->condition_depth > 0)
            assembly->condition_depth--;
    } else if (is_in_any_case(word, ".include") || slice_is(word, "#include")) {
        if (!assembly->has_include)
            assembly->first_include = asm_place(&assembly->cursor);
        assembly->has_include = true;
    }
}

static bool read_directive(struct assembly *assembly, struct slice word, struct slice operands)
{
    const struct lb_location here = asm_place(&assembly->cursor);

    if (slice_is(word, ".amdgpu_metadata"))
        return find_block(assembly, DIALECT_AMDGPU, ".end_amdgpu_metadata");
    if (slice_is(word, ".amd_amdgpu_hsa_metadata"))
        return find_block(assembly, DIALECT_AMDGPU_V2, ".end_amd_amdgpu_hsa_metadata");
    if (slice_is(word, ".end_amdgpu_metadata") || slice_is(word, ".end_amd_amdgpu_hsa_metadata"))
        return diag_fail(assembly->cursor.ctx, DIAG_SYNTAX, here,
                         "cannot find where this metadata block starts; put its opening directive "
                         "on a line of its own");
    if (slice_is(word, ".amdgpu_pal_metadata") || slice_is(word, ".amd_amdgpu_pal_metadata"))
        return lbi_metadata_refuse_foreign(&assembly->metadata, here, true);
    if (slice_is(word, ".amdgcn_target") || slice_is(word, ".amd_amdgpu_isa"))
        return read_target(assembly, word, first_operand(operands));

    if (slice_is(word, ".amdgpu_hsa_kernel"))
        assembly->has_v2_kernels = true;
    if (slice_is(word, ".hsa_code_object_isa"))
        read_v2_isa(assembly, operands);
    else if (slice_is(word, ".amdhsa_kernel") || slice_is(word, ".amdgpu_hsa_kernel"))
        read_descriptor_block(assembly, first_operand(operands));
    else if (slice_starts(word, ".amdhsa_"))
        read_descriptor_field(assembly, word, first_operand(operands));
    else if (is_in_any_case(word, ".type"))
        read_type(assembly, operands);
    else if (is_call(word))
        read_call(assembly);
    else if (slice_starts(word, "ds_read") || slice_starts(word, "ds_load"))
        lbi_table_put(&assembly->lds_readers, assembly->function, 0);
    else
        track_nesting(assembly, word);
    return ctx_can_go_on(assembly->cursor.ctx);
}

static bool read_statement(struct assembly *assembly)
{
    struct asm_cursor *cursor = &assembly->cursor;
    struct slice operands;
    const struct slice word = lbi_asm_first_word(asm_rest_of_line(cursor), &operands);
    const size_t labels = lbi_asm_labels_length(word);

    if (labels > 0) {
        read_label(assembly, slice_range(word, 0, labels));
        lbi_asm_skip_past(cursor, slice_range(word, 0, labels));
        return true;
    }
    if (!read_directive(assembly, word, operands))
        return false;
    return lbi_asm_skip_statement(cursor);
}

static bool rewrite_block(struct assembly *assembly, const struct block *block,
                          struct splice *splice)
{
    struct metadata *metadata = &assembly->metadata;
    const struct slice text = slice_range(assembly->cursor.text, block->start, block->end);
    struct buf edited = buf_new(metadata->run->ctx);

    metadata->origin = block->origin;
    metadata->module = block->module;
    metadata->in_macro = block->in_macro;
    bool ok = lbi_metadata_rewrite_yaml(metadata, text, &edited);
    if (ok && edited.length > 0)
        ok = lbi_buf_append_slice(lbi_splice_replace(splice, block->start, block->end),
                                  buf_slice(&edited));
    lbi_buf_free(&edited);
    return ok;
}

/* Without a block, the file can take no edit at all. With one, the other kernels get theirs. */
static void report_metadata_elsewhere(const struct assembly *assembly, const char *kernel)
{
    struct run *run = assembly->metadata.run;
    const enum diag_level level = assembly->blocks.length == 0 ? AS_ERROR : AS_WARNING;

    lbi_diag_begin(run->ctx, level, DIAG_NO_NOTE, run->file,
                   "kernel '%s' has no metadata in this file", kernel);
    lbi_diag_note(run->ctx, assembly->first_include, "%s", include_advice);
    lbi_diag_end(run->ctx);
}

/* Reports the first selected kernel that has a descriptor and lacks metadata which it needs. */
static void check_descriptors(struct assembly *assembly)
{
    struct metadata *metadata = &assembly->metadata;
    struct run *run = metadata->run;

    /* Where the descriptors are uncertain, only a total lack of metadata shows anything. */
    if (assembly->descriptors_are_uncertain && assembly->blocks.length > 0)
        return;
    for (size_t i = 0; i < BUF_COUNT(assembly->descriptors, struct slice); i++) {
        const struct slice symbol = BUF_ITEMS(assembly->descriptors, struct slice)[i];
        if (lbi_table_get(&metadata->described, symbol) != NO_INDEX)
            continue;
        if (assembly->has_v2_kernels && !assembly->has_include) {
            if (!lbi_metadata_show_v2_kernel(metadata, symbol, run->file))
                return;
            continue;
        }
        if (!lbi_names_set(&run->names, symbol))
            return;
        if (!lbi_selection_takes(run->selection, &run->names))
            continue;
        if (assembly->has_include)
            report_metadata_elsewhere(assembly, lbi_names_label(&run->names));
        else
            lbi_metadata_report_if_missing(metadata, symbol);
        return;
    }
}

static bool rewrite_assembly(struct assembly *assembly, struct slice text, struct splice *splice)
{
    struct run *run = assembly->metadata.run;

    if (!lbi_asm_open(&assembly->cursor, run->ctx, run->file, text))
        return false;
    while (!asm_at_end(&assembly->cursor))
        if (!read_statement(assembly))
            return false;
    if (!has_amdgpu_directive(text)) {
        lbi_diag_begin(run->ctx, AS_FATAL, DIAG_WRONG_FORMAT, run->file,
                       "this assembly has no AMDGPU directive of its own");
        if (assembly->has_include)
            lbi_diag_note(run->ctx, assembly->first_include, "%s", include_advice);
        return diag_end_false(run->ctx);
    }
    describe_code(assembly);
    for (size_t i = 0; i < BUF_COUNT(assembly->blocks, struct block); i++)
        if (!rewrite_block(assembly, &BUF_ITEMS(assembly->blocks, struct block)[i], splice))
            return false;
    if (assembly->has_include)
        lbi_run_skip_part(run, assembly->first_include, include_advice);
    check_descriptors(assembly);
    return ctx_can_go_on(run->ctx);
}

bool lbi_amdgpu_rewrite_assembly(struct run *run, struct module module, struct slice text,
                                 struct splice *splice)
{
    struct assembly assembly = {.metadata = lbi_metadata_new(run, module),
                                .blocks = buf_new(run->ctx),
                                .descriptors = buf_new(run->ctx),
                                .functions = {.ctx = run->ctx},
                                .callers = {.ctx = run->ctx},
                                .lds_readers = {.ctx = run->ctx}};

    assembly.metadata.is_assembly = true;
    const bool ok = rewrite_assembly(&assembly, text, splice);
    lbi_buf_free(&assembly.descriptors);
    lbi_buf_free(&assembly.blocks);
    lbi_table_free(&assembly.functions);
    lbi_table_free(&assembly.callers);
    lbi_table_free(&assembly.lds_readers);
    lbi_metadata_free(&assembly.metadata);
    return ok;
}
