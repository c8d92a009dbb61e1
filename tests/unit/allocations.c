/* Fails each allocation in turn, in the readers that lb_rewrite does not reach. Unlike the sweep in
 * tests/cli/test_faults.py this also runs under ASan, which sees what the paths of failure do. */
#include <stdlib.h>

#include "unit/suites.h"

/* Returns whether it succeeded, and then has described its result in `result`. */
typedef bool job_fn(struct lb_ctx *ctx, const char *subject, struct buf *result);

static void sweep(job_fn *job, const char *subject)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct buf wanted = buf_new(ctx);
    long fault = 0;

    ck_assert_msg(job(ctx, subject, &wanted) && wanted.length > 0, "%s fails by itself", subject);
    for (bool met = true; met; fault++) {
        struct buf result = buf_new(ctx);
        ctx_start_call(ctx);
        allocations_left = fault;
        const bool ok = job(ctx, subject, &result) && ctx->status == LB_OK;
        met = allocations_left < 0;
        allocations_left = -1;
        if (ok)
            ck_assert_msg(slice_equal(buf_slice(&result), buf_slice(&wanted)),
                          "%s, fault %ld: the result differs", subject, fault);
        else
            ck_assert_msg(met && ctx->status == LB_ERR_MEMORY, "%s, fault %ld: status %d", subject,
                          fault, ctx->status);
        lbi_buf_free(&result);
    }
    ck_assert_int_gt(fault, 3);
    lbi_buf_free(&wanted);
    lb_ctx_free(ctx);
}

static struct slice read_without_faults(const char *name)
{
    const long left = allocations_left;

    allocations_left = -1;
    const struct slice bytes = read_case(name);
    allocations_left = left;
    return bytes;
}

static void describe_kernel(void *user, struct lb_kernel *kernel)
{
    struct lb_figures figures = {.size = sizeof figures};

    lb_kernel_figures(kernel, LB_AFTER, &figures);
    lbi_buf_printf(user, "%s %" PRIu32 " %" PRIu32 " %" PRIu32 "\n", lb_kernel_signature(kernel),
                   figures.registers, figures.spills, figures.stack_bytes);
}

static bool run_trial(struct lb_ctx *ctx, struct trial trial, const char *name, struct buf *result)
{
    const struct slice input = read_without_faults(name);
    struct outcome outcome;

    trial.on_kernel = describe_kernel;
    trial.user = result;
    outcome_of(&outcome, trial, input);
    lbi_buf_append_slice(result, buf_slice(&outcome.output));
    if (outcome.status != LB_OK)
        ctx->status = outcome.status;
    outcome_free(&outcome);
    free((void *)input.data);
    return outcome.status == LB_OK;
}

static bool list_figures(struct lb_ctx *ctx, const char *name, struct buf *result)
{
    return run_trial(ctx, (struct trial){.inspect_only = true}, name, result);
}

static bool write_ir(struct lb_ctx *ctx, const char *name, struct buf *result)
{
    const struct trial trial = {.rules = "rules: [{kernel: '*', reqd: 8, maxnreg: 32}]",
                                .flags = LB_FORCE};

    return run_trial(ctx, trial, name, result);
}

static bool select_by_pasted_name(struct lb_ctx *ctx, const char *pasted, struct buf *result)
{
    struct lb_rules *rules = lb_rules_new(ctx);
    int is_selected = 0;

    if (!rules)
        return lbi_diag_no_memory(ctx);
    if (lb_rules_select(rules, pasted) == LB_OK)
        is_selected = lb_rules_selects(rules, "_ZN3app4blurILi16ELb1EEEvPKfPf");
    lb_rules_free(rules);
    lbi_buf_append_text(result, "selected");
    return is_selected != 0;
}

static const struct {
    job_fn *job;
    const char *subject;
} jobs[] = {
    {list_figures, "figures/linked.cubin"},
    {list_figures, "figures/unlinked.cubin"},
    {write_ir, "../fuzz/seeds/ir_writer-shared-group"},
    {write_ir, "../fuzz/seeds/ir_writer-annotations"},
    {select_by_pasted_name, "void app::blur<(int)16, (bool)1>(const float *, float *)"},
};

START_TEST(each_allocation_fails_in_turn)
{
    sweep(jobs[_i].job, jobs[_i].subject);
}
END_TEST

void add_allocation_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_allocation_fails_in_turn, 0, COUNT_OF(jobs));
}
