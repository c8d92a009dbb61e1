#include "run/run.h"

#include <stdlib.h>

#include "base/sized.h"
#include "rules/usage.h"

static bool is_part(const struct run *run)
{
    return (run->options.flags & LB_PART_OF_INPUT) != 0;
}

bool lbi_run_open(struct run *run, const struct lb_rules *rules, const struct lb_options *options,
                  struct lb_location file, bool writing)
{
    const unsigned known_flags = LB_REPORT_EDITS | LB_ONLY_INPUT | LB_SKIP_HOST_ONLY | LB_CHECK |
                                 LB_SKIP_OTHER_FILES | LB_PART_OF_INPUT | LB_FOR_TUNING |
                                 LB_FOR_COMPARING;
    struct lb_ctx *ctx = rules->ctx;

    *run = (struct run){.ctx = ctx,
                        .rules = rules,
                        .target = {BUF_ITEMS(rules->arches, struct nvidia_arch),
                                   BUF_COUNT(rules->arches, struct nvidia_arch)},
                        .file = file,
                        .writing = writing,
                        .names = lbi_names_new(ctx),
                        .unconfirmed = lbi_unconfirmed_new(ctx),
                        .ir_settings = buf_new(ctx)};
    if (options &&
        (!sized_read(&run->options, sizeof run->options, options) ||
         (unsigned)run->options.vendor > LB_AMD || (run->options.flags & ~known_flags) != 0))
        return diag_fail(ctx, DIAG_USAGE, at_nowhere(),
                         "the size, vendor or flags of the lb_options are wrong");
    if (rules->broken)
        return diag_fail(ctx, DIAG_USAGE, at_nowhere(),
                         "the rules are incomplete, because a call that built them failed");
    ctx->errors_are_warnings = run_is_in_build(run);
    if (run->options.flags & LB_FOR_TUNING)
        ctx->muted[DIAG_CANNOT_LAUNCH] = ctx->muted[DIAG_OVER_BUDGET] = true;
    run->ir_shared = lbi_ctx_allocate(ctx, BUF_COUNT(rules->ir_sources, struct ir_source),
                                      sizeof *run->ir_shared);
    if (!run->ir_shared || !lbi_matcher_open(&run->matcher, rules))
        return false;
    run->selection = is_part(run) ? rules->parts : &run->own_selection;
    return lbi_selection_open(run->selection, rules);
}

void lbi_run_choose_arches(struct run *run, bool is_source)
{
    const bool is_checked_for_them =
        is_source && !is_part(run) && (run->writing || run_is_gate(run));

    run->selects_by_arch = run->rules->selected_arches.length > 0 && !is_checked_for_them;
    run->selects_by_gpu =
        !is_source && run->writing && !run->selects_by_arch && run->target.arch_count > 0;
    if (run->selects_by_arch || run->selects_by_gpu)
        run->target.arch_count = 0;
}

/* A rules file serves many inputs, and a pattern that misses has its own error. */
static void warn_if_no_kernels(const struct run *run)
{
    if (run->kernels > 0 || run->ctx->status != LB_OK || !lbi_rules_have_options(run->rules))
        return;
    lbi_diag_begin(run->ctx, AS_WARNING, DIAG_NO_KERNELS, run->file,
                   "the input shows no kernel%s, so no bound is set or stripped",
                   run->rules->selected_arches.length > 0 ? " for a selected GPU" : "");
    if (run->why_no_kernels)
        lbi_diag_note(run->ctx, run->file, "%s", run->why_no_kernels);
    lbi_diag_end(run->ctx);
}

static void warn_of_unrelated_ir(const struct run *run)
{
    for (size_t i = 0; i < BUF_COUNT(run->rules->ir_sources, struct ir_source); i++) {
        const struct ir_source *source = &BUF_ITEMS(run->rules->ir_sources, struct ir_source)[i];
        if (!run->ir_shared[i] && (run->kernels > 0 || source->kernels.length > 0))
            diag_report(run->ctx, AS_WARNING, DIAG_IR_MISMATCH, run->file,
                        "no kernel here is defined in '%.500s'; is that the IR this input was "
                        "compiled from?",
                        source->file);
    }
}

void lbi_run_finish(struct run *run)
{
    run->ctx->errors_are_warnings = false;
    if (!ctx_can_go_on(run->ctx))
        return;
    if (run->has_left_out_gpu && run->kernels == 0)
        diag_report(run->ctx, AS_ERROR, DIAG_NO_MATCH, run->file,
                    "no selected kernel is for any of the architectures named");
    if (!is_part(run)) {
        lbi_selection_report_unmatched(run->selection, run->file);
        warn_if_no_kernels(run);
    }
    if (run_is_audit(run))
        lbi_unconfirmed_report(&run->unconfirmed, run->file);
    warn_of_unrelated_ir(run);
    if (run->options.flags & LB_ONLY_INPUT)
        lbi_usage_report_unused(&run->matcher.usage, run->rules);
}

void lbi_run_keep_usage(struct run *run, struct lb_rules *rules)
{
    const struct rule_usage older = rules->finished_runs;

    rules->finished_runs = run->matcher.usage;
    run->matcher.usage = older;
}

