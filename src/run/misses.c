#include "run/misses.h"

/* A gate must not pass a kernel that a rule may have missed. To turn the warning off is to vouch
 * that none did. */
static enum diag_level miss_level(const struct run *run, enum diag_id id)
{
    return run_is_gate(run) && run->ctx->enabled[id] ? AS_ERROR : AS_WARNING;
}

void lbi_misses_check_name(struct run *run, const struct lb_kernel *kernel)
{
    const struct pattern *pattern = lbi_rules_undecidable_pattern(
        run->rules, kernel->names, module_rule_arch(kernel->module), kernel->selected);

    if (kernel->name_is_unknown && run->rules->list.length + run->rules->selections.length > 0)
        diag_report(
            run->ctx, miss_level(run, DIAG_UNKNOWN_VALUE), DIAG_UNKNOWN_VALUE, kernel->place,
            "the name '%s' is not known until it is assembled, so patterns see it as it is written",
            kernel_label(kernel));
    if (pattern)
        diag_report(run->ctx, miss_level(run, DIAG_UNREADABLE_NAME), DIAG_UNREADABLE_NAME,
                    kernel->place,
                    "cannot read the template arguments of '%s', so '%.200s' does not match it; "
                    "use its symbol, '%.500s', or leave the arguments out",
                    kernel_label(kernel), pattern->text, lb_kernel_symbol(kernel));
}

