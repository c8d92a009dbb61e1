#include "programs/edit/editor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/edit_file.h"
#include "programs/cli/files.h"
#include "programs/cli/output.h"
#include "programs/edit/listing.h"

struct editor {
    enum lb_vendor vendor;
    struct command command;
    struct arguments arguments;
    struct reporter reporter;
    struct listing listing;
    const char *output_path;
    const char *current_file;
    bool check, list, asks_for_edits;
    uint64_t kernels, edits;
    char stdout_buffer[64 << 10]; /* a library lists megabytes */
};

static bool has(const struct editor *editor, int option)
{
    return arguments_count(&editor->arguments, option) > 0;
}

static size_t count_stdin(const struct editor *editor, int option)
{
    const char *value = NULL;
    size_t count = 0;

    for (size_t cursor = 0; (value = arguments_next(&editor->arguments, option, &cursor));)
        count += strcmp(value, "-") == 0;
    return count;
}

static bool choose_mode(struct editor *editor)
{
    struct reporter *reporter = &editor->reporter;
    const size_t files = arguments_count(&editor->arguments, OPERAND);

    editor->check = has(editor, OPTION_CHECK);
    editor->list = has(editor, OPTION_LIST);
    editor->output_path = arguments_first(&editor->arguments, OPTION_OUTPUT);
    for (size_t i = 0; i < editor->arguments.count; i++)
        editor->asks_for_edits |= editor->arguments.list[i].id >= OPTION_STRIP;
    const bool writes = !editor->check && !editor->list;
    if (!arguments_check_once(&editor->arguments, &editor->command, reporter,
                              (int[]){OPTION_OUTPUT}, 1))
        return false;
    if (files == 0)
        return report_usage(reporter, "no input file; give - for standard input, or see --help");
    if (editor->output_path && (files > 1 || !writes))
        return report_usage(reporter, "%s",
                            writes ? "-o takes one input file"
                                   : "--check and --list write nothing, so they take no -o");
    if (has(editor, OPTION_OCCUPANCY) && !editor->list)
        return report_usage(reporter, "--occupancy goes with --list");
    if (count_stdin(editor, OPERAND) + count_stdin(editor, OPTION_RULES) +
            count_stdin(editor, OPTION_FROM_IR) >
        1)
        return report_usage(reporter, "standard input can be read only once");
    reporter->json = has(editor, OPTION_JSON);
    reporter->quiet = has(editor, OPTION_QUIET);
    if (reporter->json && writes &&
        (editor->output_path ? output_is_stdout(editor->output_path)
                             : count_stdin(editor, OPERAND) > 0)) {
        reporter->json = false;
        return report_usage(reporter,
                            "--json and the edited file cannot share standard output; use -o FILE");
    }
    if (editor->list && !isatty(STDOUT_FILENO))
        (void)setvbuf(stdout, editor->stdout_buffer, _IOFBF, sizeof editor->stdout_buffer);
    editor->listing.columns.reporter = reporter;
    editor->listing.stage = editor->asks_for_edits ? LB_AFTER : LB_BEFORE;
    editor->listing.with_occupancy = has(editor, OPTION_OCCUPANCY);
    return true;
}

static void list_kernel(void *user, struct lb_kernel *kernel)
{
    listing_add(&((struct editor *)user)->listing, kernel);
}

static void show_progress(void *user, uint64_t done, uint64_t total)
{
    struct editor *editor = user;
    report_progress(&editor->reporter, path_last_name(editor->current_file), done, total);
}

static void say_all_is_well(const struct editor *editor)
{
    const size_t files = arguments_count(&editor->arguments, OPERAND);
    char name[4096];

    if (files == 1)
        lb_escape(strcmp(editor->current_file, "-") == 0 ? "<stdin>" : editor->current_file, name,
                  sizeof name);
    else
        (void)snprintf(name, sizeof name, "%zu files", files);
    (void)fprintf(stderr, "%s: %s: %" PRIu64 " kernel%s checked, nothing to change\n",
                  editor->command.program, name, editor->kernels, editor->kernels == 1 ? "" : "s");
}

static enum exit_status process_files(struct editor *editor, struct lb_rules *rules)
{
    const struct reporter *reporter = &editor->reporter;
    const bool has_one_input = arguments_count(&editor->arguments, OPERAND) == 1;
    const struct lb_options options = {
        .size = sizeof options,
        .vendor = editor->vendor,
        .flags = (editor->check || has(editor, OPTION_VERBOSE) ? LB_REPORT_EDITS : 0U) |
                 (has_one_input ? LB_ONLY_INPUT : 0U),
        .on_kernel = editor->list ? list_kernel : NULL,
        .on_progress = show_progress,
        .user = editor};
    struct file_job job = {.output_path = editor->output_path,
                           .inspect_only = editor->check || editor->list};
    enum exit_status status = EXIT_CLEAN;

    for (size_t cursor = 0; (job.path = arguments_next(&editor->arguments, OPERAND, &cursor));) {
        editor->current_file = job.path;
        status =
            exit_worse(status, exit_status_of(edit_file(&job, rules, &options, &editor->reporter)));
        editor->kernels += job.result.kernels;
        editor->edits += job.result.edits;
    }
    report_progress_clear(&editor->reporter);
    listing_finish(&editor->listing);
    /* An input that could not be read may have held what a rule is for. */
    if (status != EXIT_TROUBLE && !has_one_input)
        status = exit_worse(status, exit_status_of(lb_rules_report_unused(rules)));
    if (editor->check && editor->edits > 0) {
        /* -q hides the changes themselves, and a failure needs some word. */
        if (reporter->quiet)
            report(&editor->reporter, LB_ERROR, "edit", NULL, "changes that are due: %" PRIu64,
                   editor->edits);
        return exit_worse(status, EXIT_FINDING);
    }
    if (editor->list && !editor->check && !editor->asks_for_edits && !reporter->saw_no_match &&
        status == EXIT_FINDING)
        return EXIT_CLEAN;
    if (status == EXIT_CLEAN && !editor->asks_for_edits && !editor->list && editor->edits == 0 &&
        reporter->printed == 0 && !reporter->quiet && !reporter->json)
        say_all_is_well(editor);
    return status;
}

static enum exit_status run(struct editor *editor)
{
    struct lb_ctx *ctx = lb_ctx_new(report_diag, &editor->reporter);
    struct lb_rules *rules = lb_rules_new(ctx);
    enum exit_status status = EXIT_TROUBLE;

    if (rules)
        status =
            editor_build_request(&editor->arguments, editor->vendor, ctx, rules, &editor->reporter);
    else
        report_no_memory(&editor->reporter);
    if (status == EXIT_CLEAN)
        status = process_files(editor, rules);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    return status;
}

int editor_main(enum lb_vendor vendor, int argc, char **argv)
{
    /* Static, so that the pages of the listing are only touched if it is used. */
    static struct editor editor;

    if (!reserve_standard_descriptors())
        return EXIT_TROUBLE;
    editor.vendor = vendor;
    editor_describe(vendor, &editor.command);
    editor.reporter = reporter_new(editor.command.program);
    const enum arguments_outcome outcome =
        arguments_read(&editor.arguments, &editor.command, &editor.reporter, argc, argv);
    enum exit_status status = outcome == ARGUMENTS_ANSWERED ? EXIT_CLEAN : EXIT_TROUBLE;
    if (outcome == ARGUMENTS_READ && choose_mode(&editor))
        status = run(&editor);
    free(editor.arguments.list);
    return report_finish(&editor.reporter, status);
}
