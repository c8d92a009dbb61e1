/* The targets for a cubin's line table. Whatever it holds, the lines must agree with the count of
 * spills, and a failure must be reported. */
#include "format/elf/line_table.h"
#include "fuzz/targets.h"
#include "support/outcome.h"

struct findings {
    const char *broken;
    bool has_failed;
};

static const char *check_lines(const struct lb_stack_use *use, uint32_t spills)
{
    uint64_t sum = 0;

    if (use->line_count > LB_MOST_SPILL_LINES)
        return "there are too many lines";
    for (size_t i = 0; i < use->line_count; i++) {
        const struct lb_spill_line *line = &use->lines[i];
        if (!line->file || line->line == 0 || line->spills == 0)
            return "a line is empty";
        for (size_t j = 0; j < i; j++) {
            if (use->lines[j].spills < line->spills)
                return "the lines are out of order";
            if (strcmp(use->lines[j].file, line->file) == 0 && use->lines[j].line == line->line)
                return "a line is given twice";
        }
        sum += line->spills;
    }
    if (sum > (spills == LB_NOT_RECORDED ? 0 : spills))
        return "the lines have more spills than the kernel";
    return NULL;
}

static void check_kernel(void *user, struct lb_kernel *kernel)
{
    struct findings *findings = user;
    struct lb_figures figures = {.size = sizeof figures};
    struct lb_stack_use use = {.size = sizeof use};
    const enum lb_status status = lb_kernel_stack_use(kernel, &use);

    findings->has_failed |= status != LB_OK;
    if (lb_kernel_figures(kernel, LB_BEFORE, &figures) != LB_OK || status != LB_OK)
        figures.noted_spills = 0;
    if (!findings->broken)
        findings->broken = check_lines(&use, figures.noted_spills);
    if (lb_kernel_stack_use(kernel, &use) != status)
        findings->broken = "asking again gives another status";
}

const char *fuzz_spill_lines(struct slice input)
{
    struct findings findings = {0};
    const struct trial trial = {.inspect_only = true, .on_kernel = check_kernel, .user = &findings};
    struct outcome outcome;

    outcome_of(&outcome, trial, input);
    if (findings.has_failed &&
        (outcome.status != LB_ERR_INPUT || !outcome_has(&outcome, "malformed")))
        findings.broken = "a damaged line table is not reported";
    if (outcome.has_raw_message)
        findings.broken = "a message has raw bytes";
    outcome_free(&outcome);
    return findings.broken;
}

/* The table is a hundredth of its cubin, so most mutations of a whole file miss it. */
const char *fuzz_line_table(struct slice input)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    const struct lb_location start = at_offset((struct lb_location){.file = "table"}, 0);
    struct line_table table;
    const bool ok = lbi_line_table_read(&table, ctx, input, start);
    const char *broken = NULL;

    if (ctx->status != (ok ? LB_OK : LB_ERR_INPUT))
        broken = "the result and the status disagree";
    for (size_t i = 0; ok && i < BUF_COUNT(table.rows, struct line_row); i++) {
        const uint64_t address = BUF_ITEMS(table.rows, struct line_row)[i].address;
        const struct line_row *row = lbi_line_table_find(&table, address);
        if (row && (row->address != address || !row->file))
            broken = "an address is not found in its row";
    }
    lbi_line_table_free(&table);
    lb_ctx_free(ctx);
    return broken;
}
