/* Most kernels of a build are just as they were before. Each of those is settled as it is added,
 * and only counted. The rest are kept until the end, when pairing.c finds their partners. */
#include <stdlib.h>

#include "base/arena.h"
#include "base/sized.h"
#include "base/table.h"
#include "compare/compare.h"

struct lb_diff {
    /* Its own, so that on_kernel may add to it. Only a failure to allocate is ever reported. */
    struct lb_ctx ctx;
    struct buf before, after; /* of struct diff_kernel */
    struct table by_symbol;   /* to the head of a list in `before` */
    struct arena texts;
    struct lb_diff_result counts;
    bool has_after, is_finished;
};

struct lb_diff *lb_diff_new(void)
{
    struct lb_diff *diff = calloc(1, sizeof *diff);

    if (diff)
        diff->before.ctx = diff->after.ctx = diff->by_symbol.ctx = diff->texts.ctx = &diff->ctx;
    return diff;
}

void lb_diff_free(struct lb_diff *diff)
{
    if (!diff)
        return;
    lbi_buf_free(&diff->before);
    lbi_buf_free(&diff->after);
    lbi_table_free(&diff->by_symbol);
    lbi_arena_free(&diff->texts);
    free(diff);
}

static size_t count_of(const struct buf *kernels)
{
    return BUF_COUNT(*kernels, struct diff_kernel);
}

static struct diff_kernel *kernel_at(const struct buf *kernels, size_t index)
{
    return &BUF_ITEMS(*kernels, struct diff_kernel)[index];
}

/* `kept` is a text that the diff has, and that is likely to be the same; or NULL. */
static void keep_text(struct lb_diff *diff, const char **text, const char *kept)
{
    if (*text)
        *text =
            kept && strcmp(*text, kept) == 0 ? kept : lbi_arena_copy(&diff->texts, slice_of(*text));
}

/* `head` starts the list for its symbol, or is NO_INDEX. */
static bool keep(struct lb_diff *diff, struct buf *kernels, struct diff_kernel *kernel, size_t head)
{
    static const struct diff_kernel none;
    const struct diff_kernel *last =
        kernels->length > 0 ? kernel_at(kernels, count_of(kernels) - 1) : &none;
    struct lb_record *record = &kernel->record;

    if (record->location)
        kernel->location = *record->location;
    keep_text(diff, &record->symbol,
              head == NO_INDEX ? NULL : kernel_at(&diff->before, head)->record.symbol);
    keep_text(diff, &record->format, last->record.format);
    keep_text(diff, &record->arch, last->record.arch);
    keep_text(diff, &record->limit, last->record.limit);
    keep_text(diff, &kernel->location.file, last->location.file);
    keep_text(diff, &kernel->location.member, last->location.member);
    return ctx_can_go_on(&diff->ctx) && lbi_buf_append(kernels, kernel, sizeof *kernel);
}

static void add_before(struct lb_diff *diff, struct diff_kernel *kernel, size_t head)
{
    const size_t index = count_of(&diff->before);

    kernel->last_of_symbol = index;
    if (!keep(diff, &diff->before, kernel, head))
        return;
    if (kernel->record.flags & LB_COMPILED)
        diff->counts.compiled_before++;
    if (head == NO_INDEX) {
        lbi_table_put(&diff->by_symbol, slice_of(kernel->record.symbol), index);
        return;
    }
    struct diff_kernel *first = kernel_at(&diff->before, head);
    struct diff_kernel *last = kernel_at(&diff->before, first->last_of_symbol);
    last->next_of_symbol = last->next_namesake = index;
    first->last_of_symbol = index;
}

static bool has_same_target(const struct diff_kernel *before, const struct lb_record *after)
{
    return strcmp(before->record.arch, after->arch) == 0 &&
           strcmp(before->record.format, after->format) == 0;
}

static bool is_equal(const struct diff_kernel *before, const struct lb_record *after)
{
    return has_same_target(before, after) && lbi_records_are_equal(&before->record, after);
}

/* Takes an earlier kernel that is just like this one out of its list; NULL if there is none. The
 * head of a list stays in it, which spares the table a change. */
