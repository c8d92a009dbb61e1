/* The readers only pick out names. The library has read the text before them, and the compiler
 * reads it after, so they report nothing. */
#include "programs/tune/call_graph.h"

#include "base/text.h"

struct call_graph call_graph_new(struct lb_ctx *ctx)
{
    const struct buf empty = buf_new(ctx);

    return (struct call_graph){
        .by_name = {.ctx = ctx}, .symbols = empty, .uses = empty, .reached = empty};
}

void call_graph_free(struct call_graph *graph)
{
    lbi_table_free(&graph->by_name);
    lbi_buf_free(&graph->symbols);
    lbi_buf_free(&graph->uses);
    lbi_buf_free(&graph->reached);
}

/* NO_INDEX when out of memory. */
static size_t find_or_add(struct call_graph *graph, struct slice name)
{
    const size_t known = lbi_table_get(&graph->by_name, name);
    const size_t next = BUF_COUNT(graph->symbols, struct symbol);

    if (known != NO_INDEX)
        return known;
    if (!lbi_buf_append_zeros(&graph->symbols, sizeof(struct symbol)))
        return NO_INDEX;
    return lbi_table_put(&graph->by_name, name, next) ? next : NO_INDEX;
}

static size_t declare(struct call_graph *graph, struct slice name, enum symbol_kind kind)
{
    const size_t index = find_or_add(graph, name);

    if (index != NO_INDEX && call_graph_symbol(graph, index)->kind != SYMBOL_FUNCTION)
        call_graph_symbol(graph, index)->kind = kind;
    return index;
}

static void start_body(struct call_graph *graph, size_t function)
{
    if (function == NO_INDEX)
        return;
    struct symbol *symbol = call_graph_symbol(graph, function);
    symbol->kind = SYMBOL_FUNCTION;
    symbol->first_use = BUF_COUNT(graph->uses, size_t);
    symbol->use_count = 0;
}

static void add_use(struct call_graph *graph, size_t function, size_t used)
{
    if (function == NO_INDEX || used == NO_INDEX)
        return;
    if (lbi_buf_append(&graph->uses, &used, sizeof used))
        call_graph_symbol(graph, function)->use_count++;
}

static void visit(struct call_graph *graph, size_t index)
{
    struct symbol *symbol = call_graph_symbol(graph, index);

    if (symbol->last_walk == graph->walk_count)
        return;
    symbol->last_walk = graph->walk_count;
    lbi_buf_append(&graph->reached, &index, sizeof index);
}

const struct buf *call_graph_reach(struct call_graph *graph, struct slice name)
{
    const size_t start = lbi_table_get(&graph->by_name, name);

    graph->walk_count++;
    graph->reached.length = 0;
    if (start != NO_INDEX)
        visit(graph, start);
    for (size_t next = 0; next < BUF_COUNT(graph->reached, size_t); next++) {
        const struct symbol *user =
            call_graph_symbol(graph, BUF_ITEMS(graph->reached, size_t)[next]);
        for (size_t i = 0; i < user->use_count; i++)
            visit(graph, BUF_ITEMS(graph->uses, size_t)[user->first_use + i]);
    }
    return &graph->reached;
}

/* ---- PTX, where a name is declared before it is used ---- */

static size_t skip_ptx_string(struct slice text, size_t at)
{
    for (at++; at < text.length && text.data[at] != '"'; at++)
        if (text.data[at] == '\\')
            at++;
    return at + 1;
}

/* A word, with the '.' or '%' that it starts with, or any other character. Empty at the end. */
static struct slice next_ptx_token(struct slice text, size_t *at)
{
    while (*at < text.length) {
        const uint8_t first = text.data[*at];
        const uint8_t second = slice_at(text, *at + 1);

        if (is_space(first)) {
            ++*at;
        } else if (first == '/' && second == '/') {
            *at = slice_find(text, *at, '\n');
        } else if (first == '/' && second == '*') {
            *at = lbi_text_search(text, *at + 2, "*/") + 2;
        } else if (first == '"') {
            *at = skip_ptx_string(text, *at);
        } else {
            const size_t start = (*at)++;
            if (is_word_character(first) || first == '.' || first == '%')
                while (is_word_character(slice_at(text, *at)))
                    ++*at;
            return slice_range(text, start, *at);
        }
    }
    return slice_of("");
}

static bool is_ptx_name(struct slice token)
{
    return is_word_character(token.data[0]) && !is_digit(token.data[0]);
}

/* From behind the opening brace to behind the closing one. */
static void read_ptx_body(struct call_graph *graph, size_t function, struct slice text, size_t *at)
{
    size_t depth = 1;

    start_body(graph, function);
    while (depth > 0 && *at < text.length) {
        const struct slice token = next_ptx_token(text, at);
        if (slice_is(token, "{"))
            depth++;
        else if (slice_is(token, "}"))
            depth--;
        else if (slice_is(token, "call") && function != NO_INDEX)
            call_graph_symbol(graph, function)->has_call = true;
        else if (token.length > 0 && is_ptx_name(token))
            add_use(graph, function, lbi_table_get(&graph->by_name, token));
    }
}

/* What has been read of one declaration outside any function. */
struct ptx_declaration {
    bool is_extern, is_visible, is_shared, is_function;
    size_t parentheses;
    size_t function;
};

