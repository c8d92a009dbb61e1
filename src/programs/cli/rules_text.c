/* A rules file as text to splice: who wrote each rule, and where new ones go. */
#include <stdlib.h>

#include "base/text.h"
#include "programs/cli/memory.h"
#include "programs/cli/rules.h"

/* ---- Reading ---- */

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

/* `earlier_end` is where the rule before it ends: text of that one may look like a comment. */
static void read_place(const struct rules_text *file, struct stored_rule *rule, size_t earlier_end)
{
    const struct slice text = file->text;
    const size_t line = start_of_line(text, rule->node->start);

    rule->start = line;
    rule->end = end_of_last_line(text, rule->node);
    if (line == 0 || !slice_is(lbi_text_trim(slice_range(text, line, rule->node->start)), "-"))
        return;
    const size_t above = start_of_line(text, line - 1);
    if (above < earlier_end)
        return;
    rule->mark = mark_read(slice_range(text, above, line), rule->node);
    if (rule->mark.author.length > 0)
        rule->start = above;
}

static struct slice text_of(const struct node *value)
{
    return value && value->kind == NODE_SCALAR ? value->text : slice_of("");
}

static void read_rules(struct rules_text *file, const struct node *list)
{
    size_t earlier_end = 0;

    for (const struct node *node = node_first(list); node; node = node_next(node)) {
        const struct node *symbol = lbi_node_find(node, "symbol");
        struct stored_rule rule = {.node = node,
                                   .mark.author = slice_of(""),
                                   .name = text_of(symbol ? symbol : lbi_node_find(node, "kernel")),
                                   .arch = text_of(lbi_node_find(node, "arch")),
                                   .is_symbol = symbol != NULL,
                                   .has_arch = lbi_node_find(node, "arch") != NULL};
        if (!file->is_in_brackets)
            read_place(file, &rule, earlier_end);
        lbi_buf_append(&file->stored, &rule, sizeof rule);
        earlier_end = node->end;
    }
}

/* Comments that are indented under a rule belong to it. */
static size_t skip_inner_comments(const struct rules_text *file, size_t line)
{
    for (;;) {
        const size_t first = lbi_text_skip_blanks(file->text, line);
        if (slice_at(file->text, first) != '#' || first - line <= (size_t)file->indent)
            return line;
        line = end_of_line(file->text, first);
    }
}

static void read_list(struct rules_text *file, const struct node *key)
{
    const struct node *list = node_value(key);
    const struct slice text = file->text;

    file->has_list = true;
    file->cut = slice_find(text, key->end, ':') + 1;
    if (list->flow && (list->child_count > 0 || slice_find(text, list->start, '#') < list->end))
        file->is_in_brackets = true;
    read_rules(file, list);
    if (list->child_count > 0) {
        const size_t line = start_of_line(text, node_first(list)->start);
        const size_t dash = (size_t)smaller(list->start, lbi_text_skip_blanks(text, line));
        file->indent = (int)(dash - start_of_line(text, dash));
        file->list_start = end_of_line(text, key->end);
        file->list_end = skip_inner_comments(file, end_of_last_line(text, list));
        return;
    }
    file->cut_end = (size_t)larger(file->cut, list->end);
    if (slice_find(text, file->cut, '#') < list->start)
        file->cut = list->start;
    file->list_end = end_of_line(text, file->cut_end);
}

static void read_layout(struct rules_text *file, const struct node *root)
{
    const struct node *key = lbi_node_find_key(root, "rules");

    file->is_in_brackets = root->flow;
    if (root->child_count > 0)
        file->top_indent = (int)node_first(root)->column;
    file->indent += file->top_indent;
    if (key)
        read_list(file, key);
    else
        file->list_end = end_of_last_line(file->text, root);
}

/* Warnings about the file are for the programs that apply it. */
static void pass_on_error(void *reporter, const struct lb_diag *diag)
{
    if (strcmp(diag->id, "out-of-memory") == 0)
        out_of_memory();
    if (reporter && diag->severity == LB_ERROR)
        report_diag(reporter, diag);
}

struct lb_ctx *rules_context_new(struct reporter *reporter)
{
    return must(lb_ctx_new(pass_on_error, reporter));
}

bool rules_text_read(struct rules_text *file, struct reporter *reporter, const char *path,
                     struct slice text)
{
    const struct lb_input input = {
        .size = sizeof input, .name = path, .data = text.data, .length = text.length};

