/* Takes one kernel through the run: finds what is asked of it, and has the policy decide. */
#include <stdio.h>

#include "base/limit.h"
#include "policy/cubin_audit.h"
#include "policy/decide.h"
#include "rules/glob.h"
#include "rules/usage.h"
#include "run/misses.h"
#include "run/module.h"

bool lbi_run_start_kernel(struct run *run, struct lb_kernel *kernel, const struct module *module,
                          struct slice symbol, struct lb_location place)
{
    if (module->arch[0] == '\0') {
        run->assumed = *module;
        lbi_module_assume_arch(run->rules, &run->assumed);
        module = &run->assumed;
    }
    *kernel = (struct lb_kernel){.module = module,
                                 .names = &run->names,
                                 .place = place,
                                 .is_openmp = symbol_is_openmp(symbol),
                                 .resources = resources_none()};
    if (symbol.length > LIMIT_NAME)
        return diag_fail(run->ctx, DIAG_LIMIT, place,
                         "the kernel's name is longer than the limit of 64 KiB");
    /* A note's string can hold one, but no symbol can, and callers get the name as a C string. */
    if (slice_find(symbol, 0, '\0') < symbol.length)
        return diag_fail(run->ctx, DIAG_MALFORMED, place, "the kernel's name holds a NUL byte");
    return lbi_names_set(&run->names, symbol);
}

/* Also for a kernel that is not selected, since it shows that the IR belongs to this input. */
static void look_up_in_ir(struct run *run, const struct lb_kernel *kernel)
{
    const struct ir_source *sources = BUF_ITEMS(run->rules->ir_sources, struct ir_source);

    run->ir_settings.length = 0;
    for (size_t i = 0; i < BUF_COUNT(run->rules->ir_sources, struct ir_source); i++) {
        const size_t index =
            lbi_table_get(&sources[i].by_symbol, buf_slice(&kernel->names->symbol));
        if (index == NO_INDEX)
            continue;
        const struct setting_range stated =
            BUF_ITEMS(sources[i].kernels, struct ir_kernel)[index].settings;
        run->ir_shared[i] = true;
        lbi_buf_append(&run->ir_settings, settings_in(&sources[i].settings, stated),
                       stated.count * sizeof(struct setting));
    }
}

static struct requests gather_requests(const struct run *run, struct matches matches)
{
    struct requests requests = {.ir = BUF_ITEMS(run->ir_settings, struct setting),
                                .ir_count = BUF_COUNT(run->ir_settings, struct setting),
                                .flags = run->rules->flags | (matches.clamp ? LB_CLAMP : 0U),
                                .has_force = matches.force,
                                .is_for_new_code = run->rehearsal == REHEARSAL_OF_CUBIN,
                                .is_gate = run_is_gate(run)};

    FOR_EACH_KEY (key) {
        requests.option[key] = &run->rules->options[key];
        requests.rule[key] = matches.plain[key];
        requests.fallback[key] = matches.if_unset[key];
    }
    FOR_EACH_BUDGET (kind)
        requests.budgets[kind] = matches.budgets[kind];
    return requests;
}

static struct arches arches_of(const struct run *run, const struct module *module)
{
    struct arches arches = {.target = module_rule_arch(module)};

    if (module->vendor == LB_NVIDIA) {
        arches.gpus = module->has_machine_code ? &module->target : run->target.arches;
        arches.gpu_count = module->has_machine_code ? 1 : run->target.arch_count;
    }
    return arches;
}

/* A key that only the other vendor has says nothing about the kernel. */
static bool is_ruled(const struct lb_kernel *kernel)
{
    const struct requests *requests = kernel->requests;

    FOR_EACH_KEY (key)
        if (lbi_key_for_vendor(key, kernel->module->vendor)->name && requests_any(requests, key))
            return true;
    FOR_EACH_BUDGET (kind)
        if (requests->budgets[kind])
            return true;
    for (size_t i = 0; i < kernel->launch_count; i++)
        if (kernel->launches[i].threads > 0)
            return true;
    return requests->ir_count > 0 || (requests->flags & LB_CLAMP) != 0;
}

static bool is_for_named_gpu(struct run *run, const char *arch)
{
    const struct nvidia_arch *gpus = BUF_ITEMS(run->rules->arches, struct nvidia_arch);

    for (size_t i = 0; i < BUF_COUNT(run->rules->arches, struct nvidia_arch); i++)
        if (lbi_glob_takes_arch(slice_of(gpus[i].name), slice_of(arch)))
            return true;
    run->has_left_out_gpu = true;
    return false;
}

