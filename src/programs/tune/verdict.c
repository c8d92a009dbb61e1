/* What tuning could not cure. Exit 0 means that every known launch can run, within its budgets. */
#include <stdlib.h>

#include "programs/tune/tuner.h"

static bool has_failed(const struct candidate *candidate)
{
    return candidate->failure != NULL;
}

/* Those with fewer registers fail for the same cause, so only a kernel's first is named. */
void verdict_warn_of_failures(struct tuner *tuner)
{
    FOR_EACH_ITEM (const struct tuned_kernel, kernel, tuner->kernels) {
        const struct module *module = kernel->module;
        const struct candidate *failed = kernel_find(kernel, has_failed);
        if (!failed)
            continue;
        char *bounds = module->back_end->describe_bounds(failed);
        report(&tuner->reporter, LB_WARNING, "tool", module->file,
               "the candidate '%s' of '%.200s' is left out: %s %s", bounds, kernel_title(kernel),
               module->back_end->compiler, failed->failure);
        free(bounds);
    }
}

/* Each of these three returns whether it reported an error. */

/* To have no best candidate is no error at a size that is only explored. */
static bool report_no_best(struct tuner *tuner, const struct tuned_kernel *kernel)
{
    const struct module *module = kernel->module;
    const struct sweep *sweep = &kernel->sweeps[0];
    const bool has_trial = choice_leader(tuner, sweep) != NULL;

    if (!kernel_must_launch(kernel) && sweep->config.threads != kernel->own_threads)
        return false;
    if (kernel_withdrawn(kernel))
        report(&tuner->reporter, LB_ERROR,
               sweep->candidates[0].can_launch ? "over-budget" : "cannot-launch", module->file,
               "the bounds that '%.200s' needs on %s make '%.200s' worse, through a function that "
               "both call; to accept that, set them in a rule of your own",
               kernel_title(kernel), module->gpu.name, kernel_withdrawn(kernel)->victim);
    else if (kernel_find(kernel, fails_only_a_budget))
        report(&tuner->reporter, LB_ERROR, "over-budget", module->file,
               "%s keeps '%.200s' within the budgets of its rules on %s%s",
               has_trial ? "only a trial" : "no candidate", kernel_title(kernel), module->gpu.name,
               has_trial ? "; --goal marks one" : "");
    else if (kernel_must_launch(kernel))
        report(&tuner->reporter, LB_ERROR, "cannot-launch", module->file,
               "no candidate lets '%.200s' run %s on %s", kernel_title(kernel),
               kernel->stated.length > 0 ? "all its stated launches" : "with its block size",
               module->gpu.name);
    else
        return false;
    return true;
}

/* Another GPU, or another version of the compiler, may give the same source more registers. Only a
 * thread bound is sure to help there too. */
static bool report_failing_code(struct tuner *tuner, const struct tuned_kernel *kernel)
{
    const struct module *module = kernel->module;

    if (!kernel->failing_arch || kernel->given.count > 0 ||
        !original_of(kernel->best)->can_launch || sets_thread_bound(kernel->best))
        return false;
    report(&tuner->reporter, LB_ERROR, "cannot-launch", module->file,
           "the %s code of '%.200s' cannot run a stated launch, though what %s makes for %s can; "
           "tune with --arch %s and the build's own %s",
           kernel->failing_arch, kernel_title(kernel), module->compiler, module->gpu.name,
           kernel->failing_arch, module->back_end->compiler);
    return true;
}

/* With a bound on the kernel alone, nvlink refuses a callee that has more registers. */
static bool report_failing_link(struct tuner *tuner, const struct tuned_kernel *kernel)
{
    struct lb_resources largest = {.size = sizeof largest};

    FOR_EACH_ITEM (const struct launch_config, launch, kernel->launches)
        largest.threads = launch->threads;
    if (!kernel->failing_arch || !kernel->caveats[CAVEAT_CALLEES] || largest.threads == 0 ||
        (kernel->need.knows_callees && kernel_would_change(kernel)))
        return false;
    report(&tuner->reporter, LB_ERROR, "cannot-launch", kernel->module->file,
           "the %s code of '%.200s' cannot run %" PRIu32 " threads, and no bound on it lowers the "
           "registers of the functions that it calls; compile their files and its own with "
           "-maxrregcount=%" PRIu32,
           kernel->failing_arch, kernel_title(kernel), largest.threads,
           lb_gpu_registers(kernel->module->gpu.name, &largest, 1));
    return true;
}

enum exit_status verdict_report(struct tuner *tuner)
{
    need_warn_of_bystanders(tuner);
    FOR_EACH_ITEM (const struct tuned_kernel, kernel, tuner->kernels)
        if (need_report(tuner, kernel) || report_failing_link(tuner, kernel) ||
            (kernel->best ? report_failing_code(tuner, kernel) : report_no_best(tuner, kernel)))
            tuner->has_finding = true;
    return tuner->has_finding ? EXIT_FINDING : EXIT_CLEAN;
}