bool lbi_misses_check_arch(struct run *run, const struct lb_kernel *kernel)
{
    const struct module *module = kernel->module;
    struct buf *found = &run->matcher.found;

    if (module->arch[0] != '\0')
        return true;
    lbi_index_find(&run->rules->index, kernel->names, found);
    for (size_t i = 0; i < BUF_COUNT(*found, size_t); i++) {
        const struct rule *rule = rules_at(run->rules, BUF_ITEMS(*found, size_t)[i]);
        if (!rule->arches || !lbi_rule_may_be_for(rule, module->vendor) ||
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

static void report_missed_rule(struct run *run, const struct lb_kernel *kernel,
                               const struct matches *matches)
{
    const struct rule *rule = matches->missed;
    const char *target = module_rule_arch(kernel->module);

    if (!rule || rule == run->missed_rule)
        return;
    run->missed_rule = rule;
    lbi_diag_begin(
        run->ctx, miss_level(run, DIAG_ARCH_MISMATCH), DIAG_ARCH_MISMATCH, kernel->place,
        "the %s code of '%s' is assembled from PTX for %s, so the bounds of a rule for %s "
        "do not reach it",
        matches->missed_gpu, kernel_label(kernel), target, rule->arches);
    lbi_diag_note(run->ctx, rule->place,
                  "a rule's arch means the PTX target; write %s, or compile PTX for %s", target,
                  matches->missed_gpu);
    lbi_diag_end(run->ctx);
}

/* Whether only AMDGPU IR has the key, and this is AMDGPU code from a later step. */
static bool is_too_late_for(const struct lb_kernel *kernel, enum lb_key key)
{
    return kernel->module->vendor == LB_AMD && key_spelling(key, DIALECT_AMDGPU_IR)->name &&
           !key_spelling(key, DIALECT_AMDGPU)->name && !kernel_spelling(kernel, key)->name;
}

/* An audit holds the registers to such a key. To any other look at finished code, a rule is about
 * the step that made the code, while an option is for this input. */
static void warn_of_keys_for_ir(struct run *run, const struct lb_kernel *kernel)
{
    if (run_is_audit(run) || run->has_warned_of_key_for_ir)
        return;
    FOR_EACH_KEY (key) {
        const struct setting *asked = requests_firm(kernel->requests, key);
        if (!asked || asked->verb != VERB_SET || !is_too_late_for(kernel, key) ||
            !(run->writing || asked->source == SOURCE_OPTION))
            continue;
        run->has_warned_of_key_for_ir = true;
        lbi_diag_begin(
            run->ctx, AS_WARNING, DIAG_READ_ONLY, run->file,
            "%s is passed over: it acts before code generation, so only AMDGPU IR has it",
            lb_key_name(key));
        if (asked->place.file)
            lbi_diag_note(run->ctx, asked->place, "asked for here");
        lbi_diag_end(run->ctx);
    }
}

/* Why the kernel cannot take this option, or NULL. */
static const char *why_not_for(const struct run *run, const struct lb_kernel *kernel,
                               const struct setting *option)
{
    const enum lb_vendor vendor = kernel->module->vendor;
    const unsigned conditions = kernel_spelling(kernel, option->key)->conditions;
    const bool sets = option->verb == VERB_SET;

    if (option->verb == VERB_NONE || option->is_of_all)
        return NULL;
    if (!lbi_key_for_vendor(option->key, vendor)->name)
        return vendor == LB_AMD ? "only NVIDIA's kernels have it" : "only AMD's kernels have it";
    if (!sets && (conditions & MANDATORY))
        return "AMDGPU metadata must have it";
    if (run_is_audit(run))
        return NULL;
    if (conditions & READ_ONLY)
        return "on AMDGPU it is only read and checked";
    if (sets && is_too_late_for(kernel, option->key))
        return "it acts before code generation, so only AMDGPU IR has it";
    return NULL;
}

/* A rule passes over what a vendor lacks, since it serves both. An option is for this input. */
static void check_options(const struct run *run, const struct lb_kernel *kernel)
{
    if (!(run->rules->flags & LB_STRICT_OPTIONS))
        return;
    FOR_EACH_KEY (key) {
        const struct setting *option = &run->rules->options[key];
        const char *why = why_not_for(run, kernel, option);
        if (!why)
            continue;
        diag_report(run->ctx, AS_FATAL, DIAG_USAGE, run->file, "cannot %s %s of '%s': %s",
                    option->verb != VERB_SET ? "strip"
                    : run_is_audit(run)      ? "check"
                                             : "set",
                    lb_key_name(key), kernel_label(kernel), why);
    }
    if (run->rules->target.sm > 0 && kernel->module->vendor == LB_AMD)
        diag_report(run->ctx, AS_FATAL, DIAG_USAGE, run->file,
                    "cannot change the target of '%s': only PTX has one", kernel_label(kernel));
}

void lbi_misses_check_rules(struct run *run, const struct lb_kernel *kernel,
                            const struct matches *matches)
{
    report_missed_rule(run, kernel, matches);
    check_options(run, kernel);
    warn_of_keys_for_ir(run, kernel);
}

/* The GPU that ptxas is given, if the tables lack it; otherwise NULL. */
static const char *unknown_gpu(const struct run *run, const struct module *module)
{
    if (module->vendor != LB_NVIDIA)
        return NULL;
    if (module->has_machine_code || run->target.arch_count == 0)
        return module->target.sm > 0 && lbi_nvidia_arch_isa(&module->target) == 0 ? module->arch
                                                                                  : NULL;
    for (size_t i = 0; i < run->target.arch_count; i++)
        if (lbi_nvidia_arch_isa(&run->target.arches[i]) == 0)
            return run->target.arches[i].name;
    return NULL;
}

void lbi_misses_check_limits(struct run *run, const struct lb_kernel *kernel)
{
    const struct module *module = kernel->module;
    const char *gpu = unknown_gpu(run, module);
    const bool needs_limits = bound_is_set(kernel->decision.after[LB_MIN_BLOCKS]) ||
                              bound_is_set(kernel->decision.after[LB_MAX_REGISTERS]);
    /* An architecture that the caller named has had its own warning. */
    const bool was_named =
        !module->has_machine_code && (run->target.arch_count > 0 || run->rules->target.sm > 0);

    if (!gpu)
        return;
    if (needs_limits && run_is_gate(run) && !module->has_machine_code) {
        diag_report(run->ctx, AS_ERROR, DIAG_UNCHECKED, kernel->place,
                    "cannot check the register budget of '%s': the limits of %s are not known",
                    kernel_label(kernel), gpu);
    } else if (!was_named && !run->has_noted_unknown_arch) {
        run->has_noted_unknown_arch = true;
        diag_report(run->ctx, AS_NOTE, DIAG_UNKNOWN_ARCH, run->file,
                    "the limits of %s are not known, so checks that need them are skipped", gpu);
    }
}
