/* An edit takes a key's old statements off the kernel, and puts one new statement on it.
 *
 * Attribute groups and metadata nodes may have other users, so none is changed. A new attribute or
 * attachment is written in full on the kernel's own line:
 *
 *   define amdgpu_kernel void @k() #0 "amdgpu-waves-per-eu"="2" !reqd_work_group_size !{...} {
 *
 * A group overrides an attribute on that line, so where the group holds the key, the kernel gets a
 * copy of the group without it. The nodes of !nvvm.annotations name their kernel, and so can be
 * edited where they are. */
#include "format/ir/write.h"

#include "format/ir/declare.h"
#include "format/ir/function_type.h"

/* The attributes "nvvm.maxntid" and so on came with LLVM 21; older ones drop them in silence. Every
 * version reads the annotations. */
enum { FIRST_NVVM_ATTRIBUTES = 21 };

struct kernel_edit {
    struct ir_writer *writer;
    const struct ir_function *function;
    const struct lb_kernel *kernel;
    bool replaces[KEY_COUNT]; /* its old statements go */
    /* Where new ones go: after the last attribute, and before the body. */
    size_t attributes_end, attachments_end;
};

/* IR states no version, but clang names itself, and LLVM 21 brought the attribute "captures". */
static bool is_from_new_llvm(struct slice text)
{
    const struct slice rest = lbi_text_after(text, "clang version ");
    uint64_t major = 0;

    if (lbi_text_digits(slice_range(rest, 0, slice_find(rest, 0, '.')), 10, &major))
        return major >= FIRST_NVVM_ATTRIBUTES;
    return lbi_text_contains(text, " captures(") || lbi_text_contains(text, " \"nvvm.");
}

struct ir_writer lbi_ir_writer_new(const struct ir_module *ir, struct slice text,
                                   struct splice *splice)
{
    const size_t second_line = (size_t)smaller(slice_find(text, 0, '\n') + 1, text.length);

    return (struct ir_writer){.ir = ir,
                              .text = text,
                              .splice = splice,
                              .line_end = lbi_text_line_end(text, second_line),
                              .reads_nvvm_attributes = is_from_new_llvm(text),
                              .next_node = ir->next_node_number,
                              .next_group = ir->next_group_number,
                              .appendix = buf_new(ir->ctx)};
}

void lbi_ir_writer_finish(struct ir_writer *writer)
{
    size_t end = writer->text.length;

    /* A JIT compiler's module may be a C string, and what followed its NUL would be lost. */
    while (end > 0 && writer->text.data[end - 1] == '\0')
        end--;
    if (writer->appendix.length > 0) {
        struct buf *out = lbi_splice_replace(writer->splice, end, end);
        if (!slice_ends(slice_head(writer->text, end), "\n"))
            lbi_buf_append_text(out, writer->line_end);
        lbi_buf_append_slice(out, buf_slice(&writer->appendix));
    }
    lbi_buf_free(&writer->appendix);
}

/* What is removed takes the blank before it along. */
static size_t with_blank_before(const struct ir_writer *writer, size_t start)
{
    return is_blank(writer->text.data[start - 1]) ? start - 1 : start;
}

static void remove_text(const struct ir_writer *writer, size_t start, size_t end)
{
    lbi_splice_replace(writer->splice, with_blank_before(writer, start), end);
}

static void append_tuple(struct buf *out, struct slice type, struct bound size)
{
    lbi_buf_append_text(out, "!{");
    for (size_t i = 0; i < 3; i++)
        lbi_buf_printf(out, "%s%.*s %" PRIu32, i > 0 ? ", " : "", SLICE_ARGS(type), size.dim[i]);
    lbi_buf_append_text(out, "}");
}

static bool only_pads(const struct lb_kernel *kernel, enum lb_key key)
{
    const enum form form = kernel->declared[key].last.form;

    return kernel->decision.action[key] != ACTION_KEEP &&
           (form == FORM_SHORT || form == FORM_EMPTY) &&
           bound_equal(kernel->decision.after[key], kernel_before(kernel, key));
}

bool lbi_ir_replaces(const struct lb_kernel *kernel, enum lb_key key)
{
    return kernel->decision.action[key] != ACTION_KEEP && !only_pads(kernel, key);
}

