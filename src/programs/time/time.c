/* `launchbounds time`: compares builds that the user has made. */
#include "programs/time/time.h"

#include <stdlib.h>
#include <unistd.h>

#include "programs/cli/arguments.h"
#include "programs/cli/directory.h"
#include "programs/cli/files.h"
#include "programs/cli/output.h"
#include "programs/cli/scratch.h"
#include "programs/time/timing.h"

enum { ROUNDS = 1, PROFILER, TRIALS, OUTPUT, JSON };

static const struct option_spec time_options[] = {
    {ROUNDS, 0, "rounds", "N", "runs of each program; default: 5"},
    {PROFILER, 0, "profiler", "nsys|ncu|rocprofv3", "default: one on PATH that suits BASE"},
    {TRIALS, 0, "trials", "DIR", "the Nth BUILD was made with DIR/N.yaml"},
    {OUTPUT, 'o', "output", "FILE", "with --trials: merge the winners into a rules file"},
    {JSON, 0, "json", NULL, "print JSON Lines"},
};

struct program {
    struct command command;
    struct arguments arguments;
    struct reporter reporter;
    struct timing timing;
    const char *trials_path, *output;

    size_t count; /* of the builds */
    struct build base;
    struct build **builds; /* ends with NULL */
    struct {
        struct trial *trial;
        bool is_shown; /* that the build has its bounds */
    } *trials;
    struct trial *standing; /* the rules that -o has so far; may be NULL */
    enum { BASE_UNAUDITED, BASE_HAS_THEM, BASE_LACKS_THEM } base_audit;
    bool has_finding;
};

/* ---- The command line ---- */

static bool read_options(struct program *program)
{
    static const int single[] = {ROUNDS, PROFILER, TRIALS, OUTPUT};
    const struct arguments *arguments = &program->arguments;
    struct reporter *reporter = &program->reporter;
    const size_t operands = arguments_count(arguments, OPERAND);

    if (operands < 2)
        return report_usage(reporter, "expected a base and at least one build, each a program or a "
                                      "directory of traces; see --help");
    if (!arguments_check_once(arguments, &program->command, reporter, single, COUNT_OF(single)) ||
        !arguments_check_stdout(arguments, reporter, OPERAND, "build"))
        return false;
    program->count = operands - 1;
    program->trials_path = arguments_first(arguments, TRIALS);
    program->output = arguments_first(arguments, OUTPUT);
    if (!program->trials_path != !program->output)
        return report_usage(reporter, "--trials DIR and -o FILE go together: the winners among the "
                                      "rules in DIR are written to FILE");
    if (program->output && output_is_stdout(program->output))
        return report_usage(reporter, "-o needs a file, since the results go to standard output");
    reporter->json = arguments_has(arguments, JSON);
    if (!timing_start(&program->timing, reporter, arguments_first(arguments, ROUNDS),
                      arguments_first(arguments, PROFILER)))
        return false;
    program->timing.arguments = (const char *const *)arguments->after_dashes;
    return !program->output || rules_update_check(&(struct rules_update){.reporter = reporter,
                                                                         .path = program->output});
}

static bool read_operand(struct program *program, const char *name, struct build *build)
{
    *build = build_new(name, NULL);
    if (is_directory(name))
        return true;
    if (path_is_regular_file(name) && access(name, X_OK) != 0)
        return report_usage(&program->reporter,
                            "'%s' is neither a program nor a directory; one trace is one run, so "
                            "put those of at least 5 runs in a directory",
                            name);
    build->program = timing_find_program(&program->timing, name);
    return build->program != NULL;
}

static bool read_operands(struct program *program)
{
    size_t cursor = 0;
    bool ok = read_operand(program, arguments_next(&program->arguments, OPERAND, &cursor),
                           &program->base);

    program->builds = (struct build **)allocate(program->count + 1, sizeof(struct build *));
    for (size_t i = 0; ok && i < program->count; i++) {
        program->builds[i] = allocate(1, sizeof(struct build));
        ok = read_operand(program, arguments_next(&program->arguments, OPERAND, &cursor),
                          program->builds[i]);
    }
    if (!ok || program->timing.recorder.path)
        return ok;
    if (program->timing.arguments || program->timing.profiler ||
        arguments_has(&program->arguments, ROUNDS))
        return report_usage(&program->reporter, "--rounds, --profiler and arguments are for "
                                                "programs, and these are all directories");
    return true;
}

/* ---- Trials ---- */

static const char *code_of(const struct build *build)
{
    return build->program ? build->program : build->name;
}

