/* IR has three syntaxes for a bound, and model/keys.def has the names in each:
 *
 *   attribute    define void @k() "nvvm.maxntid"="128", or the same in a group #0
 *   attachment   define void @k() !reqd_work_group_size !0; !0 = !{i32 64, i32 1, i32 1}
 *   annotation   !nvvm.annotations = !{!0}; !0 = !{ptr @k, !"maxntidx", i32 128}
 *
 * As in clang and llc, a value of 0 or below states nothing. */
#include "format/ir/read.h"

#include <stdlib.h>

struct numbers {
    uint32_t values[3];
    size_t count, zeros;
    bool negative;
};

static bool fail_unreadable(const struct ir_module *module, struct ir_token key, const char *cause)
{
    return diag_fail(module->ctx, DIAG_INVALID_VALUE, ir_place(module, key),
                     "cannot read the bound '%.*s': %s", SLICE_ARGS(key.text), cause);
}

static bool add_number(const struct ir_module *module, struct ir_token key, struct keyed_form form,
                       struct slice text, struct numbers *numbers)
{
    const bool negative = slice_starts(text, "-");
    uint64_t value = 0;

    if (numbers->count == COUNT_OF(numbers->values))
        return fail_unreadable(module, key, "it has more than three values");
    if (!lbi_text_integer(slice_from(text, negative ? 1 : 0), &value))
        return fail_unreadable(module, key, "a value is not an integer");
    /* A maximum beyond 32 bits is as far out of reach as one just within them. */
    if (value > UINT32_MAX && !negative && lbi_key(form.key)->role != ROLE_MAXIMUM)
        return diag_fail(module->ctx, DIAG_INVALID_VALUE, ir_place(module, key),
                         "the value %.*s of '%.*s' does not fit in 32 bits", SLICE_ARGS(text),
                         SLICE_ARGS(key.text));
    if (negative && !numbers->negative) {
        diag_report(module->ctx, AS_WARNING, DIAG_LAUNCH_BOUNDS, ir_place(module, key),
                    "'%.*s' is negative and is skipped", SLICE_ARGS(key.text));
        numbers->negative = true;
    }
    if (value == 0)
        numbers->zeros++;
    numbers->values[numbers->count++] = (uint32_t)smaller(value, UINT32_MAX);
    return true;
}

/* Leaves *value absent where the numbers mean "no bound". */
static bool make_bound(const struct ir_module *module, struct ir_token key,
                       const struct keyed_form form, const struct numbers *numbers,
                       struct bound *value)
{
    /* How LLVM says that the cluster's shape is chosen at launch. */
    const struct bound variable_cluster = {{1024, 1024, 1024}};

    *value = bound_none();
    if (numbers->negative || numbers->zeros == numbers->count)
        return true;
    if (form.form->traits & IR_LEAST_AND_MOST) {
        if (numbers->count != 2)
            return fail_unreadable(module, key, "it is not \"least,most\"");
        if (numbers->values[0] > 0 && numbers->values[0] <= numbers->values[1])
            *value = bound_count(numbers->values[1]);
        else
            diag_report(module->ctx, AS_WARNING, DIAG_LAUNCH_BOUNDS, ir_place(module, key),
                        "'%.*s' is skipped, as llc skips it: its least is 0 or above its most",
                        SLICE_ARGS(key.text));
        return true;
    }
    if (lbi_key(form.key)->shape == SHAPE_RANGE) {
        /* An upper end of 0 is none. */
        const size_t count = numbers->zeros > 0 ? 1 : numbers->count;
        if (numbers->count > 2)
            return fail_unreadable(module, key, "it has more than two values");
        if (numbers->values[0] > 0)
            *value = lbi_bound_for_key(form.key, numbers->values, count, false);
        return true;
    }
    if (numbers->count > 1 &&
        (lb_key_dimensions(form.key) == 1 || (form.form->traits & IR_ONE_VALUE)))
        return fail_unreadable(module, key, "it has more than one value");
    if (numbers->zeros > 0)
        return fail_unreadable(module, key, "one of its dimensions is 0");
    *value = lbi_bound_from_values(numbers->values, numbers->count,
                                   (form.form->traits & IR_SYCL_ORDER) != 0);
    if (form.key == LB_REQUIRED_CLUSTER_BLOCKS && bound_equal(*value, variable_cluster))
        *value = bound_none();
    return true;
}

