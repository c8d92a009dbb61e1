/* Reads profilers' traces, and shows or saves how each kernel was launched. */
#include "programs/launches/launches.h"

#include <stdlib.h>

#include "programs/cli/arguments.h"
#include "programs/cli/files.h"
#include "programs/cli/output.h"
#include "programs/launches/rules_writer.h"
#include "programs/launches/trace.h"

enum { KERNEL = 1, OUTPUT, BOUNDS, JSON };

static const struct option_spec options[] = {
    {KERNEL, 'k', "kernel", "PATTERN", "only kernels that match; repeatable"},
    {OUTPUT, 'o', "output", "FILE", "add the launches to a rules file"},
    {BOUNDS, 0, "bounds", NULL, "with -o: add max_threads, the largest seen"},
    {JSON, 0, "json", NULL, "print JSON Lines"},
};

struct program {
    struct command command;
    struct arguments arguments;
    struct reporter reporter;
    const char *output;
    bool with_bounds;
};

static bool check_output(struct program *program)
{
    const struct arguments *arguments = &program->arguments;
    const char *path = NULL;

    if (output_is_stdout(program->output) && arguments_count(arguments, JSON) > 0)
        return report_usage(
            &program->reporter,
            "--json and the rules cannot both go to standard output; give -o a file");
    for (size_t cursor = 0; (path = arguments_next(arguments, OPERAND, &cursor));)
        if (output_path_hits(program->output, path))
            return report_usage(&program->reporter,
                                "-o '%s' would replace the trace '%s'; name another file",
                                program->output, path);
    return true;
}

static bool read_options(struct program *program)
{
    static const int single[] = {OUTPUT};
    const struct arguments *arguments = &program->arguments;
    struct reporter *reporter = &program->reporter;

    if (arguments_count(arguments, OPERAND) == 0)
        return report_usage(reporter,
                            "expected a trace, a directory, or - for standard input; see --help");
    if (!arguments_check_once(arguments, &program->command, reporter, single, COUNT_OF(single)))
        return false;
    program->output = arguments_first(arguments, OUTPUT);
    program->with_bounds = arguments_count(arguments, BOUNDS) > 0;
    if (program->with_bounds && !program->output)
        return report_usage(reporter, "--bounds adds to a rules file, so it needs -o FILE");
    if (program->output && !check_output(program))
        return false;
    reporter->json = arguments_count(arguments, JSON) > 0;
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

static enum exit_status select_kernels(struct program *program, struct kernels *kernels)
{
    enum exit_status status = EXIT_CLEAN;
    const char *pattern = NULL;

    if (arguments_count(&program->arguments, KERNEL) == 0)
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
    const bool rules_take_stdout = program->output && output_is_stdout(program->output);

    if (kernels->count == 0) {
        report(reporter, LB_ERROR, "no-launches", NULL, "no trace has a kernel launch");
        return EXIT_FINDING;
    }
    const enum exit_status status = select_kernels(program, kernels);
    if (status != EXIT_CLEAN)
        return status;
    if (!rules_take_stdout)
        kernels_print(kernels, reporter);
    /* A run that is going to fail leaves the old rules. */
    if (fflush(stdout) != 0)
        return EXIT_TROUBLE;
    struct rules_writer writer = {.reporter = reporter,
                                  .path = program->output,
                                  .kernels = kernels,
                                  .with_bounds = program->with_bounds};
    return program->output ? rules_writer_save(&writer) : EXIT_CLEAN;
}

static enum exit_status run(struct program *program)
{
    struct tally tally = tally_new();
    struct kernels kernels = {0};
    enum exit_status status = EXIT_TROUBLE;

    if (read_traces(program, &tally) && kernels_gather(&kernels, &tally, &program->reporter))
        status = give_results(program, &kernels);
    kernels_free(&kernels);
    tally_free(&tally);
    return status;
}

int launches_main(const struct entry *entry, int argc, char **argv)
{
    char *closing = string_printf("Example: %s report.sqlite -o launches.yaml\n\nA trace is a "
                                  "sample: another run may launch other sizes.",
                                  entry->name);
    struct program program = {
        .command = {.program = entry->name,
                    .synopsis = "[OPTION]... TRACE...",
                    .summary =
                        "Show the block sizes that kernels were launched with, and their "
                        "share of the time.\nA TRACE is from Nsight Systems (SQLite or CSV), "
                        "Nsight Compute (CSV), PyTorch\n(JSON) or rocprof (CSV or rocpd), or is a "
                        "directory of them.",
                    .closing = closing},
        .reporter = reporter_new(entry->name, NULL),
    };

    command_add(&program.command, options, COUNT_OF(options));
    const enum arguments_outcome outcome =
        arguments_read(&program.arguments, &program.command, &program.reporter, argc, argv);
    enum exit_status status = outcome == ARGUMENTS_ANSWERED ? EXIT_CLEAN : EXIT_TROUBLE;
    if (outcome == ARGUMENTS_READ && read_options(&program))
        status = run(&program);
    free(program.arguments.list);
    free(closing);
    return report_finish(&program.reporter, status);
}
