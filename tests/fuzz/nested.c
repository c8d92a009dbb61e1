/* The target for containers that pass an edit upward. Beside what fuzz_edit demands, an edit of one
 * kernel leaves every member without that kernel as it was, and loses none. */
#include "base/text.h"
#include "fuzz/targets.h"
#include "support/outcome.h"

#define KERNEL "fill"

static void keep_member(void *user, const struct lb_member *member)
{
    const struct slice bytes = slice_make(member->bytes.data, member->bytes.length);
    struct buf *members = user;

    lbi_buf_printf(members, "%s\n", member->location->member);
    if (!lbi_text_contains(bytes, KERNEL))
        lbi_buf_append_slice(members, bytes);
}

static void list_members(struct slice input, struct buf *members)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(ctx);
    const struct lb_input from = {.size = sizeof from, .data = input.data, .length = input.length};
    const struct lb_options options = {
        .size = sizeof options, .on_member = keep_member, .user = members};

    lb_process(rules, &from, NULL, &options, NULL);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
}

static const char *check_other_members(struct outcome *outcome, struct slice input)
{
    struct buf before = buf_new(&outcome->own);
    struct buf after = buf_new(&outcome->own);

    list_members(input, &before);
    list_members(buf_slice(&outcome->output), &after);
    const bool are_equal = slice_equal(buf_slice(&before), buf_slice(&after));
    lbi_buf_free(&before);
    lbi_buf_free(&after);
    return are_equal ? NULL : "an edit changed or lost a member that it was not about";
}

const char *fuzz_nested(struct slice input)
{
    static struct trial trial = {.rules = "rules: [{kernel: " KERNEL ", hint_threads: 7x3}]",
                                 .select = KERNEL};
    struct outcome outcome;

    if (!trial.prepared)
        trial_prepare(&trial);
    outcome_of(&outcome, trial, input);
    const char *broken = broken_invariant_of(&outcome, trial, input, 0, 0);
    if (!broken && outcome.status == LB_OK)
        broken = check_other_members(&outcome, input);
    outcome_free(&outcome);
    return broken ? broken : fuzz_edit(input);
}