    *file = (struct rules_text){.text = text,
                                .library = rules_context_new(reporter),
                                .line_end = lbi_text_line_end(text, end_of_line(text, 0)),
                                .indent = 2,
                                .list_end = text.length};
    file->stored = file->changes = file->new_text = new_buf();
    file->rules = must(lb_rules_new(file->library));
    if (lb_rules_read_yaml(file->rules, &input) != LB_OK)
        return false;
    lbi_document_read(&file->document, program_memory(), at_line(at_nowhere(), 1, 1), text);
    const struct node *root = lbi_document_root(&file->document);
    if (root)
        read_layout(file, root);
    return true;
}

void rules_text_free(struct rules_text *file)
{
    lbi_document_free(&file->document);
    lb_rules_free(file->rules);
    lb_ctx_free(file->library);
    lbi_buf_free(&file->stored);
    lbi_buf_free(&file->changes);
    lbi_buf_free(&file->new_text);
    *file = (struct rules_text){0};
}

/* ---- A new rule ---- */

/* YAML is Unicode, and takes neither control characters nor U+FFFE and U+FFFF. */
bool rules_can_hold(const char *text)
{
    return lb_escape(text, NULL, 0) == strlen(text) && !strstr(text, "\xEF\xBF\xBE") &&
           !strstr(text, "\xEF\xBF\xBF");
}

/* Single quotes leave the backslashes of a pattern as they are. */
static void append_quoted(struct buf *out, const char *text)
{
    if (!strpbrk(text, "\"\\")) {
        lbi_buf_printf(out, "\"%s\"", text);
        return;
    }
    lbi_buf_append_text(out, "'");
    for (; *text; text++) {
        if (*text == '\'')
            lbi_buf_append_text(out, "'");
        lbi_buf_append(out, text, 1);
    }
    lbi_buf_append_text(out, "'");
}

static void write_lines(const struct new_rule *rule, struct buf *out)
{
    size_t strips = 0;

    lbi_buf_append_text(out, rule->is_symbol ? "- symbol: " : "- kernel: ");
    append_quoted(out, rule->name);
    if (rule->arch && rule->arch[0] != '\0')
        lbi_buf_printf(out, "\n  arch: %s", rule->arch);
    for (size_t i = 0; i < rule->setting_count; i++)
        if (!rule->settings[i].strip)
            lbi_buf_printf(out, "\n  %s: %" PRIu32, lb_key_name(rule->settings[i].key),
                           rule->settings[i].value[0]);
    for (size_t i = 0; i < rule->setting_count; i++)
        if (rule->settings[i].strip)
            lbi_buf_printf(out, "%s%s", strips++ > 0 ? ", " : "\n  strip: [",
                           lb_key_name(rule->settings[i].key));
    lbi_buf_printf(out, "%s\n%s", strips > 0 ? "]" : "", rule->more_lines ? rule->more_lines : "");
}

/* ---- Changing ---- */

/* A range of the old text gives way to one of the new. */
struct change {
    size_t start, end;
    size_t new_start, new_end;
};

static void add_change(struct rules_text *file, size_t start, size_t end, size_t new_start)
{
    const struct change change = {start, end, new_start, file->new_text.length};

    lbi_buf_append(&file->changes, &change, sizeof change);
}

static void append_lines(struct buf *out, struct slice lines, int indent, const char *line_end)
{
    while (lines.length > 0) {
        const size_t length = slice_find(lines, 0, '\n');
        lbi_buf_printf(out, "%*s", indent, "");
        lbi_buf_append_slice(out, slice_head(lines, length));
        lbi_buf_append_text(out, line_end);
        lines = slice_from(lines, length + 1);
    }
}

/* Appends the rule with its mark, as it will stand in the file. */
static void append_rule(const struct rules_text *file, const struct new_rule *rule, struct buf *out)
{
    struct buf lines = new_buf();
    struct lb_ctx *silent = base_context_new(pass_on_error, NULL);
    struct document document;

    write_lines(rule, &lines);
    /* A name that spoils the YAML is found when the whole text is read again. */
    const bool is_yaml = lbi_document_read(&document, silent, at_nowhere(), buf_slice(&lines));
    lbi_buf_printf(out, "%*s", file->indent, "");
    mark_append(out, rule->mark, is_yaml ? node_first(lbi_document_root(&document)) : NULL);
    lbi_buf_append_text(out, file->line_end);
    append_lines(out, buf_slice(&lines), file->indent, file->line_end);
    lbi_document_free(&document);
    free(silent);
    lbi_buf_free(&lines);
}

static void insert(struct rules_text *file, size_t number, struct slice rule)
{
    const size_t new_start = file->new_text.length;
    size_t at = file->list_start;

    if (number == rules_text_count(file))
        at = file->list_end;
    else if (number > 0)
        at = (size_t)smaller(skip_inner_comments(file, rules_text_at(file, number - 1)->end),
                             rules_text_at(file, number)->start);
    lbi_buf_append_slice(&file->new_text, rule);
    add_change(file, at, at, new_start);
    file->inserted++;
}

