/* The library also repairs kernels that no rule names, and those must not fail a build. So where it
 * would edit the file, the bounds under the rules are compared with those under no rules. */
#include "programs/wrap/unreachable.h"

#include "programs/cli/edit_file.h"

struct bound {
    uint32_t value[3]; /* zeroes if the kernel has none */
};

struct comparison {
    const struct pass *pass;
    enum lb_severity severity;
    const char *why;
    struct reporter *reporter;
    struct gathered repaired; /* a `struct bound` for each key of each kernel, in order */
    size_t compared;          /* bytes of that */
    bool found_change;
};

static struct bound bound_after(const struct lb_kernel *kernel, enum lb_key key)
{
    struct bound bound = {0};

    if (lb_kernel_bound(kernel, LB_AFTER, key, bound.value) != LB_PRESENT)
        return (struct bound){0};
    return bound;
}

static void record_kernel(void *user, struct lb_kernel *kernel)
{
    struct comparison *comparison = user;

    for (enum lb_key key = 0; lb_key_name(key); key++) {
        const struct bound bound = bound_after(kernel, key);
        (void)fwrite(&bound, sizeof bound, 1, comparison->repaired.stream);
    }
}

static void compare_kernel(void *user, struct lb_kernel *kernel)
{
    struct comparison *comparison = user;
    const struct pass *pass = comparison->pass;
    const struct slice repaired = gathered_slice(&comparison->repaired);
    const char *changed_key = NULL;

    for (enum lb_key key = 0; lb_key_name(key); key++) {
        const struct bound bound = bound_after(kernel, key);
        struct slice recorded = {0};
        const bool is_recorded = slice_cut(repaired, comparison->compared, sizeof bound, &recorded);
        comparison->compared += sizeof bound;
        if (is_recorded && slice_equal(recorded, slice_make(&bound, sizeof bound)))
            continue;
        if (!changed_key)
            changed_key = lb_key_name(key);
    }
    if (!changed_key)
        return;
    const char *file = pass->source ? pass->source : pass->path;
    report(comparison->reporter, comparison->severity, "unsupported", file,
           "a rule would change %s of '%.200s', but %s", changed_key, lb_kernel_name(kernel),
           comparison->why);
    comparison->found_change = true;
}

static enum lb_status visit_kernels(struct comparison *comparison, struct lb_rules *rules,
                                    void (*visit)(void *user, struct lb_kernel *kernel))
{
    const struct lb_options options = {
        .size = sizeof options, .on_kernel = visit, .user = comparison};
    struct file_job job = {.path = comparison->pass->path, .inspect_only = true};

    return edit_file(&job, rules, &options, comparison->reporter);
}

static enum lb_status record_repaired_bounds(struct comparison *comparison)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *no_rules = lb_rules_new(ctx);
    enum lb_status status = LB_ERR_MEMORY;

    if (no_rules && gathered_open(&comparison->repaired)) {
        lb_rules_set_flags(no_rules, LB_IN_BUILD);
        status = visit_kernels(comparison, no_rules, record_kernel);
    }
    if (status == LB_OK && !gathered_flush(&comparison->repaired))
        status = LB_ERR_MEMORY;
    lb_rules_free(no_rules);
    lb_ctx_free(ctx);
    return status;
}

static enum lb_status report_changes(struct applier *applier, struct comparison *comparison)
{
    enum lb_status status = record_repaired_bounds(comparison);

    if (status == LB_OK)
        status = visit_kernels(comparison, applier->rules, compare_kernel);
    gathered_free(&comparison->repaired);
    if (status != LB_OK) {
        report(comparison->reporter, LB_ERROR, "io", comparison->pass->path,
               "cannot tell what the rules would change: %s", lb_status_string(status));
        return LB_ERR_IO;
    }
    return comparison->found_change && comparison->severity == LB_ERROR ? LB_ERR_INPUT : LB_OK;
}

static int check(struct applier *applier, struct pass *pass, enum lb_severity severity,
                 const char *why)
{
    struct comparison comparison = {.pass = pass, .severity = severity, .why = why};

    pass->inspect_only = true;
    if (!apply_begin(applier, pass))
        return EXIT_TROUBLE;
    comparison.reporter = severity == LB_ERROR ? apply_reporter(applier) : applier->reporter;
    enum lb_status verdict = pass->status;
    if (verdict == LB_OK && pass->edits > 0)
        verdict = report_changes(applier, &comparison);
    return apply_end(applier, pass, verdict, true);
}

int check_needs_no_edit(struct applier *applier, struct pass *pass, const char *why)
{
    return check(applier, pass, LB_ERROR, why);
}

int warn_if_needs_edit(struct applier *applier, struct pass *pass, const char *why)
{
    return check(applier, pass, LB_WARNING, why);
}
