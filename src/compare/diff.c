/* The public calls of a comparison: gathers the kernels of both builds, and reports the pairs. */
#include <stdlib.h>

#include "base/sized.h"
#include "base/text.h"
#include "compare/compare.h"

struct lb_diff *lb_diff_new(void)
{
    struct lb_diff *diff = calloc(1, sizeof *diff);

    if (!diff)
        return NULL;
    struct lb_ctx *ctx = &diff->ctx;
    diff->kernels[LB_BEFORE] = diff->kernels[LB_AFTER] = buf_new(ctx);
    diff->stacks = diff->scratch = buf_new(ctx);
    diff->texts.ctx = diff->records.ctx = diff->bytes.ctx = ctx;
    diff->names = lbi_names_new(ctx);
    return diff;
}

void lb_diff_free(struct lb_diff *diff)
{
    if (!diff)
        return;
    lbi_keys_free(diff);
    lbi_buf_free(&diff->kernels[LB_BEFORE]);
    lbi_buf_free(&diff->kernels[LB_AFTER]);
    lbi_buf_free(&diff->stacks);
    lbi_buf_free(&diff->scratch);
    lbi_table_free(&diff->texts);
    for (size_t i = 0; i < diff->records.count; i++)
        free((void *)lbi_table_key(&diff->records, i).data);
    lbi_table_free(&diff->records);
    lbi_arena_free(&diff->bytes);
    free(diff);
}

/* `likely` is a number to try first, or NO_INDEX. */
static size_t intern_near(struct lb_diff *diff, struct slice bytes, size_t likely)
{
    struct table *table = &diff->texts;
    const size_t number = lbi_table_get_near(table, bytes, &likely);

    if (number != NO_INDEX)
        return number;
    const char *copy = lbi_arena_copy(&diff->bytes, bytes);
    if (!copy || !lbi_table_put(table, slice_make(copy, bytes.length), table->count))
        return NO_INDEX;
    return table->count - 1;
}

size_t lbi_diff_intern(struct lb_diff *diff, struct slice text)
{
    return intern_near(diff, text, NO_INDEX);
}

static const char *text_at(const struct lb_diff *diff, size_t number)
{
    return number == NO_INDEX ? NULL : (const char *)lbi_table_key(&diff->texts, number).data;
}

static size_t intern_text(struct lb_diff *diff, const char *text, size_t likely)
{
    return text ? intern_near(diff, slice_of(text), likely) : NO_INDEX;
}

/* The rest of a member's name is a position, which another link order changes. */
static size_t intern_origin(struct lb_diff *diff, struct lb_location at, size_t file)
{
    const char *end = at.file && at.member ? strstr(at.member, ".o/") : NULL;

    if (!end)
        return file;
    diff->scratch.length = 0;
    lbi_buf_append_text(&diff->scratch, at.file);
    lbi_buf_append_text(&diff->scratch, "/");
    lbi_buf_append(&diff->scratch, at.member, (size_t)(end - at.member));
    return lbi_diff_intern(diff, buf_slice(&diff->scratch));
}

static size_t intern_record(struct lb_diff *diff, const struct lb_record *record,
                            const struct diff_kernel *kernel, size_t likely)
{
    struct lb_record shared;

    /* It is looked up by its bytes, padding included. */
    memset(&shared, 0, sizeof shared);
    shared.size = sizeof shared;
    shared.format = text_at(diff, kernel->format);
    shared.arch = text_at(diff, kernel->arch);
    shared.limit = text_at(diff, intern_text(diff, record->limit, NO_INDEX));
    shared.vendor = record->vendor;
    shared.flags = record->flags;
    memcpy(shared.bounds, record->bounds, sizeof shared.bounds);
    memcpy(shared.figures, record->figures, sizeof shared.figures);
    const size_t number =
        lbi_table_get_near(&diff->records, slice_make(&shared, sizeof shared), &likely);
    if (number != NO_INDEX)
        return number;
    struct lb_record *copy = lbi_ctx_allocate(&diff->ctx, 1, sizeof *copy);
    if (copy && lbi_table_put(&diff->records,
                              slice_make(memcpy(copy, &shared, sizeof shared), sizeof shared),
                              diff->records.count))
        return diff->records.count - 1;
    free(copy);
    return NO_INDEX;
}