static bool read_trials(struct program *program)
{
    program->trials = allocate(program->count, sizeof *program->trials);
    for (size_t i = 0; i < program->count; i++) {
        const char *path = kept(string_printf("%s/%zu.yaml", program->trials_path, i + 1));
        if (output_path_hits(program->output, path))
            return report_usage(&program->reporter, "-o '%s' is a trial; name another file",
                                program->output);
        program->trials[i].trial = trial_read(&program->reporter, path, true);
        if (!program->trials[i].trial)
            return false;
    }
    if (!path_is_regular_file(program->output))
        return true;
    program->standing = trial_read(&program->reporter, program->output, false);
    return program->standing != NULL;
}

static bool selects_any(const struct trial *trial, struct reporter *reporter, const char *path)
{
    for (size_t i = 0; i < rules_text_count(&trial->file); i++)
        if (trial->rules[i].is_proposal && trial->rules[i].signature)
            return true;
    report(reporter, LB_ERROR, "unchecked", path, "no trial in '%s' selects a kernel here",
           trial->path);
    return false;
}

/* Builds that were mixed up, or that a cache served, would give one rule another's time. */
static void audit_builds(struct program *program)
{
    for (size_t i = 0; i < program->count; i++) {
        const struct build *build = program->builds[i];
        struct trial *trial = program->trials[i].trial;

        program->trials[i].is_shown = trial_audit(trial, &program->reporter, code_of(build)) &&
                                      selects_any(trial, &program->reporter, code_of(build));
        if (program->trials[i].is_shown)
            continue;
        report(&program->reporter, LB_ERROR, "unchecked", build->name,
               "it cannot be shown to have the bounds of '%s', so it wins nothing; %s", trial->path,
               build->program ? "build it with that file. If its kernels are in a library, name a "
                                "directory with that library and the traces of its runs"
                              : "put the program or library that ran beside its traces");
        program->has_finding = true;
    }
}

static void find_changes(struct program *program)
{
    const char *doubt = NULL;

    for (size_t i = 0; program->trials && i < program->count; i++)
        for (size_t kernel = 0;
             program->trials[i].is_shown && kernel < timing_kernel_count(&program->timing);
             kernel++)
            build_add_change(program->builds[i], trial_find(program->trials[i].trial,
                                                            &program->timing, kernel, &doubt));
}

/* From the best outcome for a winner to the worst. */
enum contest { WON, NOT_WON, NOT_HELD };

static bool base_has(struct program *program, const struct trial_rule *standing)
{
    if (program->base_audit == BASE_UNAUDITED)
        program->base_audit =
            trial_audit(program->standing, &program->reporter, code_of(&program->base))
                ? BASE_HAS_THEM
                : BASE_LACKS_THEM;
    return program->base_audit == BASE_HAS_THEM && standing->signature;
}

static enum contest contest_with(struct program *program, size_t kernel,
                                 const struct winner *winner, const struct trial_rule *standing)
{
    if (trial_rules_agree(winner->rule, standing))
        return WON;
    for (struct build *const *build = program->builds; *build; build++) {
        const struct result result = result_at(&(*build)->results, kernel);
        if (trial_rules_agree(build_change(*build, kernel), standing) && result.runs > 0)
            return judge_is_ahead(winner->result.ns, result.ns) ? WON : NOT_WON;
    }
    return base_has(program, standing) ? WON : NOT_HELD;
}

/* A winner undoes its kernel's cure or timed rule, which may be faster still. So the base, or one
 * of the builds that it beat, must have had that rule. */
static enum contest contest_with_standing(struct program *program, size_t kernel,
                                          const struct winner *winner)
{
    if (!program->standing)
        return WON;
    char *arch = string_of(winner->rule->stored->arch);
    struct buf numbers = new_buf();
    enum contest worst = WON;

    rules_find_numbers(program->standing->file.rules, winner->kernel->traced_name,
                       arch[0] != '\0' ? arch : NULL, &numbers);
    FOR_EACH_ITEM (const size_t, number, numbers) {
        const struct trial_rule *rule = &program->standing->rules[*number];
        if (rule->setting_count > 0 && trial_may_replace(rule->stored))
            worst = (enum contest)larger(worst, contest_with(program, kernel, winner, rule));
    }
    lbi_buf_free(&numbers);
    free(arch);
    return worst;
}

static enum exit_status write_winners(struct program *program)
{
    struct buf winners = new_buf();

