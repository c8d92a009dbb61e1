#include "format/ir/module.h"

struct ir_module lbi_ir_module_new(struct lb_ctx *ctx, struct lb_location file)
{
    return (struct ir_module){.ctx = ctx,
                              .file = file,
                              .strings = {.ctx = ctx},
                              .triple = slice_of(""),
                              .cpu = slice_of(""),
                              .functions = buf_new(ctx),
                              .function_index = {.ctx = ctx},
                              .calls = buf_new(ctx),
                              .properties = buf_new(ctx),
                              .groups = buf_new(ctx),
                              .group_index = {.ctx = ctx},
                              .annotations = buf_new(ctx),
                              .tuples = buf_new(ctx),
                              .tuple_index = {.ctx = ctx},
                              .types = buf_new(ctx),
                              .type_index = {.ctx = ctx},
                              .annotation_lists = buf_new(ctx),
                              .statements = buf_new(ctx),
                              .short_sizes = buf_new(ctx),
                              .kernels = buf_new(ctx),
                              .settings = buf_new(ctx)};
}

void lbi_ir_module_free(struct ir_module *module)
{
    lbi_arena_free(&module->strings);
    lbi_buf_free(&module->functions);
    lbi_buf_free(&module->calls);
    lbi_buf_free(&module->properties);
    lbi_buf_free(&module->tuples);
    lbi_buf_free(&module->annotation_lists);
    lbi_buf_free(&module->statements);
    lbi_buf_free(&module->short_sizes);
    lbi_table_free(&module->function_index);
    lbi_buf_free(&module->groups);
    lbi_table_free(&module->group_index);
    lbi_buf_free(&module->annotations);
    lbi_table_free(&module->tuple_index);
    lbi_buf_free(&module->types);
    lbi_table_free(&module->type_index);
    lbi_buf_free(&module->kernels);
    lbi_buf_free(&module->settings);
}

/* Names escape a byte as a backslash and two hex digits. A leading 1 means "do not mangle". */
static struct slice decode_name(struct ir_module *module, struct slice text)
{
    struct buf decoded = buf_new(module->ctx);

    if (slice_find(text, 0, '\\') == text.length)
        return text;
    for (size_t i = slice_starts(text, "\\01") ? 3 : 0; i < text.length; i++) {
        uint64_t byte = text.data[i];
        struct slice digits;
        if (byte == '\\' && slice_at(text, i + 1) == '\\')
            i++;
        else if (byte == '\\' && slice_cut(text, i + 1, 2, &digits) &&
                 lbi_text_digits(digits, 16, &byte))
            i += 2;
        lbi_buf_append_le(&decoded, byte, 1);
    }
    const char *copy = lbi_arena_copy(&module->strings, buf_slice(&decoded));
    text = copy ? slice_make(copy, decoded.length) : text;
    lbi_buf_free(&decoded);
    return text;
}

size_t lbi_ir_function_named(struct ir_module *module, struct ir_token global)
{
    const struct ir_function function = {.name = decode_name(module, global.text),
                                         .callee = NO_INDEX,
                                         .body = NO_INDEX,
                                         .reached_from = NO_INDEX,
                                         .last_statement = NO_INDEX,
                                         .last_short_size = NO_INDEX,
                                         .last_annotation = NO_INDEX};
    const size_t known = lbi_table_get(&module->function_index, function.name);
    const size_t added = BUF_COUNT(module->functions, struct ir_function);

    if (known != NO_INDEX)
        return known;
    if (!lbi_buf_append(&module->functions, &function, sizeof function) ||
        !lbi_table_put(&module->function_index, function.name, added))
        return NO_INDEX;
    return added;
}

static const struct ir_group *group_at(const struct ir_module *module, size_t index)
{
    return index == NO_INDEX ? NULL : &BUF_ITEMS(module->groups, struct ir_group)[index];
}

const struct ir_group *lbi_ir_group(const struct ir_module *module, struct slice number)
{
    return group_at(module, lbi_table_get(&module->group_index, number));
}

const struct ir_group *lbi_ir_earlier_group(const struct ir_module *module,
                                            const struct ir_group *part)
{
    return group_at(module, part->previous);
}

struct keyed_form lbi_ir_form_of(struct ir_token name)
{
    struct keyed_form found = {0};

    if (name.kind == IR_STRING)
        found.form = lbi_key_find_ir_form(IR_ATTRIBUTE, name.text, &found.key);
    else if (name.kind == IR_META)
        found.form = lbi_key_find_ir_form(IR_ATTACHMENT, name.text, &found.key);
    return found;
}
