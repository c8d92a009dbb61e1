/* A YAML document as a tree whose nodes know their bytes, so that it can be spliced. */
#ifndef LB_BASE_DOCUMENT_H
#define LB_BASE_DOCUMENT_H

#include "base/arena.h"
#include "base/buf.h"

enum node_kind { NODE_SCALAR, NODE_LIST, NODE_MAP };

struct node {
    enum node_kind kind;
    bool flow;         /* written in brackets or braces */
    struct slice text; /* of a scalar, with its escapes read */
    size_t start, end;
    uint32_t line, column;
    /* Nodes lie in one array, each before its children. A map's are key, value, key... */
    size_t to_next; /* how far on its next sibling lies; 0 for the last */
    size_t child_count;
};

struct document {
    struct lb_ctx *ctx;
    struct lb_location origin; /* the file, and the line that the text starts on */
    struct buf nodes;
    struct arena strings;
};

/* Where `origin` has no line, all places are reported as `origin` itself.
 * Free the document whether or not this succeeds. */
bool lbi_document_read(struct document *document, struct lb_ctx *ctx, struct lb_location origin,
                       struct slice text);
void lbi_document_free(struct document *document);
/* NULL for an empty document. */
const struct node *lbi_document_root(const struct document *document);
struct lb_location lbi_document_place(const struct document *document, const struct node *node);
/* Refuses the merge key, "<<". Always false. */
bool lbi_document_fail_on_merge(struct lb_ctx *ctx, struct lb_location at);

static inline const struct node *node_first(const struct node *node)
{
    return node && node->child_count > 0 ? node + 1 : NULL;
}

static inline const struct node *node_next(const struct node *node)
{
    return node->to_next > 0 ? node + node->to_next : NULL;
}

static inline const struct node *node_value(const struct node *key)
{
    return key + key->to_next;
}

static inline const struct node *node_next_key(const struct node *key)
{
    return node_next(node_value(key));
}

/* The key `name` of a map; NULL if it is absent, or `map` is NULL or no map. */
const struct node *lbi_node_find_key(const struct node *map, const char *name);
const struct node *lbi_node_find(const struct node *map, const char *name);

#endif
