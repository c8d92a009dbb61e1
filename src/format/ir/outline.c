/* One pass over the IR, to find its functions, their calls and properties, and its metadata tuples.
 */
#include "format/ir/outline.h"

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
    const struct ir_function function = {.name = decode_name(module, global.text)};
    size_t index = lbi_table_get(&module->function_index, function.name);

    if (index != NO_INDEX)
        return index;
    index = BUF_COUNT(module->functions, struct ir_function);
    return lbi_buf_append(&module->functions, &function, sizeof function) &&
                   lbi_table_put(&module->function_index, function.name, index)
               ? index
               : NO_INDEX;
}

static bool fail_cut_short(const struct ir_module *module, struct ir_token start)
{
    return diag_fail(module->ctx, DIAG_SYNTAX, ir_place(module, start),
                     "the IR ends inside what starts here; was it cut short?");
}

static bool fail_defined_twice(const struct ir_module *module, struct slice text,
                               struct ir_token name)
{
    const bool is_bundle =
        lbi_text_search(text, 0, "__CLANG_OFFLOAD_BUNDLE____START__") < text.length;

    return diag_fail(
        module->ctx, DIAG_SYNTAX, ir_place(module, name), "'%.*s' is defined twice%s",
        SLICE_ARGS(name.text),
        is_bundle
            ? "; this is a bundle of modules, so split it with clang-offload-bundler --unbundle"
            : "");
}

static void add_call(struct ir_module *module, size_t caller, struct ir_token callee)
{
    const struct ir_call call = {caller, lbi_ir_function_named(module, callee)};
    if (caller != NO_INDEX && call.callee != NO_INDEX)
        lbi_buf_append(&module->calls, &call, sizeof call);
}

/* Looks at a token that may start a property. A tuple after it is skipped, braces and all. */
static void read_property(struct ir_module *module, struct ir_lexer *lexer, struct ir_token key,
                          size_t function, size_t *last_in_group)
{
    if (key.kind != IR_GROUP && key.kind != IR_META && key.kind != IR_TUPLE &&
        (key.kind != IR_STRING || !lbi_ir_accept(lexer, '=')))
        return;
    const struct ir_property property = {function, key, *lexer,
                                         last_in_group ? *last_in_group : NO_PROPERTY};
    if (key.kind == IR_TUPLE) {
        for (size_t depth = 1; depth > 0 && key.kind != IR_END;) {
            key = lbi_ir_next(lexer);
            depth += key.kind == IR_TUPLE || ir_is_mark(key, '{');
            depth -= ir_is_mark(key, '}');
        }
    } else if (key.kind == IR_STRING && slice_is(key.text, "target-cpu")) {
        module->cpu = lbi_ir_next(lexer).text;
    } else if ((key.kind == IR_GROUP && !last_in_group) || lbi_ir_states_bound(key)) {
        const size_t index = BUF_COUNT(module->properties, struct ir_property);
        if (lbi_buf_append(&module->properties, &property, sizeof property) && last_in_group)
            *last_in_group = index;
    }
}

/* The callee is the first global after "call", unless a value that is called comes first. */
static bool read_body(struct ir_module *module, struct ir_lexer *lexer, size_t function,
                      struct ir_token start)
{
    bool in_call = false;

    for (size_t depth = 1; depth > 0;) {
        const struct ir_token token = lbi_ir_next(lexer);
        if (token.kind == IR_END)
            return fail_cut_short(module, start);
        if (in_call && token.kind == IR_GLOBAL)
            add_call(module, function, token);
        if (token.kind == IR_GLOBAL || ir_is_word(token, "asm") ||
            (token.kind == IR_LOCAL && slice_at(lexer->text, token.end) == '('))
            in_call = false;
        else if ((ir_is_word(token, "call") || ir_is_word(token, "invoke")) &&
                 slice_at(lexer->text, token.end) != ':')
            in_call = true;
        depth += token.kind == IR_TUPLE || ir_is_mark(token, '{');
        depth -= ir_is_mark(token, '}');
    }
    return true;
}

