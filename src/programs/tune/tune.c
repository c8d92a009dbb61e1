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
    if (!explore(tuner) || !together_mark(tuner) || !gpus_agree(tuner, gpus_share_best))
        return EXIT_TROUBLE;
    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
        trials_choose(tuner, kernel);
    if (!gpus_agree(tuner, gpus_share_trials))
        return EXIT_TROUBLE;
    verdict_warn_of_failures(tuner);
    if (!tuner->is_for_timing)
        results_print(tuner);
    tuner->has_verdict = true;
    status = verdict_report(tuner);
    return tuner_writes_rules(tuner) ? exit_worse(status, rules_file_write(tuner)) : status;
}

enum exit_status tune_write_trials(const struct timed_tuning *tuning, const char *directory,
                                   bool *has_written)
{
    tuning->tuner->trials_path = directory;
    const enum exit_status status = tune(tuning->tuner);

    *has_written = tuning->tuner->has_verdict && status != EXIT_TROUBLE;
    return status;
}

enum exit_status tune_read_given(const struct timed_tuning *tuning, struct lb_rules *rules)
{
    return rules_file_read_given(tuning->tuner, rules);
}

static enum exit_status hand_to_timer(struct tuner *tuner, timer_fn *timer)
{
    const struct arguments *arguments = &tuner->arguments;
    const struct timed_tuning tuning = {.tuner = tuner,
                                        .reporter = &tuner->reporter,
                                        .program = arguments_first(arguments, OPERAND),
                                        .rules_path = tuner->rules_path,
                                        .ptxas = arguments_first(arguments, OPTION_PTXAS),
                                        .rounds = arguments_first(arguments, OPTION_ROUNDS),
                                        .profiler = arguments_first(arguments, OPTION_PROFILER),
                                        .arguments = (const char *const *)arguments->after_dashes};

    if (!timer) {
        report(&tuner->reporter, LB_ERROR, "usage", NULL,
               "--time needs to read traces; configure without --disable-kernel-launches");
        return EXIT_TROUBLE;
    }
    return rules_file_check(tuner) ? timer(&tuning) : EXIT_TROUBLE;
}

int tune_main(const struct entry *entry, int argc, char **argv)
{
    return tune_main_with_timer(entry, argc, argv, NULL);
}

int tune_main_with_timer(const struct entry *entry, int argc, char **argv, timer_fn *timer)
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
    if (outcome == ARGUMENTS_READ && tuner.is_for_timing)
        return report_finish(&tuner.reporter, hand_to_timer(&tuner, timer));
    if (outcome == ARGUMENTS_READ)
        return report_finish(&tuner.reporter, tune(&tuner));
    return report_finish(&tuner.reporter, outcome == ARGUMENTS_WRONG ? EXIT_TROUBLE : EXIT_CLEAN);
}
