#include "run/unconfirmed.h"

#include "policy/cubin_audit.h"

static const char lacks_machine_code[] = "the input has no machine code for it that the rule "
                                         "applies to; audit the output of a later step";

/* One statement of a rule, for one kernel. */
struct question {
    const char *what;
    struct lb_location stated_at;
    bool is_for_each_arch;    /* code for one target does not answer it for another */
    const char *why_open;     /* NULL once a form of the kernel has answered it */
    bool was_linked;          /* so a kernel that has no machine code was dropped as unused */
    const char *label, *arch; /* of the kernel; `arch` may be empty */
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

static void add_question(struct unconfirmed *unconfirmed, const struct lb_kernel *kernel,
                         struct question question)
{
    const struct lb_location at = question.stated_at;
    const struct slice arch = lbi_arch_without_suffix(
        slice_of(question.is_for_each_arch ? module_rule_arch(kernel->module) : ""));
    struct buf *key = &unconfirmed->scratch;

    key->length = 0;
    lbi_buf_printf(key, "%s %p %" PRIu64 " %" PRIu64 " %.*s ", question.what, (const void *)at.file,
                   at.line, at.column, SLICE_ARGS(arch));
    if (!lbi_buf_append_slice(key, buf_slice(&kernel->names->symbol)))
        return;
    const size_t known = lbi_table_get(&unconfirmed->index, buf_slice(key));
    if (known != NO_INDEX) {
        if (!question.why_open)
            BUF_ITEMS(unconfirmed->questions, struct question)[known].why_open = NULL;
        return;
    }
    if (question.why_open) {
        question.label = lbi_arena_copy(
            &unconfirmed->strings, slice_of(lbi_siblings_label(kernel->siblings, kernel->names)));
        question.arch = lbi_arena_copy(&unconfirmed->strings, arch);
    }
    const char *kept_key = lbi_arena_copy(&unconfirmed->strings, buf_slice(key));
    const size_t index = BUF_COUNT(unconfirmed->questions, struct question);
    if (kept_key && lbi_buf_append(&unconfirmed->questions, &question, sizeof question))
        lbi_table_put(&unconfirmed->index, slice_make(kept_key, key->length), index);
}

static void ask_machine_code(struct unconfirmed *unconfirmed, const struct lb_kernel *kernel,
                             bool was_linked)
{
    struct question question = {.why_open =
                                    kernel->module->has_machine_code ? NULL : lacks_machine_code,
                                .was_linked = was_linked};
    /* A later link compiles IR for its own GPU, so code for another GPU says nothing of it. */
    const bool is_ir = module_is_ir(kernel->module);

    FOR_EACH_BUDGET (kind) {
        const struct budget *budget = kernel->requests->budgets[kind];
        if (!budget)
            continue;
        question.what = budget_name(kind);
        question.stated_at = budget->place;
        question.is_for_each_arch = budget->has_arch || is_ir;
        add_question(unconfirmed, kernel, question);
    }
    for (size_t i = 0; i < kernel->launch_count; i++) {
        const struct launch *launch = &kernel->launches[i];
        if (launch->threads == 0)
            continue;
        question.what = "a launch";
        question.stated_at = launch->place;
        question.is_for_each_arch = launch->has_arch || is_ir;
        add_question(unconfirmed, kernel, question);
    }
}

static void ask_ptx(struct unconfirmed *unconfirmed, const struct lb_kernel *kernel)
{
    const struct setting *blocks = requests_any(kernel->requests, LB_MIN_BLOCKS);

    if (!blocks || blocks->verb != VERB_SET)
        return;
    const struct question question = {.what = lb_key_name(blocks->key),
                                      .stated_at = blocks->place,
                                      .why_open =
                                          lbi_cubin_audit_doubt_of_min_blocks(kernel, blocks)};
    if (question.why_open || kernel->module->dialect == DIALECT_PTX)
        add_question(unconfirmed, kernel, question);
}

void lbi_unconfirmed_add(struct unconfirmed *unconfirmed, const struct lb_kernel *kernel,
                         bool was_linked)
{
    if (kernel->module->has_machine_code)
        unconfirmed->saw_machine_code = true;
    ask_machine_code(unconfirmed, kernel, was_linked);
    ask_ptx(unconfirmed, kernel);
}

void lbi_unconfirmed_report(const struct unconfirmed *unconfirmed, struct lb_location file)
{
    for (size_t i = 0; i < BUF_COUNT(unconfirmed->questions, struct question); i++) {
        const struct question *question = &BUF_ITEMS(unconfirmed->questions, struct question)[i];
        if (!question->why_open ||
            (question->was_linked && unconfirmed->saw_machine_code && !question->is_for_each_arch))
            continue;
        lbi_diag_begin(unconfirmed->ctx, AS_ERROR, DIAG_UNCHECKED, file,
                       "cannot check %s of '%s'%s%s: %s", question->what, question->label,
                       question->arch[0] ? " on " : "", question->arch, question->why_open);
        if (question->stated_at.file)
            lbi_diag_note(unconfirmed->ctx, question->stated_at, "it is stated here");
        lbi_diag_end(unconfirmed->ctx);
    }
}
