#include "base/document.h"

#include <yaml.h>

#include "base/limit.h"
#include "base/text.h"
#include "base/typo.h"

/* A list or map whose end has not been read. Both are indexes of nodes. */
struct open_node {
    size_t node, last_child;
};

struct builder {
    struct document *document;
    struct slice text;
    /* libyaml counts characters; these two turn its counts into byte offsets. */
    size_t characters, bytes;
    bool has_anchor;
    size_t depth;
    struct open_node open[LIMIT_NESTING];
};

/* Moves from the last place that was asked for, which is near. */
static size_t byte_offset(struct builder *builder, size_t characters)
{
    const struct slice text = builder->text;

    while (builder->characters < characters && builder->bytes < text.length) {
        builder->characters++;
        builder->bytes++;
        while (is_utf8_tail(slice_at(text, builder->bytes)))
            builder->bytes++;
    }
    while (builder->characters > characters && builder->bytes > 0) {
        builder->characters--;
        builder->bytes--;
        while (builder->bytes > 0 && is_utf8_tail(text.data[builder->bytes]))
            builder->bytes--;
    }
    return builder->bytes;
}

static struct lb_location place_of(const struct document *document, size_t line, size_t column)
{
    if (document->origin.line == 0)
        return document->origin;
    return at_line(document->origin, document->origin.line + line, column + 1);
}

static struct lb_location place_of_mark(const struct builder *builder, yaml_mark_t mark)
{
    return place_of(builder->document, mark.line, mark.column);
}

struct lb_location lbi_document_place(const struct document *document, const struct node *node)
{
    return place_of(document, node->line, node->column);
}

static void link_to_parent(struct builder *builder, size_t child)
{
    struct node *nodes = BUF_ITEMS(builder->document->nodes, struct node);
    struct open_node *open = &builder->open[builder->depth - 1];

    if (nodes[open->node].child_count > 0)
        nodes[open->last_child].to_next = child - open->last_child;
    nodes[open->node].child_count++;
    open->last_child = child;
}

static bool add_node(struct builder *builder, const yaml_event_t *event, struct node node)
{
    struct document *document = builder->document;
    const size_t index = BUF_COUNT(document->nodes, struct node);

    if (builder->depth == 0 && index > 0) {
        if (node.kind == NODE_SCALAR && node.text.length == 0)
            return true; /* nothing but a closing "---" */
        return diag_fail(document->ctx, DIAG_SYNTAX, place_of_mark(builder, event->start_mark),
                         "a second YAML document starts here; there must be one");
    }
    node.start = byte_offset(builder, event->start_mark.index);
    node.end = byte_offset(builder, event->end_mark.index);
    node.line = (uint32_t)event->start_mark.line;
    node.column = (uint32_t)event->start_mark.column;
    if (!lbi_buf_append(&document->nodes, &node, sizeof node))
        return false;
    if (builder->depth > 0)
        link_to_parent(builder, index);
    if (node.kind == NODE_SCALAR)
        return true;
    if (builder->depth == LIMIT_NESTING)
        return diag_fail(document->ctx, DIAG_LIMIT, place_of_mark(builder, event->start_mark),
                         "YAML is nested deeper than the limit of %u", LIMIT_NESTING);
    builder->open[builder->depth++].node = index;
    return true;
}

/* A block collection's end event stands at the next token, past any comments. */
static void close_node(struct builder *builder, const yaml_event_t *event)
{
    struct node *nodes = BUF_ITEMS(builder->document->nodes, struct node);
    struct node *node = &nodes[builder->open[--builder->depth].node];

    if (node->flow || node->child_count == 0)
        node->end = byte_offset(builder, event->end_mark.index);
    else
        node->end = nodes[builder->open[builder->depth].last_child].end;
}

bool lbi_document_fail_on_merge(struct lb_ctx *ctx, struct lb_location at)
{
    return diag_fail(ctx, DIAG_SYNTAX, at,
                     "YAML merge keys ('<<') are not supported; write the keys out");
}

/* The innermost key whose value is being read, or NULL. */
static const struct node *current_key(const struct builder *builder)
{
    const struct node *nodes = BUF_ITEMS(builder->document->nodes, struct node);

    for (size_t depth = builder->depth; depth-- > 0;) {
        const struct node *map = &nodes[builder->open[depth].node];
        if (map->kind != NODE_MAP)
            continue;
        /* A list or map that is still open is the last child, and directly follows its key. */
        const struct node *last = &nodes[builder->open[depth].last_child];
        if (depth + 1 < builder->depth)
            return last - 1;
        return map->child_count % 2 == 1 ? last : NULL;
    }
    return NULL;
}

/* Without an anchor before it, a '*' is meant as text. */
static bool fail_on_alias(const struct builder *builder, yaml_mark_t mark)
{
    struct lb_ctx *ctx = builder->document->ctx;
    const struct node *key = current_key(builder);

    if (key && slice_is(key->text, "<<"))
        return lbi_document_fail_on_merge(ctx, lbi_document_place(builder->document, key));
    if (builder->has_anchor)
        return diag_fail(ctx, DIAG_SYNTAX, place_of_mark(builder, mark),
                         "YAML aliases are not supported; write the value out, or if the '*' is "
                         "text, put it in quotes");
    return diag_fail(ctx, DIAG_SYNTAX, place_of_mark(builder, mark),
                     "YAML reads a leading '*' as an alias, and aliases are not supported; "
                     "put the text in quotes, as in \"*gemm*\"");
}

static bool has_anchor(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return event->data.scalar.anchor != NULL;
    case YAML_SEQUENCE_START_EVENT:
        return event->data.sequence_start.anchor != NULL;
    case YAML_MAPPING_START_EVENT:
        return event->data.mapping_start.anchor != NULL;
    default:
        return false;
    }
}

