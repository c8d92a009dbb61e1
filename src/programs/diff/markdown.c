/* A report in GitHub's Markdown, which fits one comment on a pull request. */
#include <stdlib.h>

#include "base/text.h"
#include "programs/diff/views.h"

enum {
    /* GitHub takes 65,536 characters. The rest is for the closing lines, and a heading of the
     * user's. */
    MOST_BYTES = 64000,
    OPEN_ROWS = 10,
    LONGEST_NAME = 300
};

/* In a code span nothing is markup, a link or a mention. Only a '|' would still end the cell. */
static void put_code(struct buf *out, const char *text)
{
    char *escaped = escaped_copy(text);
    size_t length = strlen(escaped);
    size_t fence = 1;

    if (length > LONGEST_NAME) {
        for (length = LONGEST_NAME; is_utf8_tail((uint8_t)escaped[length - 3]);)
            length--;
        memcpy(escaped + length - 3, "...", sizeof "...");
    }
    for (size_t i = 0; i < length; i++)
        fence = (size_t)larger(fence, strspn(escaped + i, "`") + 1);
    const char *padding = fence > 1 || length == 0 ? " " : "";
    for (size_t i = 0; i < fence; i++)
        lbi_buf_append_text(out, "`");
    lbi_buf_append_text(out, padding);
    for (size_t i = 0; i < length; i++)
        lbi_buf_printf(out, "%s%c", escaped[i] == '|' ? "\\" : "", escaped[i]);
    lbi_buf_append_text(out, padding);
    for (size_t i = 0; i < fence; i++)
        lbi_buf_append_text(out, "`");
    free(escaped);
}

static const struct style markdown_style = {" \u2192 ", "\u2020", put_code};

static void append_headings(struct buf *out, const struct figures *figures)
{
    lbi_buf_append_text(out, "\n| | Kernel | GPU |");
    for (size_t i = 0; i < figures->count; i++)
        lbi_buf_printf(out, " %s |", cell_heading(figures, i));
    lbi_buf_append_text(out, " Notes |\n|---|---|---|");
    for (size_t i = 0; i < figures->count; i++)
        lbi_buf_append_text(out, "--:|");
    lbi_buf_append_text(out, "---|\n");
}

static void append_row(struct buf *out, const struct row *row, const struct figures *figures)
{
    const char *emphasis = row->verdict == LB_WORSE ? "**" : "";
    struct words notes = {0};

    lbi_buf_printf(out, "| %s%s%s | ", emphasis, verdict_name(row->verdict), emphasis);
    put_code(out, row->label);
    lbi_buf_append_text(out, " | ");
    cell_gpu(row, &markdown_style, out);
    for (size_t i = 0; i < figures->count; i++) {
        const struct lb_change *change = row_change(row, figures->fields[i]);
        emphasis = change && change->verdict == LB_WORSE ? "**" : "";
        lbi_buf_printf(out, " | %s", emphasis);
        cell_figure(row, figures->fields[i], &markdown_style, out);
        lbi_buf_append_text(out, emphasis);
    }
    lbi_buf_append_text(out, " |");
    cell_notes(row, figures, &markdown_style, &notes);
    for (size_t i = 0; i < notes.count; i++)
        lbi_buf_printf(out, "%s%s", i == 0 ? " " : "; ", notes.list[i]);
    lbi_buf_append_text(out, " |\n");
    words_free(&notes);
}

/* Appends a table of the rows from `first` to before `end`, as far as they fit `room`. Returns the
 * first that it lacks. */
static size_t append_table(struct buf *out, const struct buf *rows, size_t first, size_t end,
                           size_t room)
{
    const struct figures figures = cells_choose(rows);

    append_headings(out, &figures);
    for (; first < end; first++) {
        const size_t length = out->length;
        append_row(out, &BUF_ITEMS(*rows, struct row)[first], &figures);
        if (out->length > room) {
            out->length = length;
            break;
        }
    }
    return first;
}

/* The worse rows stand open, or the first few if there are none. */
static size_t count_open(const struct buf *rows)
{
    const struct row *list = BUF_ITEMS(*rows, struct row);
    const size_t most = (size_t)smaller(BUF_COUNT(*rows, struct row), OPEN_ROWS);
    size_t worse = 0;

    while (worse < most && list[worse].verdict == LB_WORSE)
        worse++;
    return worse > 0 ? worse : most;
}

static const char *verdict_of(const struct summary *summary)
{
    if (summary->of[LB_WORSE] > 0)
        return "worse";
    return summary->is_whole ? "no worse" : "unchecked";
}

void markdown_print(const struct buf *rows, const struct summary *summary)
{
    const size_t count = BUF_COUNT(*rows, struct row);
    const char *footnote = cell_footnote(rows);
    struct buf out = new_buf();
    struct buf folded = new_buf();

    lbi_buf_printf(&out, "**GPU kernels: %s.** ", verdict_of(summary));
    cell_counts(summary, &out);
    lbi_buf_append_text(&out, "\n");
    const size_t open = count > 0 ? append_table(&out, rows, 0, count_open(rows), MOST_BYTES) : 0;
    const size_t shown =
        open < count ? append_table(&folded, rows, open, count, MOST_BYTES - out.length) : open;
    if (shown > open)
        lbi_buf_printf(&out, "\n<details><summary>%zu more row%s</summary>\n%s\n</details>\n",
                       shown - open, plural(shown - open), lbi_buf_string(&folded));
    if (shown < count)
        lbi_buf_printf(&out, "\nRows that did not fit: %zu. Without `--markdown`, all are shown.\n",
                       count - shown);
    if (footnote)
        lbi_buf_printf(&out, "\n%s %s\n", markdown_style.default_mark, footnote);
    (void)fputs(lbi_buf_string(&out), stdout);
    lbi_buf_free(&out);
    lbi_buf_free(&folded);
}
