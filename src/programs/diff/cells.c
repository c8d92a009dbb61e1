/* What a row says, for the table and for the Markdown. */
#include <stdlib.h>

#include "programs/diff/views.h"
#include "programs/records/change_text.h"

static const struct {
    enum lb_field field;
    bool is_basic; /* it is shown although no row changes in it */
} figure_columns[MOST_FIGURES] = {{LB_FIELD_REGISTERS, true},
                                  {LB_FIELD_SCALAR_REGISTERS, false},
                                  {LB_FIELD_ACCUMULATOR_REGISTERS, false},
                                  {LB_FIELD_SPILLS, true},
                                  {LB_FIELD_SCALAR_SPILLS, false},
                                  {LB_FIELD_STACK_BYTES, false},
                                  {LB_FIELD_SHARED_BYTES, false},
                                  {LB_FIELD_PERCENT, true},
                                  {LB_FIELD_THREADS, true}};

static bool needs_column(const struct row *row, size_t column)
{
    const enum lb_field field = figure_columns[column].field;
    const uint32_t least = row->figures[field].least;
    const bool is_new_memory = !row->before &&
                               (field == LB_FIELD_STACK_BYTES || field == LB_FIELD_SHARED_BYTES) &&
                               row->figures[field].most > 0;

    return row_change(row, field) ||
           (least != LB_NOT_RECORDED && (figure_columns[column].is_basic || is_new_memory));
}

struct figures cells_choose(const struct buf *rows)
{
    struct figures figures = {0};

    for (size_t i = 0; i < MOST_FIGURES; i++) {
        bool is_needed = false;
        FOR_EACH_ITEM (const struct row, row, *rows) {
            is_needed |= needs_column(row, i);
            figures.has_nvidia |= row->kernel->vendor != LB_AMD;
        }
        if (is_needed)
            figures.fields[figures.count++] = figure_columns[i].field;
    }
    return figures;
}

const char *cell_heading(const struct figures *figures, size_t index)
{
    const struct lb_field_info *field = lb_field_describe(figures->fields[index]);

    return figures->has_nvidia && field->nvidia_heading ? field->nvidia_heading
                                                        : field->amd_heading;
}

void cell_gpu(const struct row *row, const struct style *style, struct buf *out)
{
    const struct lb_record *kernel = row->kernel;

    if (row->before && strcmp(row->before->arch, kernel->arch) != 0) {
        style->put(out, row->before->arch);
        lbi_buf_append_text(out, style->arrow);
    }
    style->put(out, kernel->arch[0] ? kernel->arch : "-");
    if (!(kernel->flags & LB_COMPILED)) {
        lbi_buf_append_text(out, " ");
        style->put(out, kernel->format);
    }
}

static void append_figure(struct buf *out, uint32_t figure, const char *unit)
{
    if (figure == LB_NOT_RECORDED)
        lbi_buf_append_text(out, "?");
    else
        lbi_buf_printf(out, "%" PRIu32 "%s", figure, unit);
}

static uint32_t figure_of(struct lb_bound value)
{
    return value.presence == LB_PRESENT ? value.value[0] : LB_NOT_RECORDED;
}

void cell_figure(const struct row *row, enum lb_field field, const struct style *style,
                 struct buf *out)
{
    const struct lb_change *change = row_change(row, field);
    const struct range range = row->figures[field];
    const char *unit = lb_field_describe(field)->unit;

    if (change && row->before) {
        append_figure(out, figure_of(change->before), "");
        lbi_buf_append_text(out, style->arrow);
    }
    if (change) {
        append_figure(out, figure_of(change->after), unit);
        return;
    }
    if (range.least == LB_NOT_RECORDED) {
        lbi_buf_append_text(out, "-");
        return;
    }
    if (range.least != range.most)
        lbi_buf_printf(out, "%" PRIu32 "..", range.least);
    append_figure(out, range.most, unit);
    if (field == LB_FIELD_THREADS && row->is_at_default_block)
        lbi_buf_append_text(out, style->default_mark);
}

static bool is_in_column(const struct lb_change *change, const struct figures *figures)
{
    for (size_t i = 0; i < figures->count; i++)
        if (change->cause == LB_FIGURE && change->field == figures->fields[i])
            return change->verdict != LB_UNCHECKED;
    return false;
}

static void end_note(struct words *notes, struct buf *note)
{
    if (note->length > 0)
        words_add(notes, lbi_buf_string(note));
    note->length = 0;
}

static void describe_guess(const struct row *row, const struct style *style, struct buf *out)
{
    char *before = signature_of_symbol(row->before->symbol);
    char *after = signature_of_symbol(row->after->symbol);

    if (strcmp(before, after) == 0) {
        lbi_buf_append_text(out, "paired by a guess among namesakes");
    } else {
        lbi_buf_printf(out, "paired by a guess%s with ", row->kernels > 1 ? ", one of them" : "");
        style->put(out, before);
    }
    free(before);
    free(after);
}

void cell_notes(const struct row *row, const struct figures *figures, const struct style *style,
                struct words *notes)
{
    const struct lb_location *at = row->kernel->location;
    struct buf note = new_buf();

    if (!row->before && row->verdict != LB_NEW)
        words_add(notes, "it is new");
    FOR_EACH_ITEM (const struct lb_change, change, row->changes) {
        if (!is_in_column(change, figures))
            change_text(change, &note);
        end_note(notes, &note);
    }
    stack_text(&row->stack, style->put, &note);
    end_note(notes, &note);
    if (row->is_guess && row->before && row->after)
        describe_guess(row, style, &note);
    end_note(notes, &note);
    if (row->has_namesake && at->file) {
        char place[1024];
        lb_location_format(&(struct lb_location){.file = at->file, .member = at->member}, place,
                           sizeof place);
        lbi_buf_append_text(&note, "in ");
        style->put(&note, place);
    }
    end_note(notes, &note);
    lbi_buf_free(&note);
}

void cell_counts(const struct summary *summary, struct buf *out)
{
    const struct lb_diff_result *result = &summary->result;
    const size_t start = out->length;

    for (enum lb_verdict verdict = LB_WORSE; verdict <= LB_GONE; verdict++)
        if (summary->of[verdict] > 0)
            lbi_buf_printf(out, "%s%" PRIu64 " %s", out->length > start ? ", " : "",
                           summary->of[verdict], verdict_name(verdict));
    if (out->length > start)
        lbi_buf_append_text(out, "; ");
    else if (summary->is_whole)
        lbi_buf_append_text(out, "no change; ");
    lbi_buf_printf(out, "%" PRIu64 " kernel%s (%" PRIu64 " compiled) compared", result->distinct,
                   plural(result->distinct), result->distinct_compiled);
    if (summary->passed_over > 0)
        lbi_buf_printf(out, "; %zu other file%s passed over", summary->passed_over,
                       plural(summary->passed_over));
    if (!summary->is_whole)
        lbi_buf_append_text(out, "; the comparison is incomplete");
}

const char *cell_footnote(const struct buf *rows)
{
    FOR_EACH_ITEM (const struct row, row, *rows)
        if (row->is_at_default_block)
            return "assumed, since no bound or launch gives the block size";
    return NULL;
}
