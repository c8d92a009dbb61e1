/* Reads profilers' traces, or has one made, and shows or saves how each kernel was launched. */
#include "programs/launches/launches.h"

#include <stdlib.h>

#include "programs/cli/arguments.h"
#include "programs/cli/files.h"
#include "programs/cli/output.h"
#include "programs/cli/scratch.h"
#include "programs/launches/profile.h"
#include "programs/launches/rules_writer.h"
#include "programs/launches/trace.h"

enum { KERNEL = 1, OUTPUT, BOUNDS, JSON, PROFILER };

static const struct option_spec options[] = {
    {KERNEL, 'k', "kernel", "PATTERN", "only kernels that match; repeatable"},
    {OUTPUT, 'o', "output", "FILE", "add the launches to a rules file"},
    {BOUNDS, 0, "bounds", NULL, "with -o: add max_threads, the largest seen"},
    {JSON, 0, "json", NULL, "print JSON Lines"},
    {PROFILER, 0, "profiler", "NAME", "run COMMAND under " PROFILER_NAMES},
};

struct program {
    struct command command;
    struct arguments arguments;
    struct reporter reporter;
    const char *output;
    bool with_bounds;
    bool dashes_start_command;
    const char *const *profiled; /* the command; NULL if the operands are traces */
    int profiled_status;
};

static bool check_output(struct program *program)
{
    const struct arguments *arguments = &program->arguments;
    const char *path = NULL;

    if (output_is_stdout(program->output) && arguments_has(arguments, JSON))
        return report_usage(
            &program->reporter,
            "--json and the rules cannot both go to standard output; give -o a file");
    /* The command may run for hours, so a file that cannot take its rules is refused first. */
    if (program->profiled)
        return rules_update_check(
            &(struct rules_update){.reporter = &program->reporter, .path = program->output});
    for (size_t cursor = 0; (path = arguments_next(arguments, OPERAND, &cursor));)
        if (output_path_hits(program->output, path))
            return report_usage(&program->reporter,
                                "-o '%s' would replace the trace '%s'; name another file",
                                program->output, path);
    return true;
}

static bool read_command(struct program *program)
{
    struct arguments *arguments = &program->arguments;
    const bool has_profiler = arguments_has(arguments, PROFILER);

    if (!has_profiler && !(arguments->after_dashes && program->dashes_start_command))
        return true;
    /* There is an operand, so if none is left, the command has a word. */
    arguments_drop_after_dashes(arguments);
    if (arguments_has(arguments, OPERAND))
        return report_usage(&program->reporter,
                            "expected a whole command after --, and no trace or program before it");
    program->profiled = (const char *const *)arguments->after_dashes;
    return true;
}

static bool read_options(struct program *program)
{
    static const int single[] = {OUTPUT, PROFILER};
    const struct arguments *arguments = &program->arguments;
    struct reporter *reporter = &program->reporter;

    if (!arguments_has(arguments, OPERAND))
        return report_usage(reporter,
                            "expected a trace, a directory, or - for standard input%s; see --help",
                            program->dashes_start_command ? "; or -- and a command" : "");
    if (!read_command(program) || !arguments_check_stdout(arguments, reporter, OPERAND, "trace"))
        return false;
    if (!arguments_check_once(arguments, &program->command, reporter, single, COUNT_OF(single)))
        return false;
    program->output = arguments_first(arguments, OUTPUT);
    program->with_bounds = arguments_has(arguments, BOUNDS);
    if (program->with_bounds && !program->output)
        return report_usage(reporter, "--bounds adds to a rules file, so it needs -o FILE");
    if (program->output && !check_output(program))
        return false;
    reporter->json = arguments_has(arguments, JSON);
    return true;
}

static bool take_trace(void *tally, struct trace *trace)
{
    return trace_merge(trace, tally);
}

/* Goes on after a failure, to report the other traces too. */
static bool read_traces(struct program *program, struct tally *tally)
{
    const char *path = NULL;
    bool ok = true;

    for (size_t cursor = 0; (path = arguments_next(&program->arguments, OPERAND, &cursor));)
        if (!traces_read(path, &program->reporter, take_trace, tally))
            ok = false;
    return ok;
}

static bool rules_take_stdout(const struct program *program)
{
    return program->output && output_is_stdout(program->output);
}

/* A run that failed may have stopped before its largest launch. So what it launched is shown, but
 * is never saved. */
static enum exit_status profile_command(struct program *program, struct tally *tally)
{
    struct reporter *reporter = &program->reporter;
    const char *name = program->profiled[0];
    const bool is_stdout_taken = reporter->json || rules_take_stdout(program);
    struct recorder recorder;
    struct profile profile;

    if (!recorder_choose(&recorder, arguments_first(&program->arguments, PROFILER), name, reporter))
        return EXIT_TROUBLE;
    const enum profile_outcome outcome =
        profile_take(&profile, &recorder, program->profiled,
                     is_stdout_taken ? OUTPUT_TO_STDERR : OUTPUT_SHOWN, reporter);
    enum exit_status status = EXIT_TROUBLE;