static void copy_comments_in(struct rules_text *file, size_t start, size_t end)
{
    const struct slice gap = slice_range(file->text, start, end);

    for (size_t at = slice_find(gap, 0, '#'); at < gap.length;) {
        const size_t next = end_of_line(gap, at);
        append_lines(&file->new_text, lbi_text_trim(slice_range(gap, at, next)), file->indent,
                     file->line_end);
        at = slice_find(gap, next, '#');
    }
}

/* Between a rule's scalars, a '#' can only start a comment. Nodes lie in the order of the text. */
static void copy_comments(struct rules_text *file, const struct stored_rule *rule)
{
    const struct node *last =
        BUF_ITEMS(file->document.nodes, struct node) + BUF_COUNT(file->document.nodes, struct node);
    size_t at = rule->node->start;

    for (const struct node *node = rule->node; node < last && node->start < rule->end; node++) {
        if (node->kind != NODE_SCALAR)
            continue;
        copy_comments_in(file, at, node->start);
        at = node->end;
    }
    copy_comments_in(file, at, rule->end);
}

static void replace(struct rules_text *file, size_t number, struct slice rule)
{
    struct stored_rule *old = rules_text_at(file, number);
    const struct slice old_mark =
        slice_range(file->text, old->start, end_of_line(file->text, old->start));
    const size_t new_start = file->new_text.length;

    old->is_replaced = true;
    /* If the marks are equal, so are the rules. */
    if (slice_equal(old_mark, slice_head(rule, end_of_line(rule, 0))))
        return;
    copy_comments(file, old);
    lbi_buf_append_slice(&file->new_text, rule);
    add_change(file, old->start, old->end, new_start);
}

void rules_text_put(struct rules_text *file, size_t earlier, size_t place,
                    const struct new_rule *rule)
{
    struct buf text = new_buf();

    append_rule(file, rule, &text);
    if (earlier != NO_INDEX)
        replace(file, earlier, buf_slice(&text));
    else
        insert(file, place, buf_slice(&text));
    lbi_buf_free(&text);
}

void rules_text_remove(struct rules_text *file, size_t number)
{
    replace(file, number, slice_of(""));
    file->removed++;
}

/* ---- Writing ---- */

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;

    if (a->start != b->start)
        return compare_numbers(a->start, b->start);
    if (a->end != b->end)
        return compare_numbers(a->end, b->end);
    return compare_numbers(a->new_start, b->new_start);
}

/* Appends the old text up to `end`, and a line end if the file lacks its last. */
static void copy_lines(const struct rules_text *file, size_t start, size_t end, struct buf *out)
{
    lbi_buf_append_slice(out, slice_range(file->text, start, end));
    if (out->length > 0 && !slice_ends(buf_slice(out), "\n"))
        lbi_buf_append_text(out, file->line_end);
}

/* Appends all that stands before the first rule of a list that has none so far. */
static void start_list(const struct rules_text *file, const char *heading, struct buf *out)
{
    if (file->text.length == 0)
        lbi_buf_append_text(out, heading);
    lbi_buf_append_slice(out, slice_head(file->text, file->cut));
    copy_lines(file, file->cut_end, file->list_end, out);
    if (!lbi_document_root(&file->document))
        lbi_buf_printf(out, "version: 1%s", file->line_end);
    if (!file->has_list)
        lbi_buf_printf(out, "%*srules:%s%s", file->top_indent, "", file->inserted > 0 ? "" : " []",
                       file->line_end);
}

void rules_text_write(struct rules_text *file, const char *heading, struct buf *out)
{
    size_t done = 0;

    if (rules_text_count(file) == 0 && (file->inserted > 0 || !file->has_list)) {
        start_list(file, heading, out);
        done = file->list_end;
    } else if (file->inserted == 0 && file->removed > 0 &&
               file->removed == rules_text_count(file)) {
        lbi_buf_append_slice(out, slice_head(file->text, file->cut));
        lbi_buf_append_text(out, " []");
        done = file->cut;
    }
    lbi_buf_sort(&file->changes, sizeof(struct change), compare_changes);
    for (size_t i = 0; i < BUF_COUNT(file->changes, struct change); i++) {
        const struct change *change = &BUF_ITEMS(file->changes, struct change)[i];
        copy_lines(file, done, change->start, out);
        lbi_buf_append_slice(
            out, slice_range(buf_slice(&file->new_text), change->new_start, change->new_end));
        done = change->end;
    }
    lbi_buf_append_slice(out, slice_from(file->text, done));
}