static bool add_aspect(struct ir_module *module, size_t function, struct ir_token key,
                       struct keyed_form form, enum aspect aspect, struct bound value)
{
    const size_t index = BUF_COUNT(module->statements, struct ir_statement);
    struct ir_statement statement = {
        .function = function,
        .setting = setting_make(form.key, value, SOURCE_IR, ir_place(module, key)),
        .form = form.form,
        .previous = ir_function_at(module, function)->last_statement};

    statement.setting.aspect = aspect;
    if (!lbi_buf_append(&module->statements, &statement, sizeof statement))
        return false;
    ir_function_at(module, function)->last_statement = index;
    return true;
}

static bool add_statement(struct ir_module *module, size_t function, struct ir_token key,
                          struct keyed_form form, struct bound value)
{
    const bool per_dimension = (form.form->traits & IR_PER_DIMENSION) != 0;

    if (!bound_is_set(value))
        return true;
    return add_aspect(module, function, key, form,
                      per_dimension ? ASPECT_EACH_DIMENSION : ASPECT_VALUE, value);
}

static bool read_attribute(struct ir_module *module, size_t function,
                           const struct ir_property *property)
{
    const struct ir_token key = property->key;
    const struct keyed_form form = lbi_ir_form_of(key);
    struct numbers numbers = {0};
    struct bound value;
    struct slice item;

    if (form.form->traits & IR_BLOCKS_ARE_CLUSTERS)
        return add_aspect(module, function, key, form, ASPECT_BLOCKS_ARE_CLUSTERS, bound_count(1));
    for (struct slice rest = ir_peek(property->value).text; lbi_text_next_item(&rest, ',', &item);)
        if (!add_number(module, key, form, item, &numbers))
            return false;
    if (!make_bound(module, key, form, &numbers, &value) ||
        !add_statement(module, function, key, form, value))
        return false;
    /* llc passes over a range that ends above the hardware's limit. */
    if ((form.form->traits & IR_LEAST_AND_MOST) && bound_is_set(value) && numbers.values[0] > 1 &&
        numbers.values[1] <= MAX_BLOCK_THREADS)
        return add_aspect(module, function, key, form, ASPECT_LEAST,
                          bound_count(numbers.values[0]));
    return true;
}

/* Follows `node`, just read from *lexer, to the operands of its tuple. */
static bool enter_tuple(const struct ir_module *module, struct ir_token node,
                        struct ir_lexer *lexer)
{
    const size_t index =
        node.kind == IR_META ? lbi_table_get(&module->tuple_index, node.text) : NO_INDEX;

    if (node.kind == IR_TUPLE)
        return true;
    if (index == NO_INDEX)
        return diag_fail(module->ctx, DIAG_SYNTAX, ir_place(module, node),
                         "'!%.*s' is not defined as a metadata tuple", SLICE_ARGS(node.text));
    *lexer = BUF_ITEMS(module->tuples, struct ir_lexer)[index];
    return true;
}

static bool is_integer_type(struct ir_token token)
{
    uint64_t bits = 0;

    return token.kind == IR_WORD && slice_starts(token.text, "i") &&
           lbi_text_digits(slice_from(token.text, 1), 10, &bits);
}

