#include "run/module.h"

#include <stdio.h>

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
    if (module->vendor == LB_AMD && rules->amdgpu_arch && !rules->has_several_amdgpu_arches)
        (void)snprintf(module->arch, sizeof module->arch, "%s", rules->amdgpu_arch);
    if (module->vendor == LB_NVIDIA && BUF_COUNT(rules->arches, struct nvidia_arch) == 1) {
        module->target = BUF_ITEMS(rules->arches, struct nvidia_arch)[0];
        (void)snprintf(module->arch, sizeof module->arch, "%s", module->target.name);
    }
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
    if (!lbi_names_set(&run->names, symbol) || !lbi_selection_takes(run->selection, &run->names))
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
