/* Which functions and arrays each function of a module names. A compiler's figures leave out some
 * of what a kernel reaches, and this is how a tuner knows. */
#ifndef LB_PROGRAMS_TUNE_CALL_GRAPH_H
#define LB_PROGRAMS_TUNE_CALL_GRAPH_H

#include "base/buf.h"
#include "base/table.h"

enum symbol_kind {
    SYMBOL_OTHER,
    SYMBOL_FUNCTION,
    SYMBOL_EXTERNAL_FUNCTION, /* with no body in this module */
    SYMBOL_DYNAMIC_SHARED,    /* an array whose size the launch gives */
    SYMBOL_REGISTER_BUDGET    /* attributes of IR that state a number of registers */
};

struct symbol {
    enum symbol_kind kind;
    bool has_call; /* direct or not; known only for PTX */
    bool is_local; /* a function that no other module can name */
    size_t first_use, use_count;
    size_t last_walk;
};

struct call_graph {
    struct table by_name;
    struct buf symbols;
    struct buf uses; /* of indexes of symbols */
    struct buf reached;
    size_t walk_count;
};

struct call_graph call_graph_new(struct lb_ctx *ctx);
void call_graph_free(struct call_graph *graph);
/* The text must outlive the graph. A failure to allocate is left in the context. */
void call_graph_read_ptx(struct call_graph *graph, struct slice text);
void call_graph_read_ir(struct call_graph *graph, struct slice text);
/* The indexes of the function `name` and of all that it reaches, each once, until the next call. */
const struct buf *call_graph_reach(struct call_graph *graph, struct slice name);

static inline struct symbol *call_graph_symbol(const struct call_graph *graph, size_t index)
{
    return &BUF_ITEMS(graph->symbols, struct symbol)[index];
}

#endif
