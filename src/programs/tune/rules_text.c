#include "programs/tune/rules_text.h"

#include "base/text.h"

static size_t start_of_line(struct slice text, size_t at)
{
    while (at > 0 && text.data[at - 1] != '\n')
        at--;
    return at;
}

/* The start of the next line, or the end of the text. */
static size_t end_of_line(struct slice text, size_t at)
{
    return (size_t)smaller(slice_find(text, at, '\n') + 1, text.length);
}

static size_t end_of_last_line(struct slice text, const struct node *node)
{
    return end_of_line(text, node->end - 1);
}

static bool is_own_comment(const struct rules_text *rules, const char *program, struct slice line)
{
    char words[64];

    line = lbi_text_trim(line);
    (void)snprintf(words, sizeof words, "# %s: ", program);
    if (slice_starts(line, words))
        return true;
    /* In version 0.1 of ptx-tune, only the file's heading names the program. */
    (void)snprintf(words, sizeof words, "# Written by %s for ", program);
    return slice_starts(lbi_text_without_mark(rules->text), words) &&
           slice_starts(line, "# registers ");
}

/* False for a key that no tuner writes. */
static bool is_own_key(struct slice key)
{
    static const char *const keys[] = {"kernel",     "symbol",       "arch", "max_threads",
                                       "min_blocks", "waves_per_eu", "strip"};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (slice_is(key, keys[i]))
            return true;
    return false;
}

static struct slice text_of(const struct node *rule, const char *key, const char *other_key)
{
    const struct node *value = lbi_node_find(rule, key);

    if (!value && other_key)
        value = lbi_node_find(rule, other_key);
    return value && value->kind == NODE_SCALAR ? value->text : slice_of("");
}

static uint64_t number_of(struct slice text)
{
    uint64_t number = 0;
    return lbi_text_digits(text, 10, &number) ? number : 0;
}

/* `earlier_end` is where the rule before it ends: text of that one may look like a comment. */
static void take_if_own(struct rules_text *rules, const char *program, const struct node *node,
                        size_t earlier_end)
{
    const size_t line = start_of_line(rules->text, node->start);

    if (line == 0 || !slice_is(lbi_text_trim(slice_range(rules->text, line, node->start)), "-"))
        return;
    const size_t above = start_of_line(rules->text, line - 1);
    if (above < earlier_end ||
        !is_own_comment(rules, program, slice_range(rules->text, above, line)))
        return;
    for (const struct node *key = node_first(node); key; key = node_next_key(key))
        if (!is_own_key(key->text))
            return;
    const struct own_rule rule = {.node = node,
                                  .start = above,
                                  .end = end_of_last_line(rules->text, node),
                                  .name = text_of(node, "kernel", "symbol"),
                                  .arch = text_of(node, "arch", NULL),
                                  .threads = number_of(text_of(node, "max_threads", NULL)),
                                  .budget = number_of(text_of(node, "min_blocks", "waves_per_eu")),
                                  .strips_budget = lbi_node_find(node, "strip") != NULL};
    lbi_buf_append(&rules->own_rules, &rule, sizeof rule);
}

/* Comments that are indented under the last rule belong to it. */
static size_t skip_inner_comments(const struct rules_text *rules, size_t line)
{
    for (;;) {
        const size_t first = lbi_text_skip_blanks(rules->text, line);
        if (slice_at(rules->text, first) != '#' || first - line <= (size_t)rules->indent)
            return line;
        line = end_of_line(rules->text, first);
    }
}

static void read_list(struct rules_text *rules, const char *program, const struct node *key)
{
    const struct node *list = node_value(key);

    rules->has_list = true;
    if (list->child_count > 0) {
        const size_t line = start_of_line(rules->text, node_first(list)->start);
        const size_t dash = (size_t)smaller(list->start, lbi_text_skip_blanks(rules->text, line));
        rules->indent = (int)(dash - start_of_line(rules->text, dash));
        rules->insert_at = skip_inner_comments(rules, end_of_last_line(rules->text, list));
        size_t earlier_end = 0;
        for (const struct node *rule = node_first(list); rule; rule = node_next(rule)) {
            take_if_own(rules, program, rule, earlier_end);
            earlier_end = rule->end;
        }
        return;
    }
    rules->cut = slice_find(rules->text, key->end, ':') + 1;
    rules->cut_end = (size_t)larger(rules->cut, list->end);
    if (slice_find(rules->text, rules->cut, '#') < list->start)
        rules->cut = list->start;
    rules->insert_at = end_of_line(rules->text, rules->cut_end);
}

static bool has_text_in_brackets(struct slice text, const struct node *list)
{
    return list->flow && (list->child_count > 0 || slice_find(text, list->start, '#') < list->end);
}

bool rules_text_read(struct rules_text *rules, struct lb_ctx *ctx, struct reporter *reporter,
                     const char *path, struct slice text)
{
    *rules = (struct rules_text){.text = text,
                                 .own_rules = buf_new(ctx),
                                 .line_end = lbi_text_line_end(text, end_of_line(text, 0)),
                                 .indent = 2,
                                 .insert_at = text.length};
    if (!lbi_document_read(&rules->document, ctx,
                           (struct lb_location){.file = path, .line = 1, .column = 1}, text))
        return false;
    const struct node *root = lbi_document_root(&rules->document);
    if (!root)
        return true;
    const struct node *key = lbi_node_find_key(root, "rules");
    if (root->flow || (key && has_text_in_brackets(text, node_value(key))))
        return report_usage(reporter,
                            "cannot add to the rules in '%s', which stand in brackets; start each "
                            "with '- ' on a line of its own, or name another file",
                            path);
    rules->top_indent = (int)node_first(root)->column;
    rules->indent += rules->top_indent;
    if (key)
        read_list(rules, reporter->program, key);
    else
        rules->insert_at = end_of_last_line(text, root);
    return ctx_can_go_on(ctx);
}

void rules_text_free(struct rules_text *rules)
{
    lbi_document_free(&rules->document);
    lbi_buf_free(&rules->own_rules);
}

static void copy_comments_in(const struct rules_text *rules, struct slice gap, struct buf *out)
{
    for (size_t start = slice_find(gap, 0, '#'); start < gap.length;) {
        const size_t end = end_of_line(gap, start);
        lbi_buf_printf(out, "%*s", rules->indent, "");
        lbi_buf_append_slice(out, lbi_text_trim(slice_range(gap, start, end)));
        lbi_buf_append_text(out, rules->line_end);
        start = slice_find(gap, end, '#');
    }
}

/* Between a rule's scalars, a '#' can only start a comment. Nodes lie in the order of the text. */
void rules_text_copy_comments(const struct rules_text *rules, const struct own_rule *rule,
                              struct buf *out)
{
    const struct node *last = BUF_ITEMS(rules->document.nodes, struct node) +
                              BUF_COUNT(rules->document.nodes, struct node);
    size_t at = rule->node->start;

    for (const struct node *node = rule->node; node < last && node->start < rule->end; node++) {
        if (node->kind != NODE_SCALAR)
            continue;
        copy_comments_in(rules, slice_range(rules->text, at, node->start), out);
        at = node->end;
    }
    copy_comments_in(rules, slice_range(rules->text, at, rule->end), out);
}
