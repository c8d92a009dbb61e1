/* Reads the command line and both builds, and hands the library's pairs to one of the views. */
#include "programs/diff/diff.h"

#include <stdlib.h>

#include "programs/cli/arguments.h"
#include "programs/cli/directory.h"
#include "programs/cli/edit_file.h"
#include "programs/cli/files.h"
#include "programs/cli/sources.h"
#include "programs/cli/tools.h"
#include "programs/diff/views.h"
#include "programs/records/saved.h"

enum {
    OPTION_RULES = 1,
    OPTION_KERNEL,
    OPTION_ARCH,
    OPTION_FAIL_ON,
    OPTION_MARKDOWN,
    OPTION_JSON,
    OPTION_QUIET,
    OPTION_WARNING
};

static const struct option_spec options[] = {
    {OPTION_RULES, 0, "rules", "FILE", "occupancy at these launches; repeatable"},
    {OPTION_KERNEL, 'k', "kernel", "PATTERN", "only kernels that match; repeatable"},
    {OPTION_ARCH, 0, "arch", "ARCH", "only this GPU's code; repeatable"},
    {OPTION_FAIL_ON, 0, "fail-on", "worse|any|never",
     "which changes give status 1; default: worse"},
    {OPTION_MARKDOWN, 0, "markdown", NULL, "print a report for a pull request"},
    {OPTION_JSON, 0, "json", NULL, "print JSON Lines on standard output"},
    {OPTION_QUIET, 'q', "quiet", NULL, "print no warnings or notes"},
    {OPTION_WARNING, 'W', NULL, "NAME", "as in gcc: -Werror, -Wno-NAME, -Wno-error=NAME"},
};

struct comparison {
    struct reporter reporter;
    struct command command;
    struct arguments arguments;
    const char *fail_on;
    struct lb_rules *rules;
    struct lb_diff *diff;
    enum lb_stage side; /* the one that is being read */
    struct buf rows;
    struct summary summary;
};

_Static_assert(offsetof(struct comparison, reporter) == 0, "report_reading finds it there");

static bool check_usage(struct comparison *run)
{
    struct reporter *reporter = &run->reporter;
    const size_t sides = arguments_count(&run->arguments, OPERAND);

    if (!arguments_check_once(&run->arguments, &run->command, reporter, (int[]){OPTION_FAIL_ON}, 1))
        return false;
    if (sides != 2)
        return report_usage(reporter, "expected two builds, the old and the new, but got %zu%s",
                            sides,
                            sides > 2 ? "; for a build of several files, give its directory" : "");
    if (arguments_has(&run->arguments, OPTION_MARKDOWN) &&
        arguments_has(&run->arguments, OPTION_JSON))
        return report_usage(reporter, "--markdown and --json do not go together");
    run->fail_on = arguments_has(&run->arguments, OPTION_FAIL_ON)
                       ? arguments_first(&run->arguments, OPTION_FAIL_ON)
                       : "worse";
    if (!has_word(WORDS("worse", "any", "never"), run->fail_on))
        return report_usage(reporter, "--fail-on takes worse, any or never, and not '%.100s'",
                            run->fail_on);
    if (!arguments_check_stdin(&run->arguments, reporter, (int[]){OPTION_RULES}, 1) ||
        !arguments_check_stdout(&run->arguments, reporter, OPERAND, "input") ||
        !arguments_check_stdout(&run->arguments, reporter, OPTION_RULES, "rules file"))
        return false;
    reporter->json = arguments_has(&run->arguments, OPTION_JSON);
    reporter->quiet = arguments_has(&run->arguments, OPTION_QUIET);
    return true;
}

static enum exit_status apply_option(struct comparison *run, struct lb_ctx *ctx, int option,
                                     const char *value)
{
    if (option == OPTION_WARNING)
        return exit_status_of(lb_ctx_set_warning(ctx, value));
    if (option == OPTION_KERNEL)
        return exit_status_of(lb_rules_select(run->rules, value));
    if (option == OPTION_ARCH)
        return exit_status_of(lb_rules_add_arch(run->rules, value));
    return sources_read_rules(run->rules, &run->reporter, value);
}

static enum exit_status build_request(struct comparison *run, struct lb_ctx *ctx)
{
    static const int order[] = {OPTION_WARNING, OPTION_KERNEL, OPTION_ARCH, OPTION_RULES};
    enum exit_status status = EXIT_CLEAN;
    const char *value = NULL;

    lb_rules_set_flags(run->rules, LB_ARCH_SELECTS);
    for (size_t i = 0; i < COUNT_OF(order); i++)
        for (size_t cursor = 0;
             status == EXIT_CLEAN && (value = arguments_next(&run->arguments, order[i], &cursor));)
            status = apply_option(run, ctx, order[i], value);
    return status;
}

/* Any other failure is the run's, which reports it. */
static void take_kernel(void *user, struct lb_kernel *kernel)
{
    const struct comparison *run = user;

    if (lb_diff_add_kernel(run->diff, run->side, kernel) == LB_ERR_MEMORY)
        out_of_memory();
}

/* The two builds count as one input, so a pattern need only match in one of them. */
static struct lb_options options_for(struct comparison *run, const char *file, unsigned flags)
{
    run->reporter.reading = path_last_name(file);
    return (struct lb_options){.size = sizeof(struct lb_options),
                               .flags = flags | LB_FOR_COMPARING | LB_PART_OF_INPUT,
                               .on_kernel = take_kernel,
                               .on_progress = report_reading,
                               .user = run};
}