    for (size_t kernel = 0; kernel < timing_kernel_count(&program->timing); kernel++) {
        const struct build *fastest = winners_fastest(program->builds, kernel);
        const char *doubt = NULL;
        size_t i = 0;

        if (!fastest)
            continue;
        while (program->builds[i] != fastest)
            i++;
        const struct winner winner = {
            timing_kernel(&program->timing, kernel),
            trial_find(program->trials[i].trial, &program->timing, kernel, &doubt),
            result_at(&fastest->results, kernel)};
        const enum contest contest = doubt ? WON : contest_with_standing(program, kernel, &winner);
        if (contest == NOT_HELD)
            doubt = "it was not timed against the rule that it would replace; build the base with "
                    "the file of -o, and put that build beside any traces of it";
        if (doubt)
            report(&program->reporter, LB_WARNING, "no-rule", program->trials[i].trial->path,
                   "'%.200s' is faster, but gets no rule: %s", timed_kernel_title(winner.kernel),
                   doubt);
        else if (contest == WON)
            lbi_buf_append(&winners, &winner, sizeof winner);
        program->has_finding |= doubt != NULL;
    }
    const enum exit_status status = winners_write(&program->timing, &winners, program->output);
    lbi_buf_free(&winners);
    return status;
}

/* ---- Timing ---- */

/* A difference stands only if fresh runs repeat it. Theirs are the times to show, since the first
 * were picked for standing out. */
static void confirm_build(struct program *program, struct build *build)
{
    struct buf fresh = results_judge(&program->timing, &program->base, build, ONE_OF_TWO);

    if (build->is_dropped)
        build->results.length = 0;
    for (size_t i = 0; i < BUF_COUNT(build->results, struct result); i++) {
        struct result *result = &BUF_ITEMS(build->results, struct result)[i];
        const enum verdict first = result->verdict;
        if (!result_differs(*result))
            continue;
        *result = result_at(&fresh, i);
        if (result->verdict != first)
            result->verdict = UNSURE;
    }
    lbi_buf_free(&fresh);
}

static bool time_builds(struct program *program)
{
    struct build **again = (struct build **)allocate(program->count + 1, sizeof(struct build *));
    size_t again_count = 0;
    bool ok = runs_take(&program->timing, &program->base, program->builds);

    find_changes(program);
    for (size_t i = 0; ok && i < program->count; i++) {
        struct build *build = program->builds[i];
        const bool can_run_again = build->program && program->base.program;
        bool has_difference = false;

        build->results = results_judge(&program->timing, &program->base, build,
                                       can_run_again ? ONE_OF_TWO : DECIDES_ALONE);
        FOR_EACH_ITEM (const struct result, result, build->results)
            has_difference |= result_differs(*result);
        if (can_run_again && has_difference)
            again[again_count++] = build;
    }
    ok = ok && (again_count == 0 || runs_take(&program->timing, &program->base, again));
    for (size_t i = 0; ok && i < again_count; i++)
        confirm_build(program, again[i]);
    free((void *)again);
    return ok;
}

static enum exit_status run(struct program *program)
{
    arguments_drop_after_dashes(&program->arguments);
    if (!read_options(program) || !read_operands(program))
        return EXIT_TROUBLE;
    if (program->trials_path && !read_trials(program))
        return EXIT_TROUBLE;
    if (program->trials_path)
        audit_builds(program);
    if (!time_builds(program))
        return EXIT_TROUBLE;
    results_show(&program->timing, program->builds);
    for (size_t i = 0; i < program->count; i++)
        program->has_finding |= program->builds[i]->is_dropped;
    const enum exit_status status = program->output ? write_winners(program) : EXIT_CLEAN;
    return exit_worse(status, program->has_finding ? EXIT_FINDING : EXIT_CLEAN);
}

int time_main(const struct entry *entry, int argc, char **argv)
{
    static struct program program;

    program = (struct program){
        .command = {.program = entry->name,
                    .synopsis = "[OPTION]... BASE BUILD... [-- ARGUMENT...]",
                    .summary = "Say for each kernel whether a build is faster than the base. Each "
                               "is a program,\nwhich is run under a profiler, or a directory with "
                               "one trace for each run.",
                    .closing = "Example: launchbounds time app app-tuned -- input.dat\n\nA verdict "
                               "is faster, slower, same (within 3%), or unsure."},
        .reporter = reporter_new(entry->name, NULL)};
    command_add(&program.command, time_options, COUNT_OF(time_options));
    const enum arguments_outcome outcome =
        arguments_read(&program.arguments, &program.command, &program.reporter, argc, argv);
    enum exit_status status = outcome == ARGUMENTS_ANSWERED ? EXIT_CLEAN : EXIT_TROUBLE;

    if (outcome == ARGUMENTS_READ)
        status = run(&program);
    scratch_remove();
    return report_finish(&program.reporter, status);
}