static bool read_attachment(struct ir_module *module, const struct ir_property *property)
{
    const struct keyed_form form = lbi_ir_form_of(property->key);
    struct ir_lexer lexer = property->value;
    const struct ir_token node = lbi_ir_next(&lexer);
    struct ir_short_size size = {.function = property->function,
                                 .key = form.key,
                                 .name = property->key,
                                 .node_start = node.start};
    struct numbers numbers = {0};

    if (!enter_tuple(module, node, &lexer))
        return false;
    while (!lbi_ir_accept(&lexer, '}')) {
        const struct ir_token type = lbi_ir_next(&lexer);
        if (!is_integer_type(type))
            return fail_unreadable(module, property->key, "a value is not an integer");
        size.type = type.text;
        if (!add_number(module, property->key, form, lbi_ir_next(&lexer).text, &numbers))
            return false;
        lbi_ir_accept(&lexer, ',');
    }
    if (!make_bound(module, property->key, form, &numbers, &size.value))
        return false;
    size.node_end = node.kind == IR_TUPLE ? lexer.at : node.end;
    if ((form.form->traits & IR_NEEDS_THREE) && numbers.count < 3) {
        struct ir_function *function = ir_function_at(module, property->function);
        size.previous = function->last_short_size;
        if (!lbi_buf_append(&module->short_sizes, &size, sizeof size))
            return false;
        function->last_short_size = BUF_COUNT(module->short_sizes, struct ir_short_size) - 1;
    }
    return add_statement(module, property->function, property->key, form, size.value);
}

static bool read_property(struct ir_module *module, const struct ir_property *property)
{
    if (property->key.kind == IR_META)
        return read_attachment(module, property);
    /* On other functions such attributes are only what an optimiser inferred. */
    if (!ir_function_at(module, property->function)->is_kernel)
        return true;
    if (property->key.kind == IR_STRING)
        return read_attribute(module, property->function, property);

    const struct ir_property *all = BUF_ITEMS(module->properties, struct ir_property);
    const struct ir_group *group = lbi_ir_group(module, property->key.text);
    if (!group)
        return diag_fail(module->ctx, DIAG_SYNTAX, ir_place(module, property->key),
                         "attribute group #%.*s is not defined", SLICE_ARGS(property->key.text));
    for (size_t index = group->last_property; index != NO_INDEX; index = all[index].next_in_group)
        if (all[index].key.kind == IR_STRING &&
            !read_attribute(module, property->function, &all[index]))
            return false;
    return true;
}

/* For one function and key: the statement that its annotations build up, plus 1, and the dimensions
 * they gave. */
struct partial_size {
    size_t statement;
    bool given[3];
};

static struct bound *value_of(const struct ir_module *module, const struct partial_size *size)
{
    return &BUF_ITEMS(module->statements, struct ir_statement)[size->statement - 1].setting.value;
}

static bool note_annotation(struct ir_module *module, size_t function,
                            struct ir_annotation annotation)
{
    annotation.previous = ir_function_at(module, function)->last_annotation;
    if (!lbi_buf_append(&module->annotations, &annotation, sizeof annotation))
        return false;
    ir_function_at(module, function)->last_annotation =
        BUF_COUNT(module->annotations, struct ir_annotation) - 1;
    return true;
}

/* `start` is that of the comma before `key`. */
static bool read_annotation(struct ir_module *module, size_t function, size_t start,
                            struct ir_token key, struct ir_token value,
                            struct partial_size sizes[KEY_COUNT])
{
    const struct slice text = value.text;
    const uint8_t last = slice_at(key.text, key.text.length - 1);
    const bool has_axis = last >= 'x' && last <= 'z';
    const struct slice name = slice_range(key.text, 0, key.text.length - (has_axis ? 1 : 0));
    struct keyed_form form = {0};
    struct numbers numbers = {0};

    if (slice_is(key.text, "kernel") && !slice_is(text, "0"))
        ir_function_at(module, function)->is_kernel = true;
    form.form = lbi_key_find_ir_form(IR_ANNOTATION, name, &form.key);
    if (!form.form || has_axis != (lb_key_dimensions(form.key) == 3))
        return true;
    if (!add_number(module, key, form, text, &numbers) ||
        !note_annotation(module, function,
                         (struct ir_annotation){.stated = form, .start = start, .end = value.end}))
        return false;
    if (numbers.negative || numbers.zeros > 0)
        return true;
    if (!has_axis)
        return add_statement(module, function, key, form, bound_count(numbers.values[0]));

