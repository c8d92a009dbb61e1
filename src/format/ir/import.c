/* Reads a module of IR, and adds its kernels' bounds to the rules. */
#include "base/stream.h"
#include "format/ir/outline.h"

bool lbi_ir_module_read(struct ir_module *module, const struct lb_rules *rules,
                        struct lb_location file, struct slice text)
{
    struct lb_ctx *ctx = rules->ctx;

    *module =
        (struct ir_module){.ctx = ctx, .file = file, .triple = slice_of(""), .cpu = slice_of("")};
    module->strings.ctx = module->function_index.ctx = module->groups.ctx =
        module->tuple_index.ctx = ctx;
    module->functions = module->calls = module->properties = module->tuples = module->statements =
        module->annotation_lists = module->short_sizes = module->kernels = module->settings =
            buf_new(ctx);
    return lbi_ir_outline(module, text) && lbi_ir_collect_statements(module) &&
           lbi_ir_resolve(module, rules);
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
    lbi_table_free(&module->groups);
    lbi_table_free(&module->tuple_index);
    lbi_buf_free(&module->kernels);
    lbi_buf_free(&module->settings);
}

static bool index_symbol(struct lb_rules *rules, struct table *by_symbol, struct slice name,
                         size_t kernel)
{
    const char *symbol = lbi_arena_copy(&rules->strings, name);
    return symbol && lbi_table_put(by_symbol, slice_make(symbol, name.length), kernel);
}

/* In PTX, llc spells the internal kernel "k.1" as "k_$_1". */
static bool index_ptx_spelling(struct lb_rules *rules, struct table *by_symbol, struct slice name,
                               size_t kernel)
{
    struct buf spelled = buf_new(rules->ctx);
    size_t plain = 0;

    while (plain < name.length && is_word_character(name.data[plain]))
        plain++;
    if (plain == name.length)
        return true;
    for (size_t i = 0; i < name.length; i++)
        lbi_buf_append_slice(&spelled, is_word_character(name.data[i]) ? slice_range(name, i, i + 1)
                                                                       : slice_of("_$_"));
    const bool ok =
        ctx_can_go_on(rules->ctx) && (lbi_table_get(by_symbol, buf_slice(&spelled)) != NO_INDEX ||
                                      index_symbol(rules, by_symbol, buf_slice(&spelled), kernel));
    lbi_buf_free(&spelled);
    return ok;
}

/* Takes over the module's kernels. */
static void add_source(struct lb_rules *rules, struct ir_module *module)
{
    const struct ir_source added = {
        module->file.file, {.ctx = rules->ctx}, module->kernels, module->settings};
    const size_t index = BUF_COUNT(rules->ir_sources, struct ir_source);

    if (!lbi_buf_append(&rules->ir_sources, &added, sizeof added))
        return;
    module->kernels = module->settings = buf_new(rules->ctx);
    struct table *by_symbol = &BUF_ITEMS(rules->ir_sources, struct ir_source)[index].by_symbol;
    bool ok = lbi_table_reserve(by_symbol, BUF_COUNT(added.kernels, struct ir_kernel));
    for (size_t i = 0, kernel = 0; ok && i < BUF_COUNT(module->functions, struct ir_function);
         i++) {
        const struct ir_function *function = ir_function_at(module, i);
        if (!ir_is_defined_kernel(function))
            continue;
        ok = index_symbol(rules, by_symbol, function->name, kernel) &&
             index_ptx_spelling(rules, by_symbol, function->name, kernel);
        kernel++;
    }
}

static bool check_is_ir(const struct stream *stream)
{
    if (lbi_text_trim(stream->window).length == 0)
        return diag_fail(stream->ctx, DIAG_EMPTY_INPUT, stream->file,
                         "the IR is empty; did the compiler fail?");
    if (is_llvm_bitcode(stream->window))
        return diag_fail(stream->ctx, DIAG_WRONG_FORMAT, stream->file,
                         "this is LLVM bitcode; turn it into text with llvm-dis");
    return lbi_ir_recognise(stream->window) ||
           diag_fail(stream->ctx, DIAG_WRONG_FORMAT, stream->file, "this is not LLVM IR");
}

enum lb_status lb_rules_read_ir(struct lb_rules *rules, const struct lb_input *input)
{
    struct ir_module module = {0};
    struct stream stream;

    ctx_start_call(rules->ctx);
    if (lbi_stream_open(&stream, rules->ctx, input) && lbi_stream_load(&stream, SIZE_MAX) &&
        check_is_ir(&stream)) {
        /* The settings keep their places, so the name must last as long as the rules. */
        const struct lb_location file = {
            .file = lbi_arena_copy(&rules->strings, slice_of(stream.file.file))};
        if (file.file && lbi_ir_module_read(&module, rules, file, stream.window))
            add_source(rules, &module);
    }
    lbi_ir_module_free(&module);
    lbi_stream_close(&stream);
    return lbi_rules_end_call(rules);
}
