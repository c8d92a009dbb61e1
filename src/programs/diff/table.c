/* In a pipe each row is one line, for grep, and nothing is shortened. On a terminal a row's notes
 * go below it, and so do the figures for which the window has no room. */
#include <stdlib.h>

#include "programs/cli/columns.h"
#include "programs/diff/views.h"
#include "programs/records/change_text.h"

enum { FIRST_FIGURE = 2, ROOM_FOR_NAME = 20 };

static const struct style table_style = {"->", "*", put_plain};

struct table_view {
    struct columns columns;
    struct figures figures;
    struct buf cell;
};

/* Those before the name. */
static const char *cell_text(struct table_view *view, const struct row *row, size_t column)
{
    view->cell.length = 0;
    if (column == 0)
        return row ? verdict_name(row->verdict) : "";
    if (!row)
        return column == 1 ? "ARCH" : cell_heading(&view->figures, column - FIRST_FIGURE);
    if (column == 1)
        cell_gpu(row, &table_style, &view->cell);
    else
        cell_figure(row, view->figures.fields[column - FIRST_FIGURE], &table_style, &view->cell);
    return lbi_buf_string(&view->cell);
}

/* Notes come between the rows, so the widths must be known at the start. Returns their sum. */
static size_t measure(struct table_view *view, const struct buf *rows)
{
    struct columns *columns = &view->columns;
    size_t total = 0;

    columns->count = FIRST_FIGURE + view->figures.count + 1;
    for (size_t i = 0; i + 1 < columns->count; i++) {
        size_t width = strlen(cell_text(view, NULL, i));
        FOR_EACH_ITEM (const struct row, row, *rows)
            width = (size_t)larger(width, strlen(cell_text(view, row, i)));
        columns->widths[i] = width;
        columns->right_aligned[i] = i >= FIRST_FIGURE;
        total += width + columns_gap(columns);
    }
    columns->right_aligned[columns->count - 1] = false;
    return total;
}

static void fit_window(struct table_view *view, const struct buf *rows)
{
    static const enum lb_field first_to_go[] = {LB_FIELD_ACCUMULATOR_REGISTERS,
                                                LB_FIELD_SCALAR_REGISTERS,
                                                LB_FIELD_SHARED_BYTES,
                                                LB_FIELD_STACK_BYTES,
                                                LB_FIELD_SCALAR_SPILLS,
                                                LB_FIELD_REGISTERS,
                                                LB_FIELD_SPILLS};
    const size_t window = view->columns.window;
    struct figures *figures = &view->figures;

    for (size_t i = 0; measure(view, rows) + ROOM_FOR_NAME > window; i++) {
        size_t kept_count = 0;
        if (window == 0 || i == COUNT_OF(first_to_go))
            return;
        for (size_t j = 0; j < figures->count; j++)
            if (figures->fields[j] != first_to_go[i])
                figures->fields[kept_count++] = figures->fields[j];
        figures->count = kept_count;
    }
}

static void colour(struct columns *columns, enum lb_verdict verdict)
{
    if (verdict <= LB_BETTER)
        columns_colour(columns, verdict == LB_BETTER ? GREEN : RED);
}

/* Below a row on a terminal, as many on each line as fit the window. */
static void print_notes(struct columns *columns, const struct words *notes)
{
    struct buf line = new_buf();

    for (size_t i = 0; i < notes->count; i++) {
        lbi_buf_printf(&line, "%s%s", line.length > 0 ? "; " : "    ", notes->list[i]);
        if (i + 1 == notes->count ||
            line.length + 2 + strlen(notes->list[i + 1]) > columns->window) {
            columns_print_line(columns, lbi_buf_string(&line));
            line.length = 0;
        }
    }
    lbi_buf_free(&line);
}

static void print_row(struct table_view *view, const struct row *row)
{
    struct columns *columns = &view->columns;
    struct words notes = {0};

    for (size_t i = 0; i + 1 < columns->count; i++) {
        const struct lb_change *change =
            i >= FIRST_FIGURE ? row_change(row, view->figures.fields[i - FIRST_FIGURE]) : NULL;
        columns_add(columns, cell_text(view, row, i));
        if (i == 0 || change)
            colour(columns, change ? change->verdict : row->verdict);
    }
    cell_notes(row, &view->figures, &table_style, &notes);
    view->cell.length = 0;
    lbi_buf_append_text(&view->cell, row->label);
    for (size_t i = 0; columns->window == 0 && i < notes.count; i++)
        lbi_buf_printf(&view->cell, "%s%s", i == 0 ? "  -- " : "; ", notes.list[i]);
    columns_add(columns, lbi_buf_string(&view->cell));
    if (columns->window > 0)
        print_notes(columns, &notes);
    words_free(&notes);
}

void table_print(const struct buf *rows, const struct summary *summary, struct reporter *reporter)
{
    struct table_view *view = allocate(1, sizeof *view);
    struct columns *columns = &view->columns;
    const char *footnote = cell_footnote(rows);

    columns->reporter = reporter;
    columns->window = columns_terminal_width();
    columns->is_tight = columns_are_narrow(columns);
    columns->may_wrap = true;
    view->figures = cells_choose(rows);
    view->cell = new_buf();
    fit_window(view, rows);
    for (size_t i = 0; rows->length > 0 && i < columns->count; i++)
        columns_add(columns, i + 1 < columns->count ? cell_text(view, NULL, i) : "KERNEL");
    FOR_EACH_ITEM (const struct row, row, *rows)
        print_row(view, row);
    columns_flush(columns);
    if (footnote)
        (void)printf("%s %s\n", table_style.default_mark, footnote);
    view->cell.length = 0;
    cell_counts(summary, &view->cell);
    (void)puts(lbi_buf_string(&view->cell));
    lbi_buf_free(&view->cell);
    free(view);
}
