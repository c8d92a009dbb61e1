/* The three views of a comparison. JSON has each pair as the library gives it. The table and the
 * Markdown are for people, and share their rows (rows.c) and the words in them (cells.c). */
#ifndef LB_PROGRAMS_DIFF_VIEWS_H
#define LB_PROGRAMS_DIFF_VIEWS_H

#include "programs/cli/labels.h"
#include "programs/cli/report.h"
#include "programs/cli/words.h"

struct summary {
    struct lb_diff_result result;
    uint64_t of[LB_GONE + 1]; /* by enum lb_verdict */
    size_t passed_over;
    bool is_whole; /* no error has said that something could not be compared */
};

static inline const char *verdict_name(enum lb_verdict verdict)
{
    static const char *const names[] = {[LB_WORSE] = "worse",   [LB_UNCHECKED] = "unchecked",
                                        [LB_BETTER] = "better", [LB_CHANGED] = "changed",
                                        [LB_NEW] = "new",       [LB_GONE] = "gone"};
    return names[verdict];
}

/* ---- json.c ---- */

void json_print_pair(const struct lb_pair *pair);
void json_print_summary(const struct summary *summary);

/* ---- rows.c ---- */

struct range {
    uint32_t least, most;
};

/* A pair, and those that are folded into it. */
struct row {
    struct lb_record *before, *after; /* either may be NULL */
    const struct lb_record *kernel;   /* the later, if there is one */
    enum lb_verdict verdict;
    bool is_guess, is_at_default_block;
    struct buf changes; /* of struct lb_change */
    struct lb_stack_use stack;
    struct words files; /* those of `stack` */

    struct range figures[LB_FIELD_ROOM]; /* of all its kernels; occupancy is the one compared */
    size_t kernels;                      /* 0 once it is folded into another */
    char *name, *label;
    bool has_namesake; /* another row has the same label and GPU */
    size_t number;
};

void rows_add(struct buf *rows, const struct lb_pair *pair);
/* Folds and sorts them, worst first, and counts the kernels that they show. */
void rows_finish(struct buf *rows, struct summary *summary);
void rows_free(struct buf *rows);
/* NULL if the figure is as before. */
const struct lb_change *row_change(const struct row *row, enum lb_field field);

/* ---- cells.c ---- */

enum { MOST_FIGURES = 9 };

struct figures {
    size_t count;
    enum lb_field fields[MOST_FIGURES];
    bool has_nvidia;
};

struct style {
    const char *arrow, *default_mark;
    void (*put)(struct buf *out, const char *text); /* appends text that came from an input */
};

/* The columns that have something to say. */
struct figures cells_choose(const struct buf *rows);
const char *cell_heading(const struct figures *figures, size_t index);
/* These append to `out`. */
void cell_gpu(const struct row *row, const struct style *style, struct buf *out);
void cell_figure(const struct row *row, enum lb_field field, const struct style *style,
                 struct buf *out);
/* All that the columns do not say. */
void cell_notes(const struct row *row, const struct figures *figures, const struct style *style,
                struct words *notes);
void cell_counts(const struct summary *summary, struct buf *out);
/* What the mark on a block means; NULL if no row has it. */
const char *cell_footnote(const struct buf *rows);

/* ---- table.c and markdown.c ---- */

void table_print(const struct buf *rows, const struct summary *summary, struct reporter *reporter);
void markdown_print(const struct buf *rows, const struct summary *summary);

#endif