    const size_t axis = (size_t)(last - 'x');
    struct partial_size *size = &sizes[form.key];
    const uint32_t earlier =
        size->given[axis] ? value_of(module, size)->dim[axis] : numbers.values[0];
    /* Of two maxima the tighter holds. Another required size is a statement of its own, and so a
     * conflict. */
    const bool is_rival = earlier != numbers.values[0] && lbi_key(form.key)->role != ROLE_MAXIMUM;
    if (size->statement == 0 || is_rival) {
        if (!add_statement(module, function, key, form, bound_count(1)))
            return false;
        *size =
            (struct partial_size){.statement = BUF_COUNT(module->statements, struct ir_statement)};
    }
    size->given[axis] = true;
    value_of(module, size)->dim[axis] =
        is_rival ? numbers.values[0] : (uint32_t)smaller(earlier, numbers.values[0]);
    return true;
}

/* `!{ptr @kernel, !"key", i32 value, ...}` */
static bool read_annotation_node(struct ir_module *module, struct ir_lexer lexer,
                                 struct ir_token node, struct partial_size (*sizes)[KEY_COUNT],
                                 size_t known)
{
    size_t function = NO_INDEX;

    if (!enter_tuple(module, node, &lexer))
        return false;
    struct ir_token token = node;
    struct ir_token previous = node;
    for (size_t depth = 1; depth > 0;) {
        /* LLVM 3.5 and older write the type "metadata" between the comma and the key. */
        if (!ir_is_word(token, "metadata"))
            previous = token;
        token = lbi_ir_next(&lexer);
        /* An '=' is that of the next definition. */
        if (token.kind == IR_END || ir_is_mark(token, '='))
            return diag_fail(module->ctx, DIAG_SYNTAX, ir_place(module, node),
                             "this annotation is not closed; was the IR cut short?");
        depth = ir_depth_after(depth, token);
        if (token.kind == IR_GLOBAL && function == NO_INDEX)
            function = lbi_ir_function_named(module, token);
        struct ir_lexer value = lexer;
        if (token.kind != IR_STRING || function >= known || !lbi_ir_accept(&value, ','))
            continue;
        if (!ir_is_mark(previous, ','))
            return diag_fail(module->ctx, DIAG_SYNTAX, ir_place(module, token),
                             "expected ',' before this key of an annotation");
        lbi_ir_next(&value); /* its type */
        if (!read_annotation(module, function, previous.start, token, lbi_ir_next(&value),
                             sizes[function]))
            return false;
    }
    if (function < known)
        ir_function_at(module, function)->annotation_end = token.start;
    return true;
}

static bool read_annotations(struct ir_module *module)
{
    const size_t known = BUF_COUNT(module->functions, struct ir_function);

    if (module->annotation_lists.length == 0)
        return true;
    struct partial_size(*sizes)[KEY_COUNT] = lbi_ctx_allocate(module->ctx, known, sizeof *sizes);
    struct table seen = {.ctx = module->ctx};
    bool ok = sizes != NULL;
    for (size_t i = 0; i < BUF_COUNT(module->annotation_lists, struct ir_lexer); i++) {
        struct ir_lexer lexer = BUF_ITEMS(module->annotation_lists, struct ir_lexer)[i];
        while (ok && !lbi_ir_accept(&lexer, '}')) {
            const struct ir_token node = lbi_ir_next(&lexer);
            if (node.kind != IR_META)
                ok = diag_fail(
                    module->ctx, DIAG_SYNTAX, ir_place(module, node),
                    "expected a node such as !0 in !nvvm.annotations; was the IR cut short?");
            /* Linking modules lists a node once for each of them. */
            else if (lbi_table_get(&seen, node.text) == NO_INDEX)
                ok = lbi_table_put(&seen, node.text, 0) &&
                     read_annotation_node(module, lexer, node, sizes, known);
            lbi_ir_accept(&lexer, ',');
        }
    }
    lbi_table_free(&seen);
    free(sizes);
    return ok;
}

bool lbi_ir_collect_statements(struct ir_module *module)
{
    /* Annotations go first, because they say which functions are kernels. */
    if (!read_annotations(module))
        return false;
    for (size_t i = 0; i < BUF_COUNT(module->properties, struct ir_property); i++) {
        const struct ir_property *property = &BUF_ITEMS(module->properties, struct ir_property)[i];
        if (property->function != NO_INDEX && !read_property(module, property))
            return false;
    }
    return true;
}
