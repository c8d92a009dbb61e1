#include "run/run.h"

#include <stdlib.h>

#include "base/limit.h"
#include "base/sized.h"
#include "policy/decision.h"

bool lbi_run_open(struct run *run, struct lb_rules *rules, const struct lb_options *options,
                  struct lb_location file, bool writing)
{
    struct lb_ctx *ctx = rules->ctx;

    *run = (struct run){.ctx = ctx,
                        .rules = rules,
                        .file = file,
                        .writing = writing,
                        .names = lbi_names_new(ctx),
                        .scratch = buf_new(ctx)};
    if (options && (!sized_read(&run->options, sizeof run->options, options) ||
                    (unsigned)run->options.vendor > LB_AMD))
        return diag_fail(ctx, DIAG_USAGE, at_nowhere(),
                         "the size or vendor of the lb_options is wrong");
    if (rules->broken)
        return diag_fail(ctx, DIAG_USAGE, at_nowhere(),
                         "the rules are incomplete, because a call that built them failed");
    run->ir_shared = lbi_ctx_allocate(ctx, BUF_COUNT(rules->ir_sources, struct ir_source),
                                      sizeof *run->ir_shared);
    return run->ir_shared && lbi_selection_open(&run->selection, rules);
}

void lbi_run_finish(struct run *run)
{
    if (!ctx_can_go_on(run->ctx))
        return;
    lbi_selection_report_unmatched(&run->selection, run->file);
    for (size_t i = 0; i < BUF_COUNT(run->rules->ir_sources, struct ir_source); i++) {
        const struct ir_source *source = &BUF_ITEMS(run->rules->ir_sources, struct ir_source)[i];
        if (!run->ir_shared[i] && (run->kernels > 0 || source->kernels.length > 0))
            diag_report(run->ctx, AS_WARNING, DIAG_IR_MISMATCH, run->file,
                        "no kernel here is defined in '%.500s'; is that the IR this input was "
                        "compiled from?",
                        source->file);
    }
    if (run->options.flags & LB_ONLY_INPUT)
        lbi_rules_report_unused(run->rules);
}

void lbi_run_close(struct run *run)
{
    lbi_names_free(&run->names);
    lbi_selection_close(&run->selection);
    lbi_buf_free(&run->scratch);
    free(run->ir_shared);
}

bool lbi_run_start_kernel(struct run *run, struct lb_kernel *kernel, const struct module *module,
                          struct slice symbol, struct lb_location place)
{
    *kernel = (struct lb_kernel){.module = module, .names = &run->names, .place = place};
    if (symbol.length > LIMIT_NAME)
        return diag_fail(run->ctx, DIAG_LIMIT, place,
                         "the kernel's name is longer than the limit of 64 KiB");
    return lbi_names_set(&run->names, symbol);
}

static bool reports_edits(const struct run *run)
{
    return (run->options.flags & LB_REPORT_EDITS) != 0;
}

static const char *mood(const struct run *run)
{
    return run->writing ? "" : "would ";
}

void lbi_run_count_edit(struct run *run, struct lb_location at, const char *change)
{
    run->edits++;
    if (reports_edits(run))
        diag_report(run->ctx, AS_NOTE, DIAG_EDIT, at, "%s%s", mood(run), change);
}

static void report_edit(struct run *run, const struct lb_kernel *kernel, enum lb_key key)
{
    const struct lb_location at = kernel_place(kernel, key);
    const struct bound before = kernel_before(kernel, key);
    const char *name = kernel_key(kernel, key);

    if (kernel->action[key] == ACTION_REMOVE)
        lbi_diag_begin(run->ctx, AS_NOTE, DIAG_EDIT, at, "%sremove %s from '%s'", mood(run), name,
                       kernel_label(kernel));
    else if (bound_is_set(before) && !bound_equal(before, kernel->after[key]))
        lbi_diag_begin(run->ctx, AS_NOTE, DIAG_EDIT, at, "%schange %s of '%s' from %s to %s",
                       mood(run), name, kernel_label(kernel), BOUND_TEXT(before),
                       BOUND_TEXT(kernel->after[key]));
    else
        lbi_diag_begin(run->ctx, AS_NOTE, DIAG_EDIT, at, "%sset %s of '%s' to %s", mood(run), name,
                       kernel_label(kernel), BOUND_TEXT(kernel->after[key]));
    note_origin(run->ctx, kernel, key);
    lbi_diag_end(run->ctx);
}

static void count_edits(struct run *run, const struct lb_kernel *kernel)
{
    FOR_EACH_KEY (key) {
        if (kernel->action[key] == ACTION_KEEP)
            continue;
        run->edits++;
        if (reports_edits(run))
            report_edit(run, kernel, key);
    }
    if (kernel->add_explicit_cluster)
        lbi_run_count_edit(run, kernel->place, "add .explicitcluster");
}

static void warn_if_unreadable(struct run *run, const struct lb_kernel *kernel)
{
    const struct pattern *pattern = lbi_rules_undecidable_pattern(
        run->rules, kernel->names, kernel->module->arch, kernel->selected);

    if (kernel->name_is_unknown && run->rules->list.length + run->rules->selections.length > 0)
        diag_report(
            run->ctx, AS_WARNING, DIAG_UNKNOWN_VALUE, kernel->place,
            "the name '%s' is not known until it is assembled, so patterns see it as it is written",
            kernel_label(kernel));
    if (pattern)
        diag_report(run->ctx, AS_WARNING, DIAG_UNREADABLE_NAME, kernel->place,
                    "cannot read the template arguments of '%s', so '%.200s' does not match it; "
                    "use its symbol, '%.500s', or leave the arguments out",
                    kernel_label(kernel), pattern->text, lb_kernel_symbol(kernel));
}

bool lbi_run_decide(struct run *run, struct lb_kernel *kernel)
{
    struct decision decision = {.ctx = run->ctx, .run = run, .kernel = kernel};

    kernel->selected = lbi_selection_takes(&run->selection, kernel->names);
    lbi_wishes_gather(&decision);
    warn_if_unreadable(run, kernel);
    if (!kernel->selected)
        return ctx_can_go_on(run->ctx);
    if (lbi_decide(&decision))
        count_edits(run, kernel);
    run->kernels++;
    if (run->options.on_kernel && ctx_can_go_on(run->ctx))
        run->options.on_kernel(run->options.user, kernel);
    return ctx_can_go_on(run->ctx);
}