void lbi_run_close(struct run *run)
{
    lbi_names_free(&run->names);
    lbi_selection_close(&run->own_selection);
    lbi_unconfirmed_free(&run->unconfirmed);
    lbi_matcher_close(&run->matcher);
    lbi_buf_free(&run->ir_settings);
    free(run->ir_shared);
}

void lbi_run_skip_part(struct run *run, struct lb_location at, const char *why)
{
    run->why_no_kernels = why;
    if (run_is_audit(run))
        diag_report(
            run->ctx, AS_ERROR, DIAG_UNCHECKED, at,
            "cannot check any kernel that this brings in; audit the output of a later step");
}

void lbi_run_skip_member(struct run *run, const char *description)
{
    run->skipped_members++;
    diag_report(run->ctx, AS_WARNING, DIAG_SKIPPED_MEMBER, run->file,
                "this member is %s, and is passed over", description);
}

void lbi_run_refuse_write(struct run *run)
{
    const struct lb_location input = {.file = run->file.file};

    if (run->has_refused_write)
        return;
    run->has_refused_write = true;
    run->ctx->errors_are_warnings = false;
    lbi_diag_begin(run->ctx, AS_ERROR, DIAG_READ_ONLY, input, "cannot edit %s",
                   run->read_only->what);
    lbi_diag_remedy(run->ctx, REMEDY_INSPECT, "");
    lbi_diag_note(run->ctx, input, "%s", run->read_only->advice);
    lbi_diag_remedy(run->ctx, run->read_only->remedy, "");
    lbi_diag_end(run->ctx);
}

/* Every edit comes through here, so none can be reported and then not written. */
static bool accept_edit(struct run *run)
{
    if (run->writing && run->read_only) {
        lbi_run_refuse_write(run);
        return false;
    }
    run->edits++;
    return true;
}

static bool reports_edits(const struct run *run)
{
    return (run->options.flags & LB_REPORT_EDITS) != 0 || run_is_audit(run);
}

/* In a finished build, an edit that is still due is a bound that never arrived. */
static enum diag_level edit_level(const struct run *run)
{
    return run_is_audit(run) ? AS_ERROR : AS_NOTE;
}

static const char *would(const struct run *run)
{
    return run->writing ? "" : "would ";
}

void lbi_run_count_edit(struct run *run, struct lb_location at, const char *change)
{
    if (accept_edit(run) && reports_edits(run))
        diag_report(run->ctx, edit_level(run), DIAG_EDIT, at, "%s%s", would(run), change);
}

static void begin_mismatch(const struct run *run, const struct lb_kernel *kernel, enum lb_key key)
{
    const bool is_cap = (kernel_spelling(kernel, key)->conditions & AS_REGISTER_CAP) != 0;
    const struct bound present =
        is_cap ? bound_count(kernel->register_cap) : kernel_before(kernel, key);
    const struct bound wanted = kernel->decision.after[key];

    lbi_diag_begin(run->ctx, AS_ERROR, DIAG_EDIT, kernel_place(kernel, key),
                   "%s of '%s' is %s, but should be %s", kernel_key(kernel, key),
                   kernel_label(kernel),
                   bound_is_set(present) ? VALUE_TEXT(key, present) : "absent",
                   bound_is_set(wanted) ? VALUE_TEXT(key, wanted) : "absent");
}

static void report_edit(struct run *run, const struct lb_kernel *kernel, enum lb_key key)
{
    const struct lb_location at = kernel_place(kernel, key);
    const struct bound before = kernel_before(kernel, key);
    const char *name = kernel_key(kernel, key);

    if (run_is_audit(run) && !bound_equal(before, kernel->decision.after[key]))
        begin_mismatch(run, kernel, key);
    else if (kernel->decision.action[key] == ACTION_REMOVE)
        lbi_diag_begin(run->ctx, edit_level(run), DIAG_EDIT, at, "%sremove %s from '%s'",
                       would(run), name, kernel_label(kernel));
    else if (bound_is_set(before) && !bound_equal(before, kernel->decision.after[key]))
        lbi_diag_begin(run->ctx, edit_level(run), DIAG_EDIT, at,
                       "%schange %s of '%s' from %s to %s", would(run), name, kernel_label(kernel),
                       VALUE_TEXT(key, before), VALUE_TEXT(key, kernel->decision.after[key]));
    else
        lbi_diag_begin(run->ctx, edit_level(run), DIAG_EDIT, at, "%sset %s of '%s' to %s",
                       would(run), name, kernel_label(kernel),
                       VALUE_TEXT(key, kernel->decision.after[key]));
    if (kernel->decision.asked_at[key].file)
        lbi_diag_note(run->ctx, kernel->decision.asked_at[key], "asked for here");
    lbi_diag_end(run->ctx);
}

void lbi_run_count_edits(struct run *run, const struct lb_kernel *kernel)
{
    FOR_EACH_KEY (key) {
        if (kernel->decision.action[key] == ACTION_KEEP)
            continue;
        if (accept_edit(run) && reports_edits(run))
            report_edit(run, kernel, key);
    }
    if (kernel->decision.add_explicit_cluster)
        lbi_run_count_edit(run, kernel->place, "add .explicitcluster");
}
