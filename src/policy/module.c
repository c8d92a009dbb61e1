#include "policy/module.h"

#include <stdio.h>

uint32_t lbi_module_choose_isa(struct run *run, uint32_t isa, struct lb_location at)
{
    const uint32_t needed = lbi_nvidia_arch_isa(&run->rules->target);
    char change[64];

    if (isa >= needed)
        return isa;
    (void)snprintf(change, sizeof change, "raise .version to %" PRIu32 ".%" PRIu32, needed / 100,
                   needed % 100);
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

void lbi_module_check_target(struct run *run, const struct module *module, struct lb_location at)
{
    const uint32_t needed = lbi_nvidia_arch_isa(&module->target);

    if (module->isa < needed)
        diag_report(run->ctx, AS_ERROR, DIAG_ISA_VERSION, at,
                    ".target %s needs .version %" PRIu32 ".%" PRIu32 " or later, not %" PRIu32
                    ".%" PRIu32 "; --target %s would raise it",
                    module->arch, needed / 100, needed % 100, module->isa / 100, module->isa % 100,
                    module->arch);
    for (size_t i = 0; i < BUF_COUNT(run->rules->arches, struct nvidia_arch); i++) {
        const struct nvidia_arch *arch = &BUF_ITEMS(run->rules->arches, struct nvidia_arch)[i];
        if (!lbi_nvidia_arch_accepts(arch, &module->target))
            diag_report(run->ctx, AS_ERROR, DIAG_ARCH_MISMATCH, at,
                        "ptxas cannot assemble .target %s for %s", module->arch, arch->name);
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
    if (!lbi_names_set(&run->names, symbol) || !lbi_selection_takes(&run->selection, &run->names))
        return false;
    lbi_diag_begin(run->ctx, AS_ERROR, DIAG_NO_NOTE, run->file,
                   "kernel '%s' has a descriptor but no metadata, so no runtime can launch it",
                   lbi_names_label(&run->names));
    lbi_diag_note(run->ctx, run->file,
                  "llc writes no metadata for a module in which a !reqd_work_group_size or "
                  "!work_group_size_hint has fewer than three values; "
                  "run amdgpu-note-patch on the .ll file to pad them");
    lbi_diag_end(run->ctx);
    return true;
}