static void pad_short_sizes(const struct kernel_edit *edit)
{
    struct ir_writer *writer = edit->writer;
    const struct ir_short_size *sizes = BUF_ITEMS(writer->ir->short_sizes, struct ir_short_size);
    size_t first = edit->function->last_short_size;

    if (first == NO_INDEX)
        return;
    /* A function's are neighbours, and the new nodes are numbered in their order. */
    while (sizes[first].previous != NO_INDEX)
        first = sizes[first].previous;
    for (size_t i = first; i <= edit->function->last_short_size; i++) {
        const struct ir_short_size *size = &sizes[i];
        if (size->function != sizes[first].function || !only_pads(edit->kernel, size->key))
            continue;
        if (!bound_is_set(size->value)) {
            remove_text(writer, size->name.start, size->node_end);
            continue;
        }
        const uint64_t node = writer->next_node++;
        lbi_buf_printf(lbi_splice_replace(writer->splice, size->node_start, size->node_end),
                       "!%" PRIu64, node);
        lbi_buf_printf(&writer->appendix, "!%" PRIu64 " = ", node);
        append_tuple(&writer->appendix, size->type, size->value);
        lbi_buf_append_text(&writer->appendix, writer->line_end);
    }
}

/* A form that llc does not read is for some other tool, and stays if it is still true. */
static bool must_go(const struct kernel_edit *edit, struct keyed_form stated)
{
    if (!stated.form || !edit->replaces[stated.key] ||
        (stated.form->traits & IR_BLOCKS_ARE_CLUSTERS))
        return false;
    const struct bound before = kernel_before(edit->kernel, stated.key);
    const struct bound after = edit->kernel->decision.after[stated.key];
    if (ir_form_is_native(stated.form, edit->kernel->module) || !bound_is_set(after))
        return true;
    if (lbi_key(stated.key)->role == ROLE_MAXIMUM)
        return bound_is_set(before) && lbi_bound_product(after) > lbi_bound_product(before);
    return !bound_equal(after, before);
}

/* Takes the value of the attribute or attachment `name`, if it has one. In damaged IR the next
 * token may be the brace that opens the body, which has to stay. */
static void skip_value(struct ir_lexer *lexer, struct ir_token name)
{
    struct ir_lexer ahead = *lexer;

    if (name.kind == IR_STRING) {
        if (lbi_ir_accept(&ahead, '=') && lbi_ir_next(&ahead).kind == IR_STRING)
            *lexer = ahead;
    } else if (name.kind == IR_META) {
        const enum ir_token_kind kind = lbi_ir_next(&ahead).kind;
        if (kind == IR_TUPLE)
            lbi_ir_skip_tuple(&ahead);
        if (kind == IR_TUPLE || (kind == IR_META && lbi_ir_form_of(name).form))
            *lexer = ahead;
    }
}

/* Gives the kernel a copy of the group, if the group holds an attribute that must go. */
static void edit_group(const struct kernel_edit *edit, struct ir_token reference)
{
    struct ir_writer *writer = edit->writer;
    struct buf kept = buf_new(writer->ir->ctx);
    bool loses_any = false;

    for (const struct ir_group *part = lbi_ir_group(writer->ir, reference.text); part;
         part = lbi_ir_earlier_group(writer->ir, part)) {
        struct ir_lexer lexer = part->attributes;
        size_t start = lexer.at;
        for (struct ir_token token = lbi_ir_next(&lexer);
             token.kind != IR_END && !ir_is_mark(token, '}'); token = lbi_ir_next(&lexer)) {
            if (token.kind == IR_STRING)
                skip_value(&lexer, token);
            if (must_go(edit, lbi_ir_form_of(token)))
                loses_any = true;
            else
                lbi_buf_append_slice(&kept, slice_range(writer->text, start, lexer.at));
            start = lexer.at;
        }
        lbi_buf_append_text(&kept, " ");
    }
    /* LLVM refuses a group with nothing in it. */
    if (loses_any && lbi_text_trim(buf_slice(&kept)).length == 0) {
        remove_text(writer, reference.start, reference.end);
    } else if (loses_any) {
        const uint64_t group = writer->next_group++;
        lbi_buf_printf(lbi_splice_replace(writer->splice, reference.start, reference.end),
                       "#%" PRIu64, group);
        lbi_buf_printf(&writer->appendix, "attributes #%" PRIu64 " = {", group);
        lbi_buf_append_slice(&writer->appendix, buf_slice(&kept));
        lbi_buf_printf(&writer->appendix, "}%s", writer->line_end);
    }
    lbi_buf_free(&kept);
}

/* LangRef, "Functions": these follow a function's attributes, and its attachments follow them. */
static bool follows_attributes(struct ir_token token)
{
    static const char *const words[] = {"section", "partition", "comdat",   "align",
                                        "gc",      "prefix",    "prologue", "personality"};

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (ir_is_word(token, words[i]))
            return true;
    return token.kind == IR_META || ir_is_mark(token, '{');
}

