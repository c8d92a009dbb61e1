/* One pass over the tokens. Nothing is interpreted yet, because a function may name an attribute
 * group or a metadata node that is defined further down. Each is noted with a copy of the lexer,
 * from which statements.c reads it. */
#include "format/ir/read.h"

#include "format/ir/type_size.h"

static bool fail_cut_short(const struct ir_module *module, struct ir_token start)
{
    return diag_fail(module->ctx, DIAG_SYNTAX, ir_place(module, start),
                     "the IR ends inside what starts here; was it cut short?");
}

static bool fail_defined_twice(const struct ir_module *module, struct slice text,
                               struct ir_token name)
{
    const bool is_bundle = lbi_text_contains(text, "__CLANG_OFFLOAD_BUNDLE____START__");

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

static bool is_in_lds(const struct ir_module *module, struct ir_token global)
{
    const size_t index =
        module->has_lds ? lbi_table_get(&module->function_index, global.text) : NO_INDEX;

    return index != NO_INDEX && ir_function_at(module, index)->lds_bytes > 0;
}

static void read_target(struct ir_module *module, struct ir_token key, struct ir_token value,
                        struct ir_target *target)
{
    if (slice_is(key.text, "target-cpu"))
        module->cpu = target->cpu = value.text;
    else if (slice_is(key.text, "target-features"))
        target->features = value.text;
    else if (slice_is(key.text, "amdgpu-num-vgpr") || slice_is(key.text, "amdgpu-num-sgpr"))
        target->limits_registers = true;
}

/* Looks at a token that may start a property: of `function`, or else of `group`. */
static void outline_property(struct ir_module *module, struct ir_lexer *lexer, struct ir_token key,
                             size_t function, struct ir_group *group)
{
    const bool has_value = key.kind == IR_STRING && lbi_ir_accept(lexer, '=');
    const struct ir_form *form = lbi_ir_form_of(key).form;
    const bool states_bound =
        form && (key.kind == IR_META || has_value || (form->traits & IR_BLOCKS_ARE_CLUSTERS));
    const bool is_of_target =
        has_value && !states_bound &&
        (slice_starts(key.text, "target-") || slice_starts(key.text, "amdgpu-num-"));
    const bool names_group = key.kind == IR_GROUP && !group;
    struct ir_function *owner = function == NO_INDEX ? NULL : ir_function_at(module, function);

    if (names_group && owner)
        owner->group = key.text;
    if (key.kind == IR_TUPLE) {
        lbi_ir_skip_tuple(lexer);
    } else if (is_of_target && (group || owner)) {
        read_target(module, key, lbi_ir_next(lexer), group ? &group->target : &owner->target);
    } else if (states_bound || names_group) {
        const struct ir_property property = {function, key, *lexer,
                                             group ? group->last_property : NO_INDEX};
        const size_t index = BUF_COUNT(module->properties, struct ir_property);
        if (lbi_buf_append(&module->properties, &property, sizeof property) && group)
            group->last_property = index;
    }
}

/* The callee is the first global after "call", unless a value that is called comes first. */
static bool read_body(struct ir_module *module, struct ir_lexer *lexer, size_t function,
                      struct ir_token start)
{
    const bool is_kernel = ir_function_at(module, function)->is_kernel;
    const size_t first_call = BUF_COUNT(module->calls, struct ir_call);
    bool in_call = false;

    for (size_t depth = 1; depth > 0;) {
        const struct ir_token token = lbi_ir_next(lexer);
        if (token.kind == IR_END)
            return fail_cut_short(module, start);
        /* TailCallElim's mark. It shows the optimiser in a kernel that is marked as used, which
         * gets no local_unnamed_addr. */
        if (is_kernel && ir_is_word(token, "tail") && ir_is_word(ir_peek(*lexer), "call"))
            module->is_optimised = true;
        if (token.kind == IR_GLOBAL &&
            (in_call || module->counts_any_use || is_in_lds(module, token)))
            add_call(module, function, token);
        if (token.kind == IR_GLOBAL || ir_is_word(token, "asm") ||
            (token.kind == IR_LOCAL && slice_at(lexer->text, token.end) == '('))
            in_call = false;
        else if ((ir_is_word(token, "call") || ir_is_word(token, "invoke")) &&
                 slice_at(lexer->text, token.end) != ':')
            in_call = true;
        depth = ir_depth_after(depth, token);
    }
    ir_function_at(module, function)->first_call = first_call;
    ir_function_at(module, function)->call_count =
        BUF_COUNT(module->calls, struct ir_call) - first_call;
    return true;
}

/* From after the function's name to the brace that opens its body. */
static bool read_signature(struct ir_module *module, struct ir_lexer *lexer, size_t function,
                           struct ir_token start, bool may_be_from_library)
{
    size_t parentheses = 0;

