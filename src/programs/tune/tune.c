#include "programs/tune/tune.h"

#include "programs/cli/rules.h"
#include "programs/tune/tuner.h"

static enum exit_status tune(struct tuner *tuner)
{
    /* First, since the other file may lie in this directory. */
    if (tuner->trials_path && !trial_files_check(tuner))
        return EXIT_TROUBLE;
    if (tuner->rules_path && !rules_file_check(tuner))
        return EXIT_TROUBLE;
    enum exit_status status = collect_kernels(tuner);
    if (status != EXIT_CLEAN)
        return status;
    if (!explore(tuner) || !together_mark(tuner) || !gpus_agree_on_best(tuner))
        return EXIT_TROUBLE;
    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
        trials_choose(tuner, kernel);
    if (!gpus_agree_on_trials(tuner))
        return EXIT_TROUBLE;
    verdict_warn_of_failures(tuner);
    results_print(tuner);
    status = verdict_report(tuner);
    return tuner_writes_rules(tuner) ? exit_worse(status, rules_file_write(tuner)) : status;
}

int tune_main(const struct entry *entry, int argc, char **argv)
{
    static struct tuner tuner;

    tuner = (struct tuner){.entry = entry,
                           .reporter = reporter_new(entry->name, NULL),
                           .strings = {.ctx = program_memory()},
                           .quiet = rules_context_new(NULL),
                           .versions = new_buf(),
                           .kernels = new_buf(),
                           .by_time = new_buf()};
    const enum arguments_outcome outcome = options_read(&tuner, argc, argv);
    if (outcome == ARGUMENTS_READ)
        return report_finish(&tuner.reporter, tune(&tuner));
    return report_finish(&tuner.reporter, outcome == ARGUMENTS_WRONG ? EXIT_TROUBLE : EXIT_CLEAN);
}
