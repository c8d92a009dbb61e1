#include "model/demangle.h"

#include <errno.h>
#include <setjmp.h>
#include <stdlib.h>

/* Keeps libiberty.h from declaring its own basename. */
#define HAVE_DECL_BASENAME 1
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

enum {
    /* libiberty recurses and keeps its tables on the stack. The longest real names have 2,500
       bytes. */
    LONGEST_SYMBOL = 4096,
    FEW_REFERENCES = 16
};

struct collector {
    struct buf *out;
    jmp_buf give_up;
};

/* The callback has no way to say "stop" but to jump out. */
static void collect(const char *text, size_t length, void *user)
{
    struct collector *collector = user;
    if (collector->out->length > LONGEST_NAME || !lbi_buf_append(collector->out, text, length))
        longjmp(collector->give_up, 1);
}

struct tree_walk {
    uintptr_t nodes, size; /* the block that holds every node */
    size_t steps_left;
};

/* Returns whether the walk ended within its steps. A later libiberty may add kinds of leaf, so only
 * a pointer into the block is followed. */
static bool walk_tree(struct tree_walk *walk, const struct demangle_component *node)
{
    if ((uintptr_t)node - walk->nodes >= walk->size)
        return true;
    if (walk->steps_left == 0)
        return false;
    walk->steps_left--;
    switch (node->type) {
    case DEMANGLE_COMPONENT_NAME:
    case DEMANGLE_COMPONENT_SUB_STD:
    case DEMANGLE_COMPONENT_OPERATOR:
    case DEMANGLE_COMPONENT_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_NUMBER:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
        return true;
    case DEMANGLE_COMPONENT_LAMBDA:
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
        return walk_tree(walk, node->u.s_unary_num.sub);
    default:
        return walk_tree(walk, node->u.s_binary.left) && walk_tree(walk, node->u.s_binary.right);
    }
}

/* To print a pack, libiberty searches the expanded tree, and prints nothing while it does. */
static bool expands_within_limit(const char *symbol, int options, struct lb_ctx *ctx)
{
    void *nodes = NULL;
    size_t references = 0;

    /* Each back-reference starts with an S, and a few cannot expand far. */
    for (const char *at = strchr(symbol, 'S'); at; at = strchr(at + 1, 'S'))
        references++;
    if (references <= FEW_REFERENCES)
        return true;
    errno = 0;
    const struct demangle_component *root = cplus_demangle_v3_components(symbol, options, &nodes);
    if (!root) {
        if (errno == ENOMEM)
            lbi_diag_no_memory(ctx);
        return false;
    }
    /* libiberty allocates two nodes for each byte of the symbol. */
    struct tree_walk walk = {(uintptr_t)nodes, 2 * strlen(symbol) * sizeof *root, LONGEST_NAME};
    const bool within = walk_tree(&walk, root);
    free(nodes);
    return within;
}

static bool may_be_rust(const char *symbol)
{
    return symbol[1] == 'R' || strstr(symbol, "17h");
}

/* Rust goes first: its older scheme is also valid C++, with a hash at the end. */
static bool demangle(const char *symbol, int options, struct buf *out)
{
    struct collector collector = {.out = out};

    if (setjmp(collector.give_up) != 0)
        return false;
    if (may_be_rust(symbol) && rust_demangle_callback(symbol, 0, collect, &collector))
        return true;
    out->length = 0;
    if (!expands_within_limit(symbol, options, out->ctx))
        return false;
    return cplus_demangle_v3_callback(symbol, options, collect, &collector) != 0;
}

bool lbi_demangle(struct slice symbol, enum demangle_form form, struct buf *out)
{
    const int options = form == DEMANGLE_SIGNATURE ? DMGL_PARAMS | DMGL_RET_DROP : 0;
    char text[LONGEST_SYMBOL + 1];

    if (symbol.length > LONGEST_SYMBOL)
        return false;
    memcpy(text, symbol.data, symbol.length);
    text[symbol.length] = '\0';
    return demangle(text, options | DMGL_NO_RECURSE_LIMIT, out);
}
