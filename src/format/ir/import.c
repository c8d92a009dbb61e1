/* IR as a source of bounds: adds what it states about its kernels to the rules. */
#include "base/encoding.h"
#include "base/sized.h"
#include "base/stream.h"
#include "format/ir/bitcode.h"
#include "format/ir/read.h"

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

static bool check_start(const struct stream *stream)
{
    const struct slice head = stream->window;

    if (is_llvm_bitcode(head))
        return true;
    if (is_wide_text(head))
        return diag_fail(
            stream->ctx, DIAG_WRONG_FORMAT, stream->file,
            "this is UTF-16 or UTF-32 text, which LLVM does not read; save it as UTF-8");
    if (head.length > 0 && head.data[0] == 0)
        return diag_fail(stream->ctx, DIAG_WRONG_FORMAT, stream->file, "this is not LLVM IR");
    return true;
}

/* The start is judged first, since an input such as /dev/zero has no end. */
static bool load_ir(struct stream *stream)
{
    enum { MAGIC_BYTES = 8 };

    if (!lbi_stream_slide(stream, 0, MAGIC_BYTES) || !check_start(stream) ||
        !lbi_stream_load(stream, SIZE_MAX))
        return false;
    if (lbi_text_trim(lbi_text_without_mark(stream->window)).length == 0)
        return diag_fail(stream->ctx, DIAG_EMPTY_INPUT, stream->file,
                         "the IR is empty; did the compiler fail?");
    if (!is_llvm_bitcode(stream->window) && !lbi_ir_recognise(stream->window))
        return diag_fail(stream->ctx, DIAG_WRONG_FORMAT, stream->file, "this is not LLVM IR");
    return true;
}

static bool read_text(struct lb_rules *rules, struct lb_location file, struct slice text)
{
    struct ir_module module = {0};
    const bool ok = lbi_ir_read(&module, rules->ctx, rules, file, text);

    if (ok)
        add_source(rules, &module);
    lbi_ir_module_free(&module);
    return ok;
}

static void read_bitcode(struct lb_rules *rules, struct lb_location place, struct slice bytes,
                         const struct lb_options *options)
{
    struct converter converter = {
        .options = options, .file = place, .failure = buf_new(rules->ctx)};
    struct bitcode_file file = lbi_bitcode_open(bytes);
    struct buf text = buf_new(rules->ctx);
    bool ok = true;

    while (ok && lbi_bitcode_next(&file, &converter.module))
        ok = lbi_bitcode_disassemble(&converter, &text) ? read_text(rules, place, buf_slice(&text))
                                                        : lbi_bitcode_fail(&converter, "read");
    if (file.is_damaged)
        diag_report(rules->ctx, AS_FATAL, DIAG_WRONG_FORMAT, place,
                    "this LLVM bitcode is cut short, or its blocks do not fit together");
    lbi_buf_free(&converter.failure);
    lbi_buf_free(&text);
}

enum lb_status lb_rules_read_bitcode(struct lb_rules *rules, const struct lb_input *input,
                                     const struct lb_options *options)
{
    struct lb_options own = {0};
    struct stream stream;

    if (!rules)
        return LB_ERR_USAGE;
    ctx_start_call(rules->ctx);
    bool ok = lbi_stream_open(&stream, rules->ctx, input);
    if (ok && options && !sized_read(&own, sizeof own, options))
        ok = diag_fail(rules->ctx, DIAG_USAGE, at_nowhere(), "the size of the lb_options is wrong");
    if (ok && load_ir(&stream)) {
        /* The settings keep their places, so the name must last as long as the rules. */
        const struct lb_location file = {
            .file = lbi_arena_copy(&rules->strings, slice_of(stream.file.file))};
        if (file.file && is_llvm_bitcode(stream.window))
            read_bitcode(rules, file, stream.window, &own);
        else if (file.file)
            read_text(rules, file, stream.window);
    }
    lbi_stream_close(&stream);
    return lbi_rules_end_call(rules);
}

enum lb_status lb_rules_read_ir(struct lb_rules *rules, const struct lb_input *input)
{
    return lb_rules_read_bitcode(rules, input, NULL);
}
