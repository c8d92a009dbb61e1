/* The types are those of LangRef, "Type System". Padding is left out, so no data layout is needed.
 */
#include "format/ir/type_size.h"

#include "base/limit.h"

enum { NARROW_POINTER = 4, WIDE_POINTER = 8 };

static bool read_type(const struct ir_module *module, struct ir_lexer *lexer, size_t depth,
                      uint32_t *size);

static uint32_t saturated(uint64_t size)
{
    return (uint32_t)smaller(size, UINT32_MAX);
}

static uint32_t scalar_size(struct slice name)
{
    static const struct {
        const char *name;
        uint32_t size;
    } scalars[] = {{"half", 2},   {"bfloat", 2}, {"float", 4},
                   {"double", 8}, {"fp128", 16}, {"ptr", WIDE_POINTER}};
    uint64_t bits = 0;

    for (size_t i = 0; i < COUNT_OF(scalars); i++)
        if (slice_is(name, scalars[i].name))
            return scalars[i].size;
    /* The elements of a vector of i1 share their bytes. */
    if (slice_take_prefix(&name, "i") && lbi_text_digits(name, 10, &bits))
        return saturated(bits / 8);
    return 0;
}

/* Each is read once, so a type that holds itself counts as empty there. */
static uint32_t named_size(const struct ir_module *module, struct slice name, size_t depth)
{
    const size_t index = lbi_table_get(&module->type_index, name);

    if (index == NO_INDEX)
        return 0;
    struct ir_type *type = &BUF_ITEMS(module->types, struct ir_type)[index];
    uint32_t size = 0;
    if (!type->is_read) {
        type->is_read = true;
        if (read_type(module, &type->definition, depth, &size))
            type->size = size;
    }
    return type->size;
}

/* "N x TYPE" */
static bool read_elements(const struct ir_module *module, struct ir_lexer *lexer, size_t depth,
                          uint32_t *size)
{
    uint64_t count = 0;

    if (!lbi_text_digits(lbi_ir_next(lexer).text, 10, &count) ||
        !ir_is_word(lbi_ir_next(lexer), "x") || !read_type(module, lexer, depth, size))
        return false;
    *size = saturated((uint64_t)saturated(count) * *size);
    return true;
}

/* From after a struct's opening brace to after its closing one. */
static bool read_fields(const struct ir_module *module, struct ir_lexer *lexer, size_t depth,
                        uint32_t *size)
{
    *size = 0;
    while (!lbi_ir_accept(lexer, '}')) {
        uint32_t field = 0;
        if (!read_type(module, lexer, depth, &field))
            return false;
        *size = saturated((uint64_t)*size + field);
        lbi_ir_accept(lexer, ',');
    }
    return true;
}

/* Takes "addrspace(N)" and "*", which make a pointer of what precedes them. */
static void read_pointer_marks(struct ir_lexer *lexer, uint32_t *size)
{
    for (;;) {
        if (ir_is_word(ir_peek(*lexer), "addrspace")) {
            lbi_ir_next(lexer);
            lbi_ir_accept(lexer, '(');
            /* Only global and constant memory are sure to need wide addresses. */
            const struct ir_token space = lbi_ir_next(lexer);
            *size =
                ir_is_word(space, "1") || ir_is_word(space, "4") ? WIDE_POINTER : NARROW_POINTER;
            lbi_ir_accept(lexer, ')');
            lbi_ir_accept(lexer, '*');
        } else if (lbi_ir_accept(lexer, '*')) {
            *size = WIDE_POINTER;
        } else {
            return;
        }
    }
}

static bool read_type(const struct ir_module *module, struct ir_lexer *lexer, size_t depth,
                      uint32_t *size)
{
    const struct ir_token token = lbi_ir_next(lexer);
    bool ok = true;

    if (depth == LIMIT_NESTING)
        return false;
    if (token.kind == IR_WORD)
        *size = scalar_size(token.text);
    else if (token.kind == IR_LOCAL)
        *size = named_size(module, token.text, depth + 1);
    else if (ir_is_mark(token, '['))
        ok = read_elements(module, lexer, depth + 1, size) && lbi_ir_accept(lexer, ']');
    else if (ir_is_mark(token, '{'))
        ok = read_fields(module, lexer, depth + 1, size);
    else if (ir_is_mark(token, '<') && lbi_ir_accept(lexer, '{'))
        ok = read_fields(module, lexer, depth + 1, size) && lbi_ir_accept(lexer, '>');
    else if (ir_is_mark(token, '<'))
        ok = read_elements(module, lexer, depth + 1, size) && lbi_ir_accept(lexer, '>');
    else
        return false;
    if (ok)
        read_pointer_marks(lexer, size);
    return ok;
}

uint32_t lbi_ir_type_size(const struct ir_module *module, struct ir_lexer lexer)
{
    uint32_t size = 0;

    return read_type(module, &lexer, 0, &size) ? size : 0;
}