static struct ir_lexer lexer_at_parameters(const struct kernel_edit *edit)
{
    return (struct ir_lexer){.text = edit->writer->text, .at = edit->function->name_end};
}

/* Removes what must go from the kernel's own line, and finds the places for what is new. */
static void edit_signature(struct kernel_edit *edit)
{
    struct ir_lexer lexer = lexer_at_parameters(edit);
    size_t parentheses = 0;

    for (;;) {
        const size_t previous_end = lexer.at;
        const struct ir_token token = lbi_ir_next(&lexer);
        if (parentheses == 0 && edit->attributes_end == 0 && follows_attributes(token))
            edit->attributes_end = previous_end;
        if (token.kind == IR_END || (parentheses == 0 && ir_is_mark(token, '{'))) {
            edit->attachments_end = previous_end;
            return;
        }
        if (ir_is_mark(token, '(')) {
            parentheses++;
        } else if (parentheses > 0 && ir_is_mark(token, ')')) {
            parentheses--;
        } else if (parentheses == 0 && token.kind == IR_GROUP) {
            edit_group(edit, token);
        } else if (parentheses == 0) {
            skip_value(&lexer, token);
            if (must_go(edit, lbi_ir_form_of(token)))
                remove_text(edit->writer, token.start, lexer.at);
        }
    }
}

static void remove_annotations(const struct kernel_edit *edit)
{
    const struct ir_annotation *all =
        BUF_ITEMS(edit->writer->ir->annotations, struct ir_annotation);

    for (size_t i = edit->function->last_annotation; i != NO_INDEX; i = all[i].previous)
        if (must_go(edit, all[i].stated))
            lbi_splice_replace(edit->writer->splice, all[i].start, all[i].end);
}

/* As clang does, this leaves out a y and z of 1, and the upper end that a range does not have. */
static size_t count_to_write(enum lb_key key, struct bound value)
{
    if (lbi_key(key)->shape == SHAPE_RANGE)
        return value.dim[1] == LB_NO_MAXIMUM ? 1 : 2;
    return value.dim[1] == 1 && value.dim[2] == 1 ? 1 : 3;
}

/* The lower end of AMDGPU's flat size. Beside a required size, LLVM wants both ends to be that. */
static uint64_t least_threads(const struct lb_kernel *kernel, uint32_t most)
{
    const struct decision *decision = &kernel->decision;

    if (lbi_bound_product(decision->after[LB_REQUIRED_THREADS]) == most)
        return most;
    if (decision->action[LB_REQUIRED_THREADS] != ACTION_KEEP)
        return 1;
    return larger(smaller(kernel->least_threads.value.dim[0], most), 1);
}

static void write_attribute(const struct kernel_edit *edit, enum lb_key key,
                            const struct ir_form *form)
{
    const struct bound value = edit->kernel->decision.after[key];
    struct buf *out =
        lbi_splice_replace(edit->writer->splice, edit->attributes_end, edit->attributes_end);

    lbi_buf_printf(out, " \"%s\"=\"", form->name);
    if (form->traits & IR_LEAST_AND_MOST)
        lbi_buf_printf(out, "%" PRIu64 ",", least_threads(edit->kernel, value.dim[0]));
    for (size_t i = 0; i < count_to_write(key, value); i++)
        lbi_buf_printf(out, "%s%" PRIu32, i > 0 ? "," : "", value.dim[i]);
    lbi_buf_append_text(out, "\"");
}

static void write_attachment(const struct kernel_edit *edit, enum lb_key key,
                             const struct ir_form *form)
{
    struct buf *out =
        lbi_splice_replace(edit->writer->splice, edit->attachments_end, edit->attachments_end);

    lbi_buf_printf(out, " !%s ", form->name);
    append_tuple(out, slice_of("i32"), edit->kernel->decision.after[key]);
}

static void append_annotation(struct buf *out, enum lb_key key, const struct ir_form *form,
                              struct bound value)
{
    static const char *const axes[] = {"x", "y", "z"};

    for (size_t i = 0; i < count_to_write(key, value); i++)
        lbi_buf_printf(out, ", !\"%s%s\", i32 %" PRIu32, form->name,
                       lbi_key(key)->shape == SHAPE_SIZE ? axes[i] : "", value.dim[i]);
}

/* The form in which the key is written in this syntax, or NULL if it is not. */
static const struct ir_form *form_to_write(const struct kernel_edit *edit, enum lb_key key,
                                           enum ir_syntax syntax)
{
    const struct ir_form *forms = lbi_key(key)->ir;