static enum exit_status read_found_file(void *user, const char *path, unsigned flags,
                                        struct lb_result *result)
{
    struct comparison *run = user;
    const struct lb_options how = options_for(run, path, flags);
    struct file_job job = {.path = path, .inspect_only = true};
    const enum lb_status status = edit_file(&job, run->rules, &how, &run->reporter);

    *result = job.result;
    return exit_status_of(status);
}

static enum lb_status read_bytes(void *user, const char *name, struct slice bytes)
{
    struct comparison *run = user;
    struct lb_options how = options_for(run, name, 0);
    const struct lb_input input = {
        .size = sizeof input, .name = name, .data = bytes.data, .length = bytes.length};

    if (!saved_is_meant(bytes)) {
        struct tools tools = tools_new(&run->reporter);
        how.run_tool = tools_run;
        how.tool_user = &tools;
        const enum lb_status status = lb_process(run->rules, &input, NULL, &how, NULL);
        tools_free(&tools);
        return status;
    }
    return saved_side_add(
        &(struct saved_side){run->diff, run->side, run->rules, &how, &run->reporter}, name, bytes);
}

static enum exit_status read_side(struct comparison *run, enum lb_stage side, const char *path)
{
    enum exit_status status = EXIT_TROUBLE;
    struct input input;

    run->side = side;
    if (is_directory(path)) {
        struct directory_visit visit = {&run->reporter,
                                        arguments_has(&run->arguments, OPTION_KERNEL) ||
                                            arguments_has(&run->arguments, OPTION_ARCH),
                                        read_found_file, run, 0};
        status = directory_visit(&visit, path);
        run->summary.passed_over += visit.passed_over;
        return status;
    }
    if (input_open(&input, &run->reporter, path, false))
        status = exit_status_of(input_use_whole(&input, SIZE_MAX / 2, read_bytes, run));
    input_close(&input);
    return status;
}

static void take_pair(void *user, const struct lb_pair *pair)
{
    struct comparison *run = user;

    run->summary.of[pair->verdict]++;
    if (run->reporter.json)
        json_print_pair(pair);
    else
        rows_add(&run->rows, pair);
}

static bool fails(const struct comparison *run)
{
    const uint64_t *of = run->summary.of;

    if (strcmp(run->fail_on, "any") == 0)
        return of[LB_WORSE] + of[LB_BETTER] + of[LB_CHANGED] + of[LB_NEW] + of[LB_GONE] > 0;
    return strcmp(run->fail_on, "worse") == 0 && of[LB_WORSE] > 0;
}

/* --fail-on is about changes. What could not be compared fails whatever it says. */
static enum exit_status show(struct comparison *run, enum exit_status of_reading)
{
    struct summary *summary = &run->summary;

    summary->result.size = sizeof summary->result;
    if (lb_diff_finish(run->diff, take_pair, run, &summary->result) != LB_OK)
        out_of_memory();
    if (summary->result.unchecked && !run->reporter.saw_no_match)
        report(&run->reporter, LB_ERROR, "unchecked", NULL, "%s", summary->result.unchecked);
    summary->is_whole = of_reading == EXIT_CLEAN && !summary->result.unchecked;
    if (run->reporter.json) {
        json_print_summary(summary);
    } else {
        rows_finish(&run->rows, summary);
        if (arguments_has(&run->arguments, OPTION_MARKDOWN))
            markdown_print(&run->rows, summary);
        else
            table_print(&run->rows, summary, &run->reporter);
    }
    return fails(run) || !summary->is_whole ? EXIT_FINDING : EXIT_CLEAN;
}

static enum exit_status compare(struct comparison *run)
{
    struct lb_ctx *ctx = must(lb_ctx_new(report_diag, &run->reporter));
    size_t cursor = 0;

    run->rules = must(lb_rules_new(ctx));
    run->diff = must(lb_diff_new());
    run->rows = new_buf();
    enum exit_status status = build_request(run, ctx);
    const bool has_request = status == EXIT_CLEAN;
    for (enum lb_stage side = LB_BEFORE; has_request && side <= LB_AFTER; side++)
        status = exit_worse(
            status, read_side(run, side, arguments_next(&run->arguments, OPERAND, &cursor)));
    report_progress_clear(&run->reporter);
    if (has_request && status != EXIT_TROUBLE)
        status = show(run, exit_worse(status, exit_status_of(lb_rules_report_unused(run->rules))));
    rows_free(&run->rows);
    lb_diff_free(run->diff);
    lb_rules_free(run->rules);
    lb_ctx_free(ctx);
    return status;
}

int diff_main(const struct entry *entry, int argc, char **argv)
{
    struct comparison run = {
        .reporter = reporter_new(entry->name, NULL),
        .command = {
            .program = entry->name,
            .synopsis = "[OPTION]... OLD NEW",
            .summary = "Show what changed in each GPU kernel between two builds, worst first.\n"
                       "Each is a file, a directory, or the output of launchbounds list --json.",
            .closing =
                "Example: launchbounds diff --markdown base/build build\n\n"
                "Exit status: 0 no kernel is worse; 1 one is, or not all could be compared;\n"
                "2 bad usage, or unreadable input."}};

    command_add(&run.command, options, COUNT_OF(options));
    const enum arguments_outcome outcome =
        arguments_read(&run.arguments, &run.command, &run.reporter, argc, argv);
    enum exit_status status = outcome == ARGUMENTS_ANSWERED ? EXIT_CLEAN : EXIT_TROUBLE;
    if (outcome == ARGUMENTS_READ && check_usage(&run))
        status = compare(&run);
    free(run.arguments.list);
    return report_finish(&run.reporter, status);
}