static bool is_kernel_convention(struct ir_token token, struct ir_token previous)
{
    static const char *const names[] = {"ptx_kernel", "amdgpu_kernel", "spir_kernel"};
    static const char *const numbers[] = {"71", "91", "76"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (ir_is_word(token, names[i]) ||
            (ir_is_word(previous, "cc") && ir_is_word(token, numbers[i])) ||
            (slice_starts(token.text, "cc") && slice_is(slice_from(token.text, 2), numbers[i])))
            return true;
    return false;
}

/* A declaration has its attachments before its name, and nothing of interest after it. */
static bool read_function(struct ir_module *module, struct ir_lexer *lexer, struct ir_token keyword)
{
    const size_t first_property = BUF_COUNT(module->properties, struct ir_property);
    struct ir_token token = keyword;
    bool is_kernel = false;

    while (token.kind != IR_GLOBAL) {
        const struct ir_token previous = token;
        token = lbi_ir_next(lexer);
        if (token.kind == IR_END)
            return fail_cut_short(module, keyword);
        is_kernel |= is_kernel_convention(token, previous);
        read_property(module, lexer, token, NO_INDEX, NULL);
    }
    const size_t index = lbi_ir_function_named(module, token);
    if (index == NO_INDEX)
        return false;
    for (size_t i = first_property; i < BUF_COUNT(module->properties, struct ir_property); i++)
        BUF_ITEMS(module->properties, struct ir_property)[i].function = index;
    if (ir_is_word(keyword, "declare"))
        return true;

    struct ir_function *function = ir_function_at(module, index);
    if (function->is_defined)
        return fail_defined_twice(module, lexer->text, token);
    *function = (struct ir_function){.name = function->name,
                                     .line = token.line,
                                     .column = token.column,
                                     .is_defined = true,
                                     .is_kernel = is_kernel};
    for (size_t depth = 0; token = lbi_ir_next(lexer), depth > 0 || !ir_is_mark(token, '{');) {
        if (token.kind == IR_END)
            return fail_cut_short(module, keyword);
        depth += ir_is_mark(token, '(');
        depth -= depth > 0 && ir_is_mark(token, ')');
        if (depth == 0)
            read_property(module, lexer, token, index, NULL);
    }
    return read_body(module, lexer, index, keyword);
}

static bool read_group(struct ir_module *module, struct ir_lexer *lexer, struct ir_token keyword)
{
    const struct ir_token number = lbi_ir_next(lexer);
    const size_t earlier = lbi_table_get(&module->groups, number.text);
    size_t last = earlier == NO_INDEX ? NO_PROPERTY : earlier;

    for (struct ir_token token = number; !ir_is_mark(token, '}');) {
        token = lbi_ir_next(lexer);
        if (token.kind == IR_END)
            return fail_cut_short(module, keyword);
        read_property(module, lexer, token, NO_INDEX, &last);
    }
    return lbi_table_put(&module->groups, number.text, last);
}

static void read_node(struct ir_module *module, struct ir_lexer lexer, struct ir_token name)
{
    struct ir_token token = lbi_ir_next(&lexer);
    uint64_t number = 0;

    if (lbi_text_digits(name.text, 10, &number))
        module->next_node_number =
            larger(module->next_node_number, smaller(number, UINT32_MAX) + 1);
    if (ir_is_word(token, "distinct"))
        token = lbi_ir_next(&lexer);
    if (token.kind == IR_TUPLE && slice_is(name.text, "nvvm.annotations"))
        lbi_buf_append(&module->annotation_lists, &lexer, sizeof lexer);
    else if (token.kind == IR_TUPLE && lbi_buf_append(&module->tuples, &lexer, sizeof lexer))
        lbi_table_put(&module->tuple_index, name.text,
                      BUF_COUNT(module->tuples, struct ir_lexer) - 1);
}

bool lbi_ir_outline(struct ir_module *module, struct slice text)
{
    struct ir_lexer lexer = ir_lexer_new(text);
    struct ir_token defined_global = {0};
    size_t alias = NO_INDEX;

    for (struct ir_token token;
         ctx_can_go_on(module->ctx) && (token = lbi_ir_next(&lexer)).kind != IR_END;) {
        if (ir_is_word(token, "define") || ir_is_word(token, "declare")) {
            read_function(module, &lexer, token);
        } else if (ir_is_word(token, "attributes") && ir_peek(lexer).kind == IR_GROUP) {
            read_group(module, &lexer, token);
        } else if (ir_is_word(token, "triple") && lbi_ir_accept(&lexer, '=')) {
            module->triple = ir_peek(lexer).text;
        } else if (token.kind == IR_META && lbi_ir_accept(&lexer, '=')) {
            read_node(module, lexer, token);
        } else if (ir_is_word(token, "alias") && defined_global.kind == IR_GLOBAL) {
            alias = lbi_ir_function_named(module, defined_global);
        } else if (token.kind == IR_GLOBAL && lbi_ir_accept(&lexer, '=')) {
            defined_global = token;
        } else if (token.kind == IR_GLOBAL && alias != NO_INDEX) {
            /* To call an alias is to call what it names. */
            add_call(module, alias, token);
            alias = NO_INDEX;
        }
    }
    if (lexer.unclosed_line > 0)
        return fail_cut_short(module, (struct ir_token){.line = lexer.unclosed_line, .column = 1});
    return ctx_can_go_on(module->ctx);
}