    for (;;) {
        const struct ir_token token = lbi_ir_next(lexer);
        if (token.kind == IR_END)
            return fail_cut_short(module, start);
        if (parentheses == 0 && ir_is_mark(token, '{'))
            return true;
        /* No front end writes this. LLVM's GlobalOpt does, at every level above -O0. */
        if (ir_is_word(token, "local_unnamed_addr") && !may_be_from_library)
            module->is_optimised = true;
        if (ir_is_mark(token, '('))
            parentheses++;
        else if (parentheses > 0 && ir_is_mark(token, ')'))
            parentheses--;
        else if (parentheses == 0)
            outline_property(module, lexer, token, function, NULL);
    }
}

struct convention {
    const char *name, *number;
    enum lb_vendor vendor;
};

/* The calling convention of a kernel that `token` names, or NULL. */
static const struct convention *kernel_convention(struct ir_token token, struct ir_token previous)
{
    static const struct convention conventions[] = {{"ptx_kernel", "71", LB_NVIDIA},
                                                    {"amdgpu_kernel", "91", LB_AMD},
                                                    {"spir_kernel", "76", LB_ANY_VENDOR}};

    for (size_t i = 0; i < COUNT_OF(conventions); i++) {
        const char *number = conventions[i].number;
        if (ir_is_word(token, conventions[i].name) ||
            (ir_is_word(previous, "cc") && ir_is_word(token, number)) ||
            (slice_starts(token.text, "cc") && slice_is(slice_from(token.text, 2), number)))
            return &conventions[i];
    }
    return NULL;
}

/* Takes a copy of the lexer, which stands behind a function's name. */
static bool has_parameter_list(struct ir_lexer lexer)
{
    return lbi_ir_accept(&lexer, '(');
}

/* A declaration has its attachments before its name, and nothing of interest after it. A definition
 * has them after its name, which is the only place where write.c looks for them. */
static bool read_function(struct ir_module *module, struct ir_lexer *lexer, struct ir_token keyword)
{
    const size_t first_property = BUF_COUNT(module->properties, struct ir_property);
    struct ir_token token = keyword;
    const bool is_internal = ir_is_word(ir_peek(*lexer), "internal");
    const bool is_declaration = ir_is_word(keyword, "declare");
    bool is_kernel = false;

    while (token.kind != IR_GLOBAL) {
        const struct ir_token previous = token;
        token = lbi_ir_next(lexer);
        if (token.kind == IR_END)
            return fail_cut_short(module, keyword);
        const struct convention *convention = kernel_convention(token, previous);
        if (convention) {
            is_kernel = true;
            module->kernel_vendor = convention->vendor;
        }
        if (is_declaration)
            outline_property(module, lexer, token, NO_INDEX, NULL);
    }
    const size_t index = lbi_ir_function_named(module, token);
    if (index == NO_INDEX)
        return false;
    for (size_t i = first_property; i < BUF_COUNT(module->properties, struct ir_property); i++)
        BUF_ITEMS(module->properties, struct ir_property)[i].function = index;
    if (is_declaration) {
        ir_function_at(module, index)->is_declared = true;
        return true;
    }

    struct ir_function *function = ir_function_at(module, index);
    if (function->is_defined)
        return fail_defined_twice(module, lexer->text, token);
    function->is_defined = true;
    function->is_internal = is_internal;
    function->is_kernel = is_kernel;
    function->line = token.line;
    function->column = token.column;
    function->name_start = token.start;
    function->name_end = token.end;
    if (!has_parameter_list(*lexer))
        return diag_fail(module->ctx, DIAG_SYNTAX, ir_place(module, token),
                         "expected '(' after the name of '%.*s'", SLICE_ARGS(token.text));
    /* clang links its device libraries, which are optimised, and makes their functions internal. */
    if (!read_signature(module, lexer, index, keyword, is_internal && !is_kernel))
        return false;
    return read_body(module, lexer, index, keyword);
}

static uint64_t number_after(struct ir_token name, uint64_t so_far)
{
    uint64_t number = 0;

    if (!lbi_text_digits(name.text, 10, &number))
        return so_far;
    return larger(so_far, smaller(number, UINT32_MAX) + 1);
}

static bool read_group(struct ir_module *module, struct ir_lexer *lexer, struct ir_token keyword)
{
    const struct ir_token number = lbi_ir_next(lexer);
    const struct ir_group *earlier = lbi_ir_group(module, number.text);
    const size_t index = BUF_COUNT(module->groups, struct ir_group);

    lbi_ir_accept(lexer, '=');
    lbi_ir_accept(lexer, '{');
    struct ir_group group = {.attributes = *lexer,
                             .last_property = earlier ? earlier->last_property : NO_INDEX,
                             .target = earlier ? earlier->target : (struct ir_target){.cpu = {0}},
                             .previous = lbi_table_get(&module->group_index, number.text)};
    for (struct ir_token token = number; !ir_is_mark(token, '}');) {
        token = lbi_ir_next(lexer);
        if (token.kind == IR_END)
            return fail_cut_short(module, keyword);
        outline_property(module, lexer, token, NO_INDEX, &group);
    }
    module->next_group_number = number_after(number, module->next_group_number);
    if (!lbi_buf_append(&module->groups, &group, sizeof group))
        return false;
    return lbi_table_put(&module->group_index, number.text, index);
}

static void read_node(struct ir_module *module, struct ir_lexer lexer, struct ir_token name)
{
    struct ir_token token = lbi_ir_next(&lexer);

    module->next_node_number = number_after(name, module->next_node_number);
    /* Before LLVM 3.6, a node had a type. */
    if (ir_is_word(token, "distinct") || ir_is_word(token, "metadata"))
        token = lbi_ir_next(&lexer);
    if (slice_is(name.text, "opencl.kernels"))
        module->old_opencl_list = name;
    if (token.kind == IR_TUPLE && slice_is(name.text, "nvvm.annotations"))
        lbi_buf_append(&module->annotation_lists, &lexer, sizeof lexer);
    else if (token.kind == IR_TUPLE && lbi_buf_append(&module->tuples, &lexer, sizeof lexer))
        lbi_table_put(&module->tuple_index, name.text,
                      BUF_COUNT(module->tuples, struct ir_lexer) - 1);
}

/* Before LLVM 3.9, OpenCL's sizes were strings in a list of the module's. Some later writers keep
 * that list beside the attachments. */
static bool check_old_opencl(const struct ir_module *module, struct slice text)
{
    if (module->old_opencl_list.kind == IR_META &&
        lbi_text_contains(text, "!\"reqd_work_group_size\"") &&
        !lbi_text_contains(text, "!reqd_work_group_size"))
        return diag_fail(module->ctx, DIAG_UNSUPPORTED, ir_place(module, module->old_opencl_list),
                         "the sizes in !opencl.kernels, the form from before LLVM 3.9, are not "
                         "read; compile with a later clang, or state them in a rules file");
    return ctx_can_go_on(module->ctx);
}

static bool is_body_of(const struct ir_function *callee, const struct ir_function *caller)
{
    struct slice name = callee->name;

    return slice_take_prefix(&name, "__clang_ocl_kern_imp_") && slice_equal(name, caller->name);
}

static void note_callees(const struct ir_module *module)
{
    for (size_t i = 0; i < BUF_COUNT(module->calls, struct ir_call); i++) {
        const struct ir_call call = BUF_ITEMS(module->calls, struct ir_call)[i];
        struct ir_function *caller = ir_function_at(module, call.caller);
        struct ir_function *callee = ir_function_at(module, call.callee);
        if (!callee->is_defined)
            continue;
        caller->callee = call.callee;
        if (is_body_of(callee, caller))
            caller->body = call.callee;
        else
            callee->has_other_callers = true;
    }
}

static void read_triple(struct ir_module *module, struct ir_lexer lexer, struct ir_token keyword)
{
    const struct ir_token value = ir_peek(lexer);

    if (value.kind == IR_END)
        fail_cut_short(module, keyword);
    module->triple = value.text;
}

static void read_type_name(struct ir_module *module, struct ir_lexer lexer, struct ir_token name)
{
    if (!ir_is_word(lbi_ir_next(&lexer), "type"))
        return;
    const struct ir_type type = {.definition = lexer};
    if (lbi_buf_append(&module->types, &type, sizeof type))
        lbi_table_put(&module->type_index, name.text, BUF_COUNT(module->types, struct ir_type) - 1);
}

/* `@name = ... addrspace(3) global TYPE`, from after "addrspace". */
static void read_lds_variable(struct ir_module *module, struct ir_lexer lexer, struct ir_token name)
{
    if (!lbi_ir_accept(&lexer, '(') || !ir_is_word(lbi_ir_next(&lexer), "3") ||
        !lbi_ir_accept(&lexer, ')') || !ir_is_word(lbi_ir_next(&lexer), "global"))
        return;
    const size_t index = lbi_ir_function_named(module, name);
    if (index == NO_INDEX)
        return;
    ir_function_at(module, index)->lds_bytes = lbi_ir_type_size(module, lexer);
    ir_function_at(module, index)->is_dynamic_lds =
        lbi_ir_accept(&lexer, '[') && ir_is_word(lbi_ir_next(&lexer), "0");
    module->has_lds = true;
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
            read_triple(module, lexer, token);
        } else if (token.kind == IR_META && lbi_ir_accept(&lexer, '=')) {
            read_node(module, lexer, token);
        } else if (token.kind == IR_LOCAL && lbi_ir_accept(&lexer, '=')) {
            read_type_name(module, lexer, token);
        } else if (ir_is_word(token, "addrspace") && defined_global.kind == IR_GLOBAL) {
            read_lds_variable(module, lexer, defined_global);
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
    module->has_opaque_pointers = lexer.saw_ptr;
    if (module->annotation_lists.length > 0)
        module->kernel_vendor = LB_NVIDIA;
    note_callees(module);
    return check_old_opencl(module, text);
}
