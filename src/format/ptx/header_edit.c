/* A header is edited in the layout that it has. There are two:
 *
 *   .entry k(...)            .entry k(...) .maxntid 128 {
 *   .maxntid 128
 *   {
 *
 * Where the brace starts a line, a new directive gets a line of its own before it, with the file's
 * line end and the indentation of the last directive or else of the brace. Otherwise it follows the
 * last token, after one space. A removal takes just that with it: the line, or one space.
 *
 * A key that is written keeps its first directive, of which only the operands change, and loses any
 * others. */
#include "format/ptx/header_edit.h"

struct editor {
    const struct lb_kernel *kernel;
    struct slice text;
    struct splice *splice;
    size_t removed_to;
};

static const char *directive_name(const struct lb_kernel *kernel, enum lb_key key)
{
    const struct spelling *spelling = key_spelling(key, DIALECT_PTX);
    return kernel->module->isa < spelling->renamed_isa ? spelling->old_name : spelling->name;
}

static void append_operands(struct buf *out, enum lb_key key, struct bound value)
{
    for (size_t i = 0; i < lbi_key_width(key, DIALECT_PTX); i++) {
        if (i > 0)
            lbi_buf_append_text(out, ", ");
        lbi_buf_append_decimal(out, value.dim[i]);
    }
}

/* A dot right after a decimal number would make it a float. */
static bool touches_directive(const struct editor *editor, const struct directive *directive)
{
    return slice_at(editor->text, directive->end) == '.';
}

static void rewrite(const struct editor *editor, const struct directive *directive)
{
    const struct bound value = editor->kernel->decision.after[directive->key];
    const char *name = directive_name(editor->kernel, directive->key);

    if (!slice_is(slice_range(editor->text, directive->name.start, directive->name.end), name))
        lbi_buf_append_text(
            lbi_splice_replace(editor->splice, directive->name.start, directive->name.end), name);
    if (bound_equal(directive->value, value))
        return;
    struct buf *out = lbi_splice_replace(editor->splice, directive->operands, directive->end);
    append_operands(out, directive->key, value);
    if (touches_directive(editor, directive))
        lbi_buf_append_text(out, " ");
}

static void remove_directive(struct editor *editor, const struct directive *directive)
{
    size_t start = directive->name.start;
    size_t end = directive->end;
    size_t line_start = 0;
    size_t line_end = lbi_text_skip_blanks(editor->text, end);
    const bool starts_line = lbi_text_starts_line(editor->text, start, &line_start);

    if (slice_at(editor->text, line_end) == '\r')
        line_end++;
    if (starts_line && slice_at(editor->text, line_end) == '\n') {
        start = line_start;
        end = line_end + 1;
    } else if (!starts_line && line_start < start && !touches_directive(editor, directive)) {
        start--;
    }
    lbi_splice_replace(editor->splice, start, end);
    editor->removed_to = end;
}

/* What goes around each inserted directive. */
struct layout {
    size_t at;
    struct slice before;
    const char *after;
};

static struct layout choose_layout(const struct editor *editor, const struct header *header)
{
    const size_t count = BUF_COUNT(header->directives, struct directive);
    size_t brace_line = 0;

    if (!lbi_text_starts_line(editor->text, header->closing.start, &brace_line))
        return (struct layout){(size_t)larger(header->last_token_end, editor->removed_to),
                               slice_of(" "), ""};

    struct layout layout = {brace_line,
                            slice_range(editor->text, brace_line, header->closing.start),
                            lbi_text_line_end(editor->text, brace_line)};
    for (size_t i = 0; i < count; i++) {
        const size_t start = BUF_ITEMS(header->directives, struct directive)[i].name.start;
        size_t line_start = 0;
        if (lbi_text_starts_line(editor->text, start, &line_start))
            layout.before = slice_range(editor->text, line_start, start);
    }
    return layout;
}

static struct buf *start_insertion(const struct editor *editor, const struct layout *layout,
                                   const char *name)
{
    struct buf *out = lbi_splice_replace(editor->splice, layout->at, layout->at);
    lbi_buf_append_slice(out, layout->before);
    lbi_buf_append_text(out, name);
    return out;
}

static void insert_if_missing(const struct editor *editor, const struct layout *layout,
                              enum lb_key key)
{
    const struct lb_kernel *kernel = editor->kernel;

    if (key == LB_REQUIRED_CLUSTER_BLOCKS && kernel->decision.add_explicit_cluster)
        lbi_buf_append_text(start_insertion(editor, layout, ".explicitcluster"), layout->after);
    if (kernel->decision.action[key] != ACTION_WRITE || kernel->declared[key].count > 0)
        return;
    struct buf *out = start_insertion(editor, layout, directive_name(kernel, key));
    lbi_buf_append_text(out, " ");
    append_operands(out, key, kernel->decision.after[key]);
    lbi_buf_append_text(out, layout->after);
}

/* In the order in which llc writes them. A key that states no order goes first. */
static void insert_missing(const struct editor *editor, const struct header *header)
{
    const struct layout layout = choose_layout(editor, header);
    enum lb_key sorted[KEY_COUNT];
    size_t count = 0;

    FOR_EACH_KEY (key) {
        const uint32_t order = key_spelling(key, DIALECT_PTX)->order;
        size_t place = count++;
        for (; place > 0 && key_spelling(sorted[place - 1], DIALECT_PTX)->order > order; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = key;
    }
    for (size_t i = 0; i < count; i++)
        insert_if_missing(editor, &layout, sorted[i]);
}

void lbi_header_edit(const struct header *header, struct slice text, const struct lb_kernel *kernel,
                     struct splice *splice)
{
    struct editor editor = {kernel, text, splice, 0};
    bool written[KEY_COUNT] = {false};

    for (size_t i = 0; i < BUF_COUNT(header->directives, struct directive); i++) {
        const struct directive *directive = &BUF_ITEMS(header->directives, struct directive)[i];
        if (directive->kind != DIRECTIVE_BOUND ||
            kernel->decision.action[directive->key] == ACTION_KEEP)
            continue;
        if (kernel->decision.action[directive->key] == ACTION_WRITE && !written[directive->key])
            rewrite(&editor, directive);
        else
            remove_directive(&editor, directive);
        written[directive->key] = true;
    }
    insert_missing(&editor, header);
}