    scratch_remove();
    if (outcome == PROFILE_NO_LAUNCHES) {
        report(reporter, LB_ERROR, "no-launches", name, "%s", profile.problem);
        status = EXIT_FINDING;
    } else if (outcome == PROFILE_COMMAND_FAILED) {
        report(reporter, LB_ERROR, "command-failed", name, "%s%s", profile.problem,
               program->output ? "; no rules are saved from a run that failed" : "");
        program->profiled_status = profile.status;
    }
    if (outcome != PROFILE_TROUBLE && profile.tally.launches.length > 0) {
        tally_merge(tally, &profile.tally);
        status = EXIT_CLEAN;
    }
    profile_free(&profile);
    return status;
}

static enum exit_status select_kernels(struct program *program, struct kernels *kernels)
{
    enum exit_status status = EXIT_CLEAN;
    const char *pattern = NULL;

    if (!arguments_has(&program->arguments, KERNEL))
        for (size_t i = 0; i < kernels->count; i++)
            kernels->list[i].is_selected = true;
    for (size_t cursor = 0; (pattern = arguments_next(&program->arguments, KERNEL, &cursor));) {
        bool matched = false;
        if (!kernels_select(kernels, pattern, &matched))
            return EXIT_TROUBLE;
        if (matched)
            continue;
        report(&program->reporter, LB_ERROR, "no-match", NULL,
               "no kernel in the traces matches '%.200s'; without -k, all are listed", pattern);
        status = EXIT_FINDING;
    }
    return status;
}

static enum exit_status give_results(struct program *program, struct kernels *kernels)
{
    struct reporter *reporter = &program->reporter;

    if (kernels->count == 0) {
        report(reporter, LB_ERROR, "no-launches", NULL, "no trace has a kernel launch");
        return EXIT_FINDING;
    }
    const enum exit_status status = select_kernels(program, kernels);
    if (status != EXIT_CLEAN)
        return status;
    if (!rules_take_stdout(program))
        kernels_print(kernels, reporter);
    /* A run that is going to fail leaves the old rules. */
    if (fflush(stdout) != 0 || ferror(stdout))
        return EXIT_TROUBLE;
    struct rules_writer writer = {.reporter = reporter,
                                  .path = program->output,
                                  .kernels = kernels,
                                  .with_bounds = program->with_bounds};
    return program->output && program->profiled_status == 0 ? rules_writer_save(&writer)
                                                            : EXIT_CLEAN;
}

static enum exit_status run(struct program *program)
{
    struct tally tally = tally_new();
    struct kernels kernels = {0};
    enum exit_status status = EXIT_TROUBLE;

    if (program->profiled)
        status = profile_command(program, &tally);
    else if (read_traces(program, &tally))
        status = EXIT_CLEAN;
    if (status == EXIT_CLEAN)
        status = kernels_gather(&kernels, &tally, &program->reporter)
                     ? give_results(program, &kernels)
                     : EXIT_TROUBLE;
    kernels_free(&kernels);
    tally_free(&tally);
    return status;
}

int launches_main(const struct entry *entry, int argc, char **argv)
{
    /* In 0.2.0, "kernel-launches -- FILE" named a trace, and it still does. */
    const bool is_released_name = strcmp(entry->name, "kernel-launches") == 0;
    char *closing = string_printf("Example: %s report.sqlite -o launches.yaml\n\nA trace is a "
                                  "sample: another run may launch other sizes.",
                                  entry->name);
    struct program program = {
        .command = {.program = entry->name,
                    .synopsis = is_released_name
                                    ? "[OPTION]... {TRACE... | --profiler NAME -- COMMAND...}"
                                    : "[OPTION]... {TRACE... | -- COMMAND...}",
                    .summary =
                        "Show the block sizes that kernels were launched with, and their "
                        "share of the time.\nA TRACE is from Nsight Systems (SQLite or CSV), "
                        "Nsight Compute (CSV), PyTorch\n(JSON) or rocprof (CSV or rocpd), or is a "
                        "directory of them.\nA COMMAND is run under a profiler from PATH.",
                    .closing = closing},
        .reporter = reporter_new(entry->name, NULL),
        .dashes_start_command = !is_released_name,
    };

    command_add(&program.command, options, COUNT_OF(options));
    const enum arguments_outcome outcome =
        arguments_read(&program.arguments, &program.command, &program.reporter, argc, argv);
    enum exit_status status = outcome == ARGUMENTS_ANSWERED ? EXIT_CLEAN : EXIT_TROUBLE;
    if (outcome == ARGUMENTS_READ && read_options(&program))
        status = run(&program);
    free(program.arguments.list);
    free(closing);
    const int own_status = report_finish(&program.reporter, status);
    return program.profiled_status != 0 ? program.profiled_status : own_status;
}
