/* Any rule may name a kernel in such a part, even a rule that has matched elsewhere: a plain name
 * stands for every overload and instantiation. Only the user can know that it does not. */
#include "run/unread.h"

/* Whether success would say that a request has reached every kernel that it is about. */
static bool answers_for_every_kernel(const struct run *run)
{
    if (run_is_comparing(run))
        return true;
    if (lbi_rules_may_edit(run->rules))
        return run->writing || run_is_gate(run);
    return run->rules->list.length > 0 && run_is_gate(run);
}

void lbi_unread_report_code(struct run *run, const char *where)
{
    const bool is_edit = run->writing && lbi_rules_may_edit(run->rules);
    const bool fails = (run_is_gate(run) || is_edit) && run->ctx->enabled[DIAG_SKIPPED_MEMBER];

    run->ctx->errors_are_warnings = false;
    diag_report(run->ctx, fails ? AS_ERROR : AS_WARNING,
                fails ? DIAG_UNCHECKED : DIAG_SKIPPED_MEMBER, run->file,
                "cannot read this file's kernels: its GPU code %s", where);
}

static void fail_on_members(const struct run *run, size_t unread)
{
    lbi_diag_begin(run->ctx, AS_ERROR, DIAG_UNCHECKED, run->file,
                   "cannot %s any kernel in the %zu member%s that could not be read",
                   run->writing ? "edit" : "check", unread, unread == 1 ? "" : "s");
    lbi_diag_note(run->ctx, run->file,
                  "use the output of the device link; or, if no rule is about what is in there, "
                  "turn off the warning skipped-member");
    lbi_diag_end(run->ctx);
}

static void report_part(const struct run *run, enum diag_level level, enum diag_id id)
{
    diag_report(run->ctx, level, id, run->file, "cannot %s any kernel that this file brings in: %s",
                run->writing ? "edit" : "check", run->why_no_kernels);
}

void lbi_unread_check(struct run *run, size_t modules, size_t unread)
{
    const bool must_be_whole = answers_for_every_kernel(run);
    const bool must_see_any = must_be_whole || run_is_gate(run);

    if (!run->ctx->enabled[DIAG_SKIPPED_MEMBER])
        return;
    run->ctx->errors_are_warnings = false;
    if (unread > 0 && (modules == 0 ? must_see_any : must_be_whole))
        fail_on_members(run, unread);
    /* An audit has already failed at the place of such a part. */
    if (!run->why_no_kernels || run->ctx->status != LB_OK)
        return;
    /* Beside a file's own kernels, what it includes is nearly always macros. */
    if (run->kernels == 0 && must_see_any)
        report_part(run, AS_ERROR, DIAG_UNCHECKED);
    else if (must_be_whole && run->rules->selections.length == 0)
        report_part(run, AS_WARNING, DIAG_SKIPPED_MEMBER);
}