static void take_ptx_name(struct call_graph *graph, struct ptx_declaration *declaration,
                          struct slice name)
{
    if (declaration->parentheses > 0)
        return;
    if (declaration->is_function && declaration->function == NO_INDEX)
        declaration->function = declare(graph, name, SYMBOL_EXTERNAL_FUNCTION);
    else if (declaration->is_extern && declaration->is_shared)
        declare(graph, name, SYMBOL_DYNAMIC_SHARED);
}

void call_graph_read_ptx(struct call_graph *graph, struct slice text)
{
    const struct ptx_declaration fresh = {.function = NO_INDEX};
    struct ptx_declaration declaration = fresh;
    bool in_pragma = false; /* a kernel's header may hold one, which ends with its own semicolon */
    size_t at = 0;

    for (struct slice token = next_ptx_token(text, &at); token.length > 0;
         token = next_ptx_token(text, &at)) {
        if (slice_is(token, "{")) {
            if (declaration.function != NO_INDEX)
                call_graph_symbol(graph, declaration.function)->is_local = !declaration.is_visible;
            read_ptx_body(graph, declaration.function, text, &at);
            declaration = fresh;
        } else if (slice_is(token, ";")) {
            if (!in_pragma)
                declaration = fresh;
            in_pragma = false;
        } else if (slice_is(token, ".pragma")) {
            in_pragma = true;
        } else if (slice_is(token, ".entry") || slice_is(token, ".func")) {
            declaration.is_function = true;
        } else if (slice_is(token, ".extern")) {
            declaration.is_extern = true;
        } else if (slice_is(token, ".visible") || slice_is(token, ".weak")) {
            declaration.is_visible = true;
        } else if (slice_is(token, ".shared")) {
            declaration.is_shared = true;
        } else if (slice_is(token, "(")) {
            declaration.parentheses++;
        } else if (slice_is(token, ")") && declaration.parentheses > 0) {
            declaration.parentheses--;
        } else if (is_ptx_name(token)) {
            take_ptx_name(graph, &declaration, token);
        }
    }
}

/* ---- LLVM IR as LLVM prints it: a global, a function's header or an instruction to a line ---- */

/* The next @name in the line, without its quotes. Empty if there is none. */
static struct slice next_ir_global(struct slice line, size_t *at)
{
    const size_t start = slice_find(line, *at, '@') + 1;
    size_t end = start;

    if (start >= line.length) {
        *at = line.length;
        return slice_of("");
    }
    if (line.data[start] == '"') {
        *at = slice_find(line, start + 1, '"');
        return slice_range(line, start + 1, *at);
    }
    while (is_word_character(slice_at(line, end)) || slice_at(line, end) == '.' ||
           slice_at(line, end) == '-')
        end++;
    *at = end;
    return slice_range(line, start, end);
}

static bool is_dynamic_lds(struct slice line)
{
    return lbi_text_contains(line, " external ") &&
           lbi_text_contains(line, "addrspace(3) global [0 x");
}

/* The next group of attributes in the line, such as #2. Empty if there is none. */
static struct slice next_ir_group(struct slice line, size_t *at)
{
    const size_t start = slice_find(line, *at, '#');

    if (start >= line.length)
        return slice_of("");
    *at = start + 1;
    while (is_digit(slice_at(line, *at)))
        ++*at;
    return slice_range(line, start, *at);
}

static bool states_registers(struct slice line)
{
    return lbi_text_contains(line, "\"amdgpu-num-vgpr\"") ||
           lbi_text_contains(line, "\"amdgpu-num-sgpr\"");
}

/* A function uses its groups of attributes as it does any other name. */
static size_t read_ir_header(struct call_graph *graph, struct slice line)
{
    size_t at = 0;
    const size_t function = find_or_add(graph, next_ir_global(line, &at));

    if (function == NO_INDEX)
        return NO_INDEX;
    start_body(graph, function);
    call_graph_symbol(graph, function)->is_local = slice_starts(line, "define internal ");
    for (struct slice group = next_ir_group(line, &at); group.length > 0;
         group = next_ir_group(line, &at))
        add_use(graph, function, find_or_add(graph, group));
    if (states_registers(line))
        add_use(graph, function, declare(graph, line, SYMBOL_REGISTER_BUDGET));
    return function;
}

void call_graph_read_ir(struct call_graph *graph, struct slice text)
{
    size_t function = NO_INDEX;
    struct slice line;

    while (lbi_text_next_item(&text, '\n', &line)) {
        size_t at = 0;

        line = lbi_text_trim(line);
        struct slice name = next_ir_global(line, &at);
        if (slice_starts(line, "define ")) {
            function = read_ir_header(graph, line);
        } else if (slice_starts(line, "attributes ") && states_registers(line)) {
            at = 0;
            declare(graph, next_ir_group(line, &at), SYMBOL_REGISTER_BUDGET);
        } else if (slice_starts(line, "declare ") && !slice_starts(name, "llvm.")) {
            declare(graph, name, SYMBOL_EXTERNAL_FUNCTION);
        } else if (slice_starts(line, "@") && is_dynamic_lds(line)) {
            declare(graph, name, SYMBOL_DYNAMIC_SHARED);
        } else if (slice_starts(line, "}")) {
            function = NO_INDEX;
        } else if (function != NO_INDEX && !slice_starts(line, ";")) {
            for (; name.length > 0; name = next_ir_global(line, &at))
                add_use(graph, function, find_or_add(graph, name));
        }
    }
}
