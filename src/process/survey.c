#include "process/survey.h"

#include <stdio.h>

#include "format/cubin/cubin.h"
#include "policy/cubin_audit.h"
#include "run/rehearsal.h"

void lbi_survey_name_kernel(struct survey *survey, const struct lb_kernel *kernel)
{
    (void)snprintf(survey->kernel, sizeof survey->kernel, "%s", kernel_label(kernel));
}

static void take_arches(struct survey *survey, const struct module *module)
{
    survey->gpu = lbi_module_gpu_name(module);
    (void)snprintf(survey->target_name, sizeof survey->target_name, "%s", module_rule_arch(module));
    lbi_nvidia_arch_parse(slice_of(survey->gpu.text), &survey->arches[CUBIN_GPU]);
    lbi_nvidia_arch_parse(slice_of(survey->target_name), &survey->arches[SOURCE_TARGET]);
}

static void take_kernel(void *user, struct lb_kernel *kernel)
{
    struct survey *survey = user;
    const struct selected selected = {.bounds = kernel_bounds_at(kernel, LB_BEFORE),
                                      .is_refused = kernel->decision.is_refused};
    const bool is_due = survey->run->edits > survey->edits_seen;
    const bool is_in_doubt = lbi_cubin_audit_needs_source(kernel);
    const struct slice symbol = buf_slice(&kernel->names->symbol);
    const char *kept = lbi_arena_copy(&survey->symbols, symbol);
    const size_t index = BUF_COUNT(survey->kernels, struct selected);

    if (index == 0)
        take_arches(survey, kernel->module);
    if (!survey->is_due && (is_due || is_in_doubt))
        lbi_survey_name_kernel(survey, kernel);
    survey->edits_seen = survey->run->edits;
    survey->is_due |= is_due;
    survey->is_in_doubt |= is_in_doubt;
    if (kept && lbi_buf_append(&survey->kernels, &selected, sizeof selected))
        lbi_table_put(&survey->by_symbol, slice_make(kept, symbol.length), index);
}

bool lbi_survey_cubin(struct survey *survey, struct run *run, struct module module,
                      struct slice cubin)
{
    struct rehearsal rehearsal = {.kind = REHEARSAL_OF_CUBIN,
                                  .least_level = AS_FATAL,
                                  .on_kernel = take_kernel,
                                  .user = survey};

    *survey = (struct survey){.run = run,
                              .symbols = {.ctx = run->ctx},
                              .by_symbol = {.ctx = run->ctx},
                              .kernels = buf_new(run->ctx),
                              .edits_seen = run->edits};
    if (!lbi_rules_may_edit(run->rules) && run->rules->list.length == 0)
        return true;
    lbi_rehearsal_begin(run, &rehearsal);
    const bool ok = lbi_cubin_inspect(run, module, cubin, NULL);
    survey->is_ruled = run->ruled > rehearsal.saved.ruled;
    lbi_rehearsal_end(run, &rehearsal);
    return ok;
}

void lbi_survey_free(struct survey *survey)
{
    lbi_buf_free(&survey->kernels);
    lbi_table_free(&survey->by_symbol);
    lbi_arena_free(&survey->symbols);
}