/* The kernel that the next one most likely resembles: that in its place in the other build, or else
 * the one before it. Only speed depends on the guess. */
static const struct diff_kernel *likely_twin(const struct lb_diff *diff, enum lb_stage side)
{
    static const struct diff_kernel none = {0};
    const size_t count = diff_count(diff, side);

    if (side == LB_AFTER && count < diff_count(diff, LB_BEFORE))
        return diff_kernel_at(diff, LB_BEFORE, count);
    return count > 0 ? diff_kernel_at(diff, side, count - 1) : &none;
}

static void add_record(struct lb_diff *diff, enum lb_stage side, const struct lb_record *record,
                       size_t stack)
{
    const struct diff_kernel *twin = likely_twin(diff, side);
    const struct lb_location at = record->location ? *record->location : at_nowhere();
    struct diff_kernel kernel = {.line = at.line, .saved_line = record->saved_line, .stack = stack};

    kernel.symbol = intern_text(diff, record->symbol, twin->symbol);
    kernel.format = intern_text(diff, record->format, twin->format);
    kernel.arch = intern_text(diff, record->arch, twin->arch);
    kernel.file = intern_text(diff, at.file, twin->file);
    kernel.member = intern_text(diff, at.member, twin->member);
    kernel.origin = intern_origin(diff, at, kernel.file);
    kernel.record = intern_record(diff, record, &kernel, twin->record);
    if (ctx_can_go_on(&diff->ctx))
        lbi_buf_append(&diff->kernels[side], &kernel, sizeof kernel);
}

static bool can_add(struct lb_diff *diff, enum lb_stage side, bool has_record)
{
    if (diff->ctx.status == LB_OK && (diff->is_finished || (unsigned)side >= SIDES || !has_record))
        diff->ctx.status = LB_ERR_USAGE;
    return diff->ctx.status == LB_OK;
}

enum lb_status lb_diff_add(struct lb_diff *diff, enum lb_stage side, const struct lb_record *record)
{
    struct lb_record read;

    if (!diff)
        return LB_ERR_USAGE;
    if (can_add(diff, side, lbi_record_read(&read, record)) && !(read.flags & LB_NOT_SELECTED))
        add_record(diff, side, &read, NO_INDEX);
    return diff->ctx.status;
}

/* Whether it has grown is not known until the end, and by then its file is closed. */
static size_t keep_stack(struct lb_diff *diff, struct lb_kernel *kernel)
{
    struct lb_stack_use use = {.size = sizeof use};

    diff->ctx.status = lb_kernel_stack_use(kernel, &use);
    if (diff->ctx.status != LB_OK || (use.line_count == 0 && !use.remark))
        return NO_INDEX;
    for (size_t i = 0; i < use.line_count; i++)
        use.lines[i].file = text_at(diff, intern_text(diff, use.lines[i].file, NO_INDEX));
    lbi_buf_append(&diff->stacks, &use, sizeof use);
    return BUF_COUNT(diff->stacks, struct lb_stack_use) - 1;
}

enum lb_status lb_diff_add_kernel(struct lb_diff *diff, enum lb_stage side,
                                  struct lb_kernel *kernel)
{
    struct lb_record record = {.size = sizeof record};

    if (!diff)
        return LB_ERR_USAGE;
    if (can_add(diff, side, lb_kernel_record(kernel, LB_BEFORE, &record) == LB_OK))
        add_record(diff, side, &record, side == LB_AFTER ? keep_stack(diff, kernel) : NO_INDEX);
    return diff->ctx.status;
}

/* A kernel as a whole record again. */
struct loan {
    struct lb_record record;
    struct lb_location location;
};