static struct diff_kernel *take_equal(const struct lb_diff *diff, const struct lb_record *after,
                                      size_t head)
{
    struct diff_kernel *first = kernel_at(&diff->before, head);

    if (!first->is_unchanged && is_equal(first, after))
        return first;
    for (size_t *link = &first->next_of_symbol; *link != NO_INDEX;) {
        struct diff_kernel *before = kernel_at(&diff->before, *link);
        if (is_equal(before, after)) {
            *link = before->next_of_symbol;
            return before;
        }
        link = &before->next_of_symbol;
    }
    return NULL;
}

static void count_pair(struct lb_diff *diff, const struct diff_kernel *before)
{
    diff->counts.paired++;
    if (before->record.flags & LB_COMPILED)
        diff->counts.compiled++;
}

static void add_after(struct lb_diff *diff, struct diff_kernel *kernel, size_t head)
{
    struct diff_kernel *equal = head == NO_INDEX ? NULL : take_equal(diff, &kernel->record, head);

    diff->has_after = true;
    if (equal) {
        equal->is_unchanged = true;
        count_pair(diff, equal);
    } else {
        keep(diff, &diff->after, kernel, head);
    }
}

enum lb_status lb_diff_add(struct lb_diff *diff, enum lb_stage side, const struct lb_record *record)
{
    struct diff_kernel kernel = {.next_of_symbol = NO_INDEX, .next_namesake = NO_INDEX};

    if (!diff || diff->is_finished)
        return LB_ERR_USAGE;
    if (diff->ctx.status != LB_OK)
        return diff->ctx.status;
    if ((side != LB_AFTER && (side != LB_BEFORE || diff->has_after)) ||
        !lbi_record_read(&kernel.record, record)) {
        diff->ctx.status = LB_ERR_USAGE;
        return LB_ERR_USAGE;
    }
    const size_t head = lbi_table_get(&diff->by_symbol, slice_of(kernel.record.symbol));
    if (side == LB_BEFORE)
        add_before(diff, &kernel, head);
    else
        add_after(diff, &kernel, head);
    return diff->ctx.status;
}

/* Only now have the kernels stopped moving, so that a record can point to its location. */
static const struct lb_record *lend(struct diff_kernel *kernel)
{
    if (!kernel)
        return NULL;
    if (kernel->record.location)
        kernel->record.location = &kernel->location;
    return &kernel->record;
}

static struct diff_kernel *find_namesake(const struct lb_diff *diff, const struct lb_record *after)
{
    struct diff_kernel *found = NULL;
    struct changes changes;

    for (size_t at = lbi_table_get(&diff->by_symbol, slice_of(after->symbol)); at != NO_INDEX;) {
        struct diff_kernel *before = kernel_at(&diff->before, at);
        at = before->next_namesake;
        if (!has_same_target(before, after))
            continue;
        found = before;
        lbi_records_compare(&before->record, after, &changes);
        if (!(changes.verdicts & LB_WORSE))
            break;
    }
    return found;
}

static void report_pairs(const struct lb_diff *diff, lb_pair_fn *on_pair, void *user)
{
    for (size_t i = 0; i < count_of(&diff->after); i++) {
        struct diff_kernel *after = kernel_at(&diff->after, i);
        struct diff_kernel *namesake = after->partner ? NULL : find_namesake(diff, &after->record);
        on_pair(user, &(struct lb_pair){lend(after->partner), lend(after), lend(namesake)});
    }
    for (size_t i = 0; i < count_of(&diff->before); i++) {
        struct diff_kernel *before = kernel_at(&diff->before, i);
        if (!before->partner && !before->is_unchanged)
            on_pair(user, &(struct lb_pair){.before = lend(before)});
    }
}

enum lb_status lb_diff_finish(struct lb_diff *diff, lb_pair_fn *on_pair, void *user,
                              struct lb_diff_result *result)
{
    if (!diff || diff->is_finished || !on_pair)
        return LB_ERR_USAGE;
    diff->is_finished = true;
    if (diff->ctx.status != LB_OK || !lbi_pair_kernels(&diff->before, &diff->after))
        return diff->ctx.status;
    for (size_t i = 0; i < count_of(&diff->after); i++)
        if (kernel_at(&diff->after, i)->partner)
            count_pair(diff, kernel_at(&diff->after, i)->partner);
    if (result && !sized_write(result, &diff->counts, sizeof diff->counts))
        return LB_ERR_USAGE;
    report_pairs(diff, on_pair, user);
    return LB_OK;
}
