#include "run/module.h"

#include <stdio.h>

#include "base/text.h"

uint32_t lbi_module_choose_isa(struct run *run, uint32_t isa, struct lb_location at)
{
    const uint32_t needed = lbi_nvidia_arch_isa(&run->rules->target);
    char change[64];

    if (isa >= needed)
        return isa;
    (void)snprintf(change, sizeof change, "raise .version to " ISA_FORMAT, ISA_ARGS(needed));
    lbi_run_count_edit(run, at, change);
    return needed;
}

const struct nvidia_arch *
lbi_module_choose_target(struct run *run, const struct nvidia_arch *target, struct lb_location at)
{
    const struct nvidia_arch *wanted = &run->rules->target;
    char change[96];

    if (wanted->sm == 0 || strcmp(wanted->name, target->name) == 0)
        return target;
    (void)snprintf(change, sizeof change, "change .target from %s to %s", target->name,
                   wanted->name);
    lbi_run_count_edit(run, at, change);
    if (!lbi_nvidia_arch_accepts(wanted, target))
        diag_report(
            run->ctx, AS_NOTE, DIAG_ARCH_MISMATCH, at,
            "only kernel headers are checked for %s; instructions that need %s are left to ptxas",
            wanted->name, target->name);
    return wanted;
}

void lbi_module_assume_arch(const struct lb_rules *rules, struct module *module)
{
    if (module->vendor == LB_AMD && rules->amdgpu_arch)
        (void)snprintf(module->arch, sizeof module->arch, "%s", rules->amdgpu_arch);
    if (module->vendor == LB_NVIDIA && BUF_COUNT(rules->arches, struct nvidia_arch) == 1) {
        module->target = BUF_ITEMS(rules->arches, struct nvidia_arch)[0];
        (void)snprintf(module->arch, sizeof module->arch, "%s", module->target.name);
    }
}

static bool may_be_for_vendor(const struct rule *rule, enum lb_vendor vendor)
{
    struct slice glob;

    for (struct slice rest = slice_of(rule->arches); lbi_text_next_item(&rest, ',', &glob);)
        if (vendor == LB_AMD ? !arch_has_nvidia_prefix(glob) : !slice_starts(glob, "gfx"))
            return true;
    return false;
}

bool lbi_module_check_arch(struct run *run, const struct lb_kernel *kernel)
{
    const struct module *module = kernel->module;
    struct buf *found = &run->matcher.found;

    if (module->arch[0] != '\0')
        return true;
    lbi_index_find(&run->rules->index, kernel->names, found);
    for (size_t i = 0; i < BUF_COUNT(*found, size_t); i++) {
        const struct rule *rule = rules_at(run->rules, BUF_ITEMS(*found, size_t)[i]);
        if (!rule->arches || !may_be_for_vendor(rule, module->vendor) ||
            !lbi_rule_matches(rule, kernel->names, NULL) ||
            lbi_rule_matches(rule, kernel->names, module->arch))
            continue;
        lbi_diag_begin(run->ctx, AS_FATAL, DIAG_UNKNOWN_ARCH, kernel->place,
                       "cannot tell whether a rule for %s applies to '%s': the input names no GPU",
                       rule->arches, kernel_label(kernel));
        lbi_diag_remedy(run->ctx, REMEDY_NAME_ARCH, module->vendor == LB_AMD ? "gfx90a" : "sm_90");
        if (rule->place.file)
            lbi_diag_note(run->ctx, rule->place, "the rule is here");
        return diag_end_false(run->ctx);
    }
    return true;
}

/* Whether success would say that a request has reached every kernel that it is about. */
static bool answers_for_every_kernel(const struct run *run)
{
    if (lbi_rules_ask_for_edits(run->rules))
        return run->writing || run_is_gate(run);
    return run->rules->list.length > 0 && run_is_gate(run);
}

void lbi_module_report_missed_code(struct run *run, const char *where)
{
    const bool fails = run_is_gate(run) && run->ctx->enabled[DIAG_SKIPPED_MEMBER];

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

void lbi_module_check_all_was_read(struct run *run, size_t modules, size_t unread)
{
    const bool must_be_whole = answers_for_every_kernel(run);
    const bool must_see_any = must_be_whole || run_is_gate(run);

    /* An audit is stricter, and reports by itself. */
    if (run_is_audit(run) || run->ctx->status != LB_OK || !run->ctx->enabled[DIAG_SKIPPED_MEMBER])
        return;
    run->ctx->errors_are_warnings = false;
    if (unread > 0 && (modules == 0 ? must_see_any : must_be_whole))
        fail_on_members(run, unread);
    if (!run->why_no_kernels)
        return;
    /* Beside a file's own kernels, what it includes is nearly always macros. */
    if (run->kernels == 0 && must_see_any)
        report_part(run, AS_ERROR, DIAG_UNCHECKED);
    else if (must_be_whole && run->rules->selections.length == 0)
        report_part(run, AS_WARNING, DIAG_SKIPPED_MEMBER);
}

void lbi_module_drop_stray_bytes(struct run *run, struct lb_location at, const char *what)
{
    char change[64];

    diag_report(run->ctx, AS_WARNING, DIAG_STRAY_BYTES, at, "ptxas refuses %s; removing it", what);
    (void)snprintf(change, sizeof change, "remove %s", what);
    lbi_run_count_edit(run, at, change);
}

bool lbi_module_check_missing_note(struct run *run, struct slice symbol)
{
    if (!lbi_names_set(&run->names, symbol) || !lbi_selection_takes(&run->selection, &run->names))
        return false;
    lbi_diag_begin(run->ctx, AS_ERROR, DIAG_NO_NOTE, run->file,
                   "kernel '%s' has a descriptor but no metadata, so no runtime can launch it",
                   lbi_names_label(&run->names));
    lbi_diag_note(run->ctx, run->file,
                  "llc writes no metadata for a module in which a !reqd_work_group_size or "
                  "!work_group_size_hint has fewer than three values");
    lbi_diag_remedy(run->ctx, REMEDY_REPAIR_IR, "");
    lbi_diag_end(run->ctx);
    return true;
}