    if (!edit->replaces[key] || !bound_is_set(edit->kernel->decision.after[key]))
        return NULL;
    for (size_t i = 0; i < MOST_IR_FORMS && forms[i].name; i++)
        if (forms[i].syntax == syntax && ir_form_is_native(&forms[i], edit->kernel->module))
            return &forms[i];
    return NULL;
}

/* LLVM joins the lists of several !nvvm.annotations. */
static void write_annotation_node(const struct kernel_edit *edit, struct slice annotations)
{
    struct ir_writer *writer = edit->writer;
    struct buf *out = &writer->appendix;
    const uint64_t node = writer->next_node++;

    lbi_buf_printf(out, "!nvvm.annotations = !{!%" PRIu64 "}%s!%" PRIu64 " = !{", node,
                   writer->line_end, node);
    if (writer->ir->has_opaque_pointers)
        lbi_buf_append_text(out, "ptr");
    else
        lbi_ir_append_function_pointer_type(out, lexer_at_parameters(edit));
    lbi_buf_append_text(out, " ");
    lbi_buf_append_slice(
        out, slice_range(writer->text, edit->function->name_start, edit->function->name_end));
    lbi_buf_append_slice(out, annotations);
    lbi_buf_printf(out, "}%s", writer->line_end);
}

static void write_annotations(const struct kernel_edit *edit)
{
    const size_t node_end = edit->function->annotation_end;
    struct buf annotations = buf_new(edit->writer->ir->ctx);

    FOR_EACH_KEY (key) {
        const struct ir_form *form = form_to_write(edit, key, IR_ANNOTATION);
        if (form)
            append_annotation(&annotations, key, form, edit->kernel->decision.after[key]);
    }
    if (annotations.length > 0 && node_end > 0)
        lbi_buf_append_slice(lbi_splice_replace(edit->writer->splice, node_end, node_end),
                             buf_slice(&annotations));
    else if (annotations.length > 0)
        write_annotation_node(edit, buf_slice(&annotations));
    lbi_buf_free(&annotations);
}

static void write_on_signature(const struct kernel_edit *edit)
{
    /* The two places may be one, and attributes go first. */
    FOR_EACH_KEY (key) {
        const struct ir_form *form = form_to_write(edit, key, IR_ATTRIBUTE);
        if (form)
            write_attribute(edit, key, form);
    }
    FOR_EACH_KEY (key) {
        const struct ir_form *form = form_to_write(edit, key, IR_ATTACHMENT);
        if (form)
            write_attachment(edit, key, form);
    }
}

/* On NVPTX a required size hides a maximum that llc drops (see declare.c). That goes with it, or
 * the kernel would have a bound that nobody decided on. */
static void include_hidden_maxima(struct kernel_edit *edit)
{
    const struct bound *after = edit->kernel->decision.after;

    FOR_EACH_KEY (key) {
        const struct key_row *row = lbi_key(key);
        if (row->role != ROLE_MAXIMUM || !edit->replaces[row->partner])
            continue;
        if (!bound_is_set(after[key]) && !bound_is_set(after[row->partner]))
            edit->replaces[key] = true;
    }
}

/* The optimiser folds the body's copy of the bounds into its code before it inlines it. If other
 * kernels run that code too, the old bounds only go: the new ones are no promise of theirs. */
static void edit_body(struct kernel_edit edit)
{
    edit.function = ir_function_at(edit.writer->ir, edit.function->body);
    edit.attributes_end = 0;
    edit_signature(&edit);
    if (edit.kernel->module->vendor == LB_AMD && !edit.function->has_other_callers)
        write_on_signature(&edit);
}

void lbi_ir_write_kernel(struct ir_writer *writer, const struct ir_function *function,
                         const struct lb_kernel *kernel)
{
    struct kernel_edit edit = {.writer = writer, .function = function, .kernel = kernel};
    const bool is_amd = kernel->module->vendor == LB_AMD;
    bool replaces_any = false;

    pad_short_sizes(&edit);
    FOR_EACH_KEY (key) {
        edit.replaces[key] = lbi_ir_replaces(kernel, key);
        replaces_any = replaces_any || edit.replaces[key];
    }
    if (!replaces_any)
        return;
    /* The lower end of the flat size follows the required size, even if the upper end stays. */
    if (is_amd && edit.replaces[LB_REQUIRED_THREADS])
        edit.replaces[LB_MAX_THREADS] = true;
    if (!is_amd)
        include_hidden_maxima(&edit);
    edit_signature(&edit);
    remove_annotations(&edit);
    if (is_amd || (writer->reads_nvvm_attributes && function->annotation_end == 0))
        write_on_signature(&edit);
    else
        write_annotations(&edit);
    if (function->body != NO_INDEX)
        edit_body(edit);
}