static bool take_event(struct builder *builder, const yaml_event_t *event)
{
    if (has_anchor(event))
        builder->has_anchor = true;
    switch (event->type) {
    case YAML_SCALAR_EVENT: {
        const size_t length = event->data.scalar.length;
        const char *copy = lbi_arena_copy(&builder->document->strings,
                                          slice_make(event->data.scalar.value, length));
        if (!copy)
            return false;
        return add_node(builder, event,
                        (struct node){.kind = NODE_SCALAR, .text = slice_make(copy, length)});
    }
    case YAML_SEQUENCE_START_EVENT:
        return add_node(
            builder, event,
            (struct node){.kind = NODE_LIST,
                          .flow = event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE});
    case YAML_MAPPING_START_EVENT:
        return add_node(
            builder, event,
            (struct node){.kind = NODE_MAP,
                          .flow = event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE});
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        if (builder->depth > 0)
            close_node(builder, event);
        return true;
    case YAML_ALIAS_EVENT:
        return fail_on_alias(builder, event->start_mark);
    default:
        return true;
    }
}

static size_t line_start(struct slice text, size_t offset)
{
    while (offset > 0 && text.data[offset - 1] != '\n')
        offset--;
    return offset;
}

/* On the line of the byte at `offset`, or on the one before, which YAML may have joined to it. */
static const struct look_alike *find_look_alike(struct slice text, size_t offset)
{
    size_t start = line_start(text, offset);

    if (start > 0)
        start = line_start(text, start - 1);
    const struct slice lines = slice_range(text, start, slice_find(text, offset, '\n'));
    return lbi_look_alike_in(start == 0 ? lbi_text_without_mark(lines) : lines);
}

static bool fail_on_syntax(struct builder *builder, const yaml_parser_t *parser)
{
    struct lb_ctx *ctx = builder->document->ctx;

    /* Some of libyaml's failures to allocate set no error. */
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return lbi_diag_no_memory(ctx);
    if (parser->error == YAML_READER_ERROR) {
        const struct slice before = slice_range(
            builder->text, 0, (size_t)smaller(parser->problem_offset, builder->text.length));
        const size_t column = before.length - line_start(before, before.length);
        return diag_fail(ctx, DIAG_SYNTAX,
                         place_of(builder->document, (size_t)lbi_text_count_lines(before), column),
                         "invalid YAML: %s; the text must be UTF-8", parser->problem);
    }
    if (parser->context && strstr(parser->context, "alias"))
        return fail_on_alias(builder, parser->context_mark);

    const struct lb_location at = place_of_mark(builder, parser->problem_mark);
    const size_t offset = byte_offset(builder, parser->problem_mark.index);
    const struct look_alike *stray = find_look_alike(builder->text, offset);
    lbi_diag_begin(ctx, AS_FATAL, DIAG_SYNTAX, at, "invalid YAML: %s", parser->problem);
    if (slice_at(builder->text, offset) == '\t')
        lbi_diag_note(ctx, at, "indent with spaces, not tabs");
    else if (slice_starts(slice_from(builder->text, offset), "```"))
        lbi_diag_note(ctx, at, "this is Markdown's fence around the text; delete it");
    else if (stray)
        lbi_diag_note(ctx, at, "this line or the one above holds %s; %s", stray->name, stray->cure);
    else if (strstr(parser->problem, "escape"))
        lbi_diag_note(ctx, at, "put text that holds a backslash in single quotes");
    else if (parser->context)
        lbi_diag_note(ctx, place_of_mark(builder, parser->context_mark), "%s that starts here",
                      parser->context);
    return diag_end_false(ctx);
}

bool lbi_document_read(struct document *document, struct lb_ctx *ctx, struct lb_location origin,
                       struct slice text)
{
    struct builder builder = {.document = document, .text = text};
    yaml_parser_t parser;
    bool ok = true;

    *document = (struct document){ctx, origin, buf_new(ctx), {.ctx = ctx}};
    if (text.length > LIMIT_DOCUMENT)
        return diag_fail(ctx, DIAG_LIMIT, origin,
                         "the YAML text is larger than the limit of 256 MiB");
    if (!yaml_parser_initialize(&parser))
        return lbi_diag_no_memory(ctx);
    builder.bytes = text.length - lbi_text_without_mark(text).length;
    yaml_parser_set_input_string(&parser, text.data, text.length);
    for (bool more = true; ok && more;) {
        yaml_event_t event;
        if (yaml_parser_parse(&parser, &event)) {
            more = event.type != YAML_STREAM_END_EVENT;
            ok = take_event(&builder, &event);
            yaml_event_delete(&event);
        } else {
            ok = fail_on_syntax(&builder, &parser);
        }
    }
    yaml_parser_delete(&parser);
    return ok;
}

void lbi_document_free(struct document *document)
{
    lbi_buf_free(&document->nodes);
    lbi_arena_free(&document->strings);
}

const struct node *lbi_document_root(const struct document *document)
{
    const struct node *root = BUF_ITEMS(document->nodes, struct node);
    return !root || (root->kind == NODE_SCALAR && root->text.length == 0) ? NULL : root;
}

const struct node *lbi_node_find_key(const struct node *map, const char *name)
{
    if (map && map->kind == NODE_MAP)
        for (const struct node *key = node_first(map); key; key = node_next_key(key))
            if (slice_is(key->text, name))
                return key;
    return NULL;
}

const struct node *lbi_node_find(const struct node *map, const char *name)
{
    const struct node *key = lbi_node_find_key(map, name);
    return key ? node_value(key) : NULL;
}