static const struct lb_record *lend(const struct lb_diff *diff, const struct diff_kernel *kernel,
                                    struct loan *loan)
{
    if (!kernel)
        return NULL;
    loan->location = (struct lb_location){.file = text_at(diff, kernel->file),
                                          .member = text_at(diff, kernel->member),
                                          .line = kernel->line,
                                          .column = kernel->line > 0};
    loan->record = *diff_record(diff, kernel);
    loan->record.symbol = text_at(diff, kernel->symbol);
    loan->record.location = &loan->location;
    loan->record.saved_line = kernel->saved_line;
    return &loan->record;
}

static bool is_worse_in(const struct changes *changes, enum lb_field field)
{
    for (size_t i = 0; i < changes->count; i++) {
        const struct lb_change *change = &changes->list[i];
        if (change->verdict == LB_WORSE && change->cause == LB_FIGURE && change->field == field)
            return true;
    }
    return false;
}

static const struct lb_stack_use *
stack_of(const struct lb_diff *diff, const struct diff_kernel *after, const struct changes *changes)
{
    static const struct lb_stack_use saved = {
        .size = sizeof saved,
        .remark = "to see where it spills, compare the build itself, compiled with -lineinfo"};
    const bool spills_more = is_worse_in(changes, LB_FIELD_SPILLS);

    if (!after || (!spills_more && !is_worse_in(changes, LB_FIELD_STACK_BYTES)))
        return NULL;
    if (after->stack != NO_INDEX)
        return &BUF_ITEMS(diff->stacks, struct lb_stack_use)[after->stack];
    const bool is_saved_cubin =
        after->saved_line > 0 && diff_record(diff, after)->vendor == LB_NVIDIA;
    return spills_more && is_saved_cubin ? &saved : NULL;
}

static void report_pair(const struct lb_diff *diff, const struct diff_kernel *before,
                        const struct diff_kernel *after, lb_pair_fn *on_pair, void *user)
{
    const struct lb_change *list[MOST_CHANGES];
    struct changes changes;
    struct loan loans[SIDES];

    if (before && after) {
        if (before->record == after->record)
            return;
        lbi_changes_of_pair(diff_record(diff, before), diff_record(diff, after), &changes);
        if (changes.count == 0)
            return;
    } else if (after) {
        lbi_changes_of_new(diff_record(diff, after), after->is_copy, &changes);
    } else {
        lbi_changes_of_gone(diff_record(diff, before), before->lacks_code, &changes);
    }
    for (size_t i = 0; i < changes.count; i++)
        list[i] = &changes.list[i];
    on_pair(user, &(struct lb_pair){.before = lend(diff, before, &loans[LB_BEFORE]),
                                    .after = lend(diff, after, &loans[LB_AFTER]),
                                    .verdict = changes.verdict,
                                    .is_guess = before && after && after->is_guess,
                                    .changes = list,
                                    .change_count = changes.count,
                                    .block_source = changes.block_source,
                                    .threads = changes.threads,
                                    .percent = changes.percent,
                                    .stack = stack_of(diff, after, &changes)});
}

enum lb_status lb_diff_finish(struct lb_diff *diff, lb_pair_fn *on_pair, void *user,
                              struct lb_diff_result *result)
{
    if (!diff || diff->is_finished || !on_pair)
        return LB_ERR_USAGE;
    diff->is_finished = true;
    if (diff->ctx.status != LB_OK)
        return diff->ctx.status;
    lbi_keys_start(diff);
    lbi_pair_kernels(diff);
    lbi_judge_strays(diff);
    const struct lb_diff_result counts = lbi_count_pairs(diff);
    if (diff->ctx.status != LB_OK)
        return diff->ctx.status;
    if (result && !sized_write(result, &counts, sizeof counts))
        return LB_ERR_USAGE;
    for (size_t i = 0; i < diff_count(diff, LB_AFTER); i++) {
        const struct diff_kernel *after = diff_kernel_at(diff, LB_AFTER, i);
        report_pair(diff, after->partner, after, on_pair, user);
    }
    for (size_t i = 0; i < diff_count(diff, LB_BEFORE); i++) {
        const struct diff_kernel *before = diff_kernel_at(diff, LB_BEFORE, i);
        if (!before->partner && (before->lacks_code || !before->is_unlinked))
            report_pair(diff, before, NULL, on_pair, user);
    }
    return LB_OK;
}