/* Code that names no GPU, or that ptxas is checked on, counts as code for each of its vendor's. */
static bool is_for_selected_arch(struct run *run, const struct module *module)
{
    const bool goes_by_name =
        module->arch[0] != '\0' && (run->selects_by_arch || module->vendor == LB_AMD);

    /* It is the cubin that was selected, whatever the target of its source. */
    if (run->rehearsal == REHEARSAL_OF_SOURCE ||
        (run->rules->selected_arches.length == 0 && !run->selects_by_gpu))
        return true;
    const struct gpu_name gpu = lbi_module_gpu_name(module);
    if (run->selects_by_gpu && run->file.member && module->vendor == LB_NVIDIA)
        return is_for_named_gpu(run, gpu.text);
    return run->rules->selected_arches.length == 0 ||
           lbi_usage_select_arch(&run->matcher.usage, run->rules, module->vendor, gpu.text,
                                 goes_by_name);
}

void lbi_run_show_refusal(const struct run *run, struct lb_kernel *kernel, const char *reason)
{
    if (run->options.on_refusal && ctx_can_go_on(run->ctx))
        run->options.on_refusal(run->options.user, kernel, reason);
}

/* A cubin does not record min_blocks, so no action shows that an edit would assemble it again. */
static void count_hidden_edit(struct run *run, const struct lb_kernel *kernel)
{
    char change[WHOLE_LABEL_BYTES + 128];

    if (!kernel->place.member || run_is_audit(run) || kernel->decision.is_refused ||
        !(run->writing || run_is_gate(run)))
        return;
    const struct setting *unmet = lbi_cubin_audit_unmet_request(kernel, &run->target);
    if (!unmet)
        return;
    (void)snprintf(change, sizeof change, "assemble '%s' again, for its %s", kernel_label(kernel),
                   kernel_key(kernel, unmet->key));
    lbi_run_count_edit(run, kernel->place, change);
}

static void judge(struct run *run, struct lb_kernel *kernel, const struct matches *matches)
{
    lbi_misses_check_rules(run, kernel, matches);
    kernel->decision = lbi_decide(run->ctx, kernel, kernel->requests, &run->target);
    /* A refusal ends the decision, so it is the latest finding. */
    if (kernel->decision.is_refused)
        lbi_run_show_refusal(run, kernel, run->ctx->parts[0].message);
    const uint64_t earlier_edits = run->edits;
    lbi_run_count_edits(run, kernel);
    if (run->edits == earlier_edits)
        count_hidden_edit(run, kernel);
    lbi_misses_check_limits(run, kernel);
    if (run_is_audit(run) && !run->rehearsal)
        lbi_unconfirmed_add(&run->unconfirmed, kernel, run->was_linked);
}

bool lbi_run_decide(struct run *run, struct lb_kernel *kernel)
{
    kernel->selected = lbi_selection_takes(run->selection, kernel->names);
    look_up_in_ir(run, kernel);
    if (!kernel->selected) {
        lbi_misses_check_name(run, kernel);
        if (run->options.on_unselected && ctx_can_go_on(run->ctx))
            run->options.on_unselected(run->options.user, kernel);
        return ctx_can_go_on(run->ctx);
    }
    kernel->selected = is_for_selected_arch(run, kernel->module);
    if (!kernel->selected)
        return ctx_can_go_on(run->ctx);
    if (kernel->module->vendor == LB_NVIDIA)
        run->matcher.usage.saw_nvidia = true;
    else
        run->matcher.usage.saw_amd = true;
    if (!lbi_misses_check_arch(run, kernel))
        return false;
    const struct matches matches =
        lbi_rules_match(&run->matcher, kernel->names, arches_of(run, kernel->module));
    const struct requests requests = gather_requests(run, matches);
    kernel->requests = &requests;
    kernel->launches = matches.launches;
    kernel->launch_count = matches.launch_count;
    /* This lasts until the next kernel, so it also covers findings about the body. */
    run->ctx->errors_are_warnings = run_is_in_build(run) && matches.rule_count == 0 &&
                                    requests.ir_count == 0 && !lbi_rules_have_options(run->rules);
    /* Only now has the name been demangled, if a pattern needs that. */
    lbi_misses_check_name(run, kernel);
    if (run_is_comparing(run))
        kernel->decision = lbi_decide_to_keep(kernel);
    else
        judge(run, kernel, &matches);
    if (is_ruled(kernel))
        run->ruled++;
    run->kernels++;
    if (run->options.on_kernel && ctx_can_go_on(run->ctx))
        run->options.on_kernel(run->options.user, kernel);
    kernel->requests = NULL;
    return ctx_can_go_on(run->ctx);
}
