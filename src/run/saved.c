/* Applies the rules to saved records. Each becomes a kernel again, so that patterns, architectures
 * and launches mean just what they do for a build. */
#include <stdio.h>

#include "model/fit.h"
#include "model/record.h"
#include "run/run.h"

static struct module module_of(const struct lb_record *record)
{
    struct module module = {.format = record->format,
                            .vendor = record->vendor,
                            .has_machine_code = (record->flags & LB_COMPILED) != 0};

    (void)snprintf(module.arch, sizeof module.arch, "%s", record->arch);
    if (record->ptx_target)
        (void)snprintf(module.source_target, sizeof module.source_target, "%s", record->ptx_target);
    if (record->vendor == LB_NVIDIA)
        (void)lbi_nvidia_arch_parse(slice_of(module.arch), &module.target);
    return module;
}

static void restore(struct lb_kernel *kernel, const struct lb_record *record)
{
    kernel->resources = lbi_record_resources(record);
    /* A later listing lacks the wave size only if its build did, where nothing is assumed. */
    if (!(record->flags & LB_SAVED_BY_0_2))
        kernel->resources.wave_size = record->figures[LB_FIELD_WAVE_SIZE];
    FOR_EACH_KEY (key) {
        struct bound value;
        memcpy(value.dim, record->bounds[key].value, sizeof value.dim);
        if (record->bounds[key].presence == LB_PRESENT)
            lbi_kernel_declare(kernel, key, value, FORM_PLAIN, kernel->place);
    }
}

/* Without stated launches, it keeps those that it was saved with. */
static void take_launches(void *user, struct lb_kernel *kernel)
{
    struct lb_record *record = *(struct lb_record **)user;
    const struct launch *launch = lbi_fit_hottest_launch(kernel);

    record->flags &= ~(unsigned)LB_NOT_SELECTED;
    if (!launch)
        return;
    record->figures[LB_FIELD_UNFIT_LAUNCHES] =
        lbi_fit_unfit_launches(kernel, kernel_bounds_at(kernel, LB_BEFORE).of);
    (void)lb_record_set_launch(record, launch->threads, kernel_dynamic_shared(kernel, launch));
}

static bool apply_to(struct run *run, struct lb_record *given, enum lb_vendor vendor)
{
    struct lb_record record;
    struct lb_kernel kernel;

    if (!lbi_record_read(&record, given))
        return diag_fail(run->ctx, DIAG_USAGE, at_nowhere(),
                         "a record is too short, or lacks a text");
    given->flags |= LB_NOT_SELECTED;
    if (vendor != LB_ANY_VENDOR && record.vendor != LB_ANY_VENDOR && record.vendor != vendor)
        return true;
    /* The usual case, and a library has a hundred thousand records. */
    if (run->rules->list.length == 0 && run->rules->selections.length == 0 &&
        run->rules->selected_arches.length == 0) {
        given->flags &= ~(unsigned)LB_NOT_SELECTED;
        return true;
    }
    const struct module module = module_of(&record);
    const struct lb_location place = record.location ? *record.location : at_nowhere();
    lbi_run_choose_arches(run, !module.has_machine_code && !place.member);
    if (!lbi_run_start_kernel(run, &kernel, &module, slice_of(record.symbol), place))
        return false;
    restore(&kernel, &record);
    return lbi_run_decide(run, &kernel);
}

enum lb_status lb_rules_apply(struct lb_rules *rules, struct lb_record *const *records,
                              size_t count, const struct lb_options *options)
{
    struct lb_record *current = NULL;
    struct run run;

    if ((!records && count > 0) || !lbi_rules_start_call(rules))
        return LB_ERR_USAGE;
    bool ok = lbi_run_open(&run, rules, options, at_nowhere(), false);
    const enum lb_vendor vendor = run.options.vendor;
    const unsigned part = run.options.flags & LB_PART_OF_INPUT;
    run.options = (struct lb_options){
        .flags = part | LB_FOR_COMPARING, .on_kernel = take_launches, .user = (void *)&current};
    for (size_t i = 0; ok && i < count; i++) {
        current = records[i];
        ok = apply_to(&run, current, vendor);
    }
    if (ok && part)
        lbi_run_keep_usage(&run, rules);
    lbi_run_close(&run);
    return rules->ctx->status;
}
