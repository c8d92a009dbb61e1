#include "run/unconfirmed.h"

#include "policy/cubin_audit.h"

static const char lacks_machine_code[] = "the input has no machine code for it that the rule "
                                         "applies to; audit the output of a later step";
static const char lacks_ptx[] =
    "its cubin has no cap from min_blocks, so either the rule was not applied or the source asks "
    "for "
    "very few blocks; audit a file that also holds the PTX, or drop if_unset";

/* One statement of a rule, for one kernel. */
struct question {
    const char *what;
    const char *why_open;
    struct lb_location stated_at;
    const char *label; /* of the kernel; NULL once the question is answered */
};

struct unconfirmed lbi_unconfirmed_new(struct lb_ctx *ctx)
{
    return (struct unconfirmed){.ctx = ctx,
                                .strings = {.ctx = ctx},
                                .index = {.ctx = ctx},
                                .questions = buf_new(ctx),
                                .scratch = buf_new(ctx)};
}

void lbi_unconfirmed_free(struct unconfirmed *unconfirmed)
{
    lbi_arena_free(&unconfirmed->strings);
    lbi_table_free(&unconfirmed->index);
    lbi_buf_free(&unconfirmed->questions);
    lbi_buf_free(&unconfirmed->scratch);
}

/* `why_open` is NULL if this form of the kernel answers it. */
static void add_question(struct unconfirmed *unconfirmed, const struct lb_kernel *kernel,
                         const char *what, struct lb_location stated_at, const char *why_open)
{
    struct buf *key = &unconfirmed->scratch;

    key->length = 0;
    lbi_buf_printf(key, "%s %p %" PRIu64 " %" PRIu64 " ", what, (const void *)stated_at.file,
                   stated_at.line, stated_at.column);
    if (!lbi_buf_append_slice(key, buf_slice(&kernel->names->symbol)))
        return;
    const size_t known = lbi_table_get(&unconfirmed->index, buf_slice(key));
    if (known != NO_INDEX) {
        if (!why_open)
            BUF_ITEMS(unconfirmed->questions, struct question)[known].label = NULL;
        return;
    }
    struct question question = {.what = what, .why_open = why_open, .stated_at = stated_at};
    if (why_open)
        question.label = lbi_arena_copy(&unconfirmed->strings,
                                        slice_of(lbi_names_label_with_parameters(kernel->names)));
    const char *kept_key = lbi_arena_copy(&unconfirmed->strings, buf_slice(key));
    const size_t index = BUF_COUNT(unconfirmed->questions, struct question);
    if (kept_key && lbi_buf_append(&unconfirmed->questions, &question, sizeof question))
        lbi_table_put(&unconfirmed->index, slice_make(kept_key, key->length), index);
}

void lbi_unconfirmed_add(struct unconfirmed *unconfirmed, const struct lb_kernel *kernel)
{
    const struct requests *requests = kernel->requests;
    const char *why_open = kernel->module->has_machine_code ? NULL : lacks_machine_code;
    const struct setting *blocks = requests_default(requests, LB_MIN_BLOCKS);

    FOR_EACH_BUDGET (kind)
        if (requests->budgets[kind])
            add_question(unconfirmed, kernel, budget_name(kind), requests->budgets[kind]->place,
                         why_open);
    for (size_t i = 0; i < kernel->launch_count; i++) {
        const struct launch *launch = &kernel->launches[i];
        if (launch->threads > 0)
            add_question(unconfirmed, kernel, "a launch", launch->place, why_open);
    }
    if (blocks && kernel->module->dialect == DIALECT_PTX)
        add_question(unconfirmed, kernel, lb_key_name(blocks->key), blocks->place, NULL);
    else if (blocks && lbi_cubin_audit_open_request(kernel))
        add_question(unconfirmed, kernel, lb_key_name(blocks->key), blocks->place, lacks_ptx);
}

void lbi_unconfirmed_report(const struct unconfirmed *unconfirmed, struct lb_location file)
{
    for (size_t i = 0; i < BUF_COUNT(unconfirmed->questions, struct question); i++) {
        const struct question *question = &BUF_ITEMS(unconfirmed->questions, struct question)[i];
        if (!question->label)
            continue;
        lbi_diag_begin(unconfirmed->ctx, AS_ERROR, DIAG_UNCHECKED, file,
                       "cannot check %s of '%s': %s", question->what, question->label,
                       question->why_open);
        if (question->stated_at.file)
            lbi_diag_note(unconfirmed->ctx, question->stated_at, "it is stated here");
        lbi_diag_end(unconfirmed->ctx);
    }
}
