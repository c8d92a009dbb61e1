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

/* What an argument names as a file to read, for messages; NULL if it names none. */
static const char *role_as_input(const struct argument *argument)
{
    switch (argument->id) {
    case OPERAND:
        return "input";
    case OPTION_RULES:
        return "rules file";
    case OPTION_FROM_IR:
        return "IR file";
    default:
        return NULL;
    }
}

static size_t count_readers_of_stdin(const struct editor *editor)
{
    size_t count = 0;

    for (size_t i = 0; i < editor->arguments.count; i++) {
        const struct argument *argument = &editor->arguments.list[i];
        if (role_as_input(argument) && strcmp(argument->value, "-") == 0)
            count++;
    }
    return count;
}

static bool writes_edited_files(const struct editor *editor)
{
    return !editor->check && !editor->list;
}

static bool edits_to_stdout(const struct editor *editor)
{
    if (!writes_edited_files(editor))
        return false;
    if (editor->output_path)
        return output_is_stdout(editor->output_path);
    for (size_t i = 0; i < editor->arguments.count; i++) {
        const struct argument *argument = &editor->arguments.list[i];
        if (argument->id == OPERAND && strcmp(argument->value, "-") == 0)
            return true;
    }
    return false;
}

static bool check_usage(struct editor *editor)
{
    struct reporter *reporter = &editor->reporter;
    const size_t files = arguments_count(&editor->arguments, OPERAND);

    if (!arguments_check_once(&editor->arguments, &editor->command, reporter,
                              (int[]){OPTION_OUTPUT}, 1))
        return false;
    if (files == 0)
        return report_usage(reporter, "no input file; give - for standard input, or see --help");
    if (editor->output_path && !writes_edited_files(editor))
        return report_usage(reporter, "--check and --list write nothing, so they take no -o");
    if (editor->output_path && files > 1)
        return report_usage(reporter, "-o takes one input file");
    if (has(editor, OPTION_OCCUPANCY) && !editor->list)
        return report_usage(reporter, "--occupancy goes with --list");
    if (count_readers_of_stdin(editor) > 1)
        return report_usage(reporter, "standard input can be read only once");
    if (has(editor, OPTION_JSON) && edits_to_stdout(editor))
        return report_usage(reporter,
                            "--json and the edited file cannot share standard output; use -o FILE");
    return true;
}

/* As with `-o - >>k.ptx`, which would read its own output without end. */
static bool check_stdout_is_no_input(struct editor *editor)
{
    struct stat written;
    struct stat read;

    if (!editor->list && !has(editor, OPTION_JSON) && !edits_to_stdout(editor))
        return true;
    if (fstat(STDOUT_FILENO, &written) != 0 || !S_ISREG(written.st_mode))
        return true;
    for (size_t i = 0; i < editor->arguments.count; i++) {
        const struct argument *argument = &editor->arguments.list[i];
        const char *role = role_as_input(argument);
        if (role && stat_input(argument->value, &read) && same_file(&written, &read))
            return report_usage(&editor->reporter,
                                "standard output goes to the %s '%s'; send it elsewhere", role,
                                argument->value);
    }
    return true;
}

static bool check_output_is_no_input(struct editor *editor)
{
    const char *output = editor->output_path;

    if (!output || strcmp(output, "-") == 0)
        return true;
    const char *operand = arguments_first(&editor->arguments, OPERAND);
    const bool is_replaced = !output_is_descriptor(output);
    for (size_t i = 0; i < editor->arguments.count; i++) {
        const struct argument *argument = &editor->arguments.list[i];
        const char *role = role_as_input(argument);
        /* Replacing the input is an edit in place, even of IR that also gives the bounds. */
        if (!role || (is_replaced && argument->id == OPERAND))
            continue;
        if (!output_path_hits(output, argument->value))
            continue;
        if (is_replaced && output_path_hits(output, operand))
            return true;
        return report_usage(&editor->reporter, "the output '%s' is the %s '%s'; name another file",
                            output, role, argument->value);
    }
    return true;
}

static bool choose_mode(struct editor *editor)
{
    editor->check = has(editor, OPTION_CHECK);
    editor->list = has(editor, OPTION_LIST);
    editor->output_path = arguments_first(&editor->arguments, OPTION_OUTPUT);
    for (size_t i = 0; i < editor->arguments.count; i++)
        if (editor->arguments.list[i].id >= OPTION_STRIP)
            editor->asks_for_edits = true;
    if (!check_usage(editor))
        return false;
    /* Before JSON is on, which would send this message into that very file. */
    if (!check_stdout_is_no_input(editor))
        return false;
    editor->reporter.json = has(editor, OPTION_JSON);
    editor->reporter.quiet = has(editor, OPTION_QUIET);
    if (editor->list && !isatty(STDOUT_FILENO))
        (void)setvbuf(stdout, editor->stdout_buffer, _IOFBF, sizeof editor->stdout_buffer);
    editor->listing.columns.reporter = &editor->reporter;
    editor->listing.stage = editor->asks_for_edits ? LB_AFTER : LB_BEFORE;
    editor->listing.with_occupancy = has(editor, OPTION_OCCUPANCY);
    return check_output_is_no_input(editor);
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

static unsigned library_flags(const struct editor *editor)
{
    unsigned flags = 0;

    if (editor->check || has(editor, OPTION_VERBOSE))
        flags |= LB_REPORT_EDITS;
    if (arguments_count(&editor->arguments, OPERAND) == 1)
        flags |= LB_ONLY_INPUT;
    return flags;
}

static enum exit_status process_files(struct editor *editor, struct lb_rules *rules)
{
    const struct lb_options options = {.size = sizeof options,
                                       .vendor = editor->vendor,
                                       .flags = library_flags(editor),
                                       .on_kernel = editor->list ? list_kernel : NULL,
                                       .on_progress = show_progress,
                                       .user = editor};
    struct file_job job = {.output_path = editor->output_path,
                           .inspect_only = !writes_edited_files(editor)};
    enum exit_status status = EXIT_CLEAN;

    for (size_t i = 0; i < editor->arguments.count; i++) {
        if (editor->arguments.list[i].id != OPERAND)
            continue;
        job.path = editor->arguments.list[i].value;
        editor->current_file = job.path;
        const enum lb_status outcome = edit_file(&job, rules, &options, &editor->reporter);
        status = exit_worse(status, exit_status_of(outcome));
        editor->kernels += job.result.kernels;
        editor->edits += job.result.edits;
    }
    report_progress_clear(&editor->reporter);
    listing_finish(&editor->listing);
    /* An input that could not be read may have held what a rule is for. */
    if (status != EXIT_TROUBLE && !(options.flags & LB_ONLY_INPUT))
        status = exit_worse(status, exit_status_of(lb_rules_report_unused(rules)));
    return status;
}

/* Turns the status of the files into that of the run, and has the last word. */
static enum exit_status conclude(struct editor *editor, enum exit_status status)
{
    struct reporter *reporter = &editor->reporter;

    if (editor->check && editor->edits > 0) {
        /* -q hides the changes themselves, and a failure needs some word. */
        if (reporter->quiet)
            report(reporter, LB_ERROR, "edit", NULL, "changes that are due: %" PRIu64,
                   editor->edits);
        return exit_worse(status, EXIT_FINDING);
    }
    /* A plain listing shows findings and does not fail for them, unless it was to show a kernel
     * that is not there. */
    const bool only_lists = editor->list && !editor->check && !editor->asks_for_edits;
    if (only_lists && status == EXIT_FINDING && !reporter->saw_no_match)
        return EXIT_CLEAN;
    const bool only_checked = !editor->asks_for_edits && !editor->list && editor->edits == 0;
    const bool would_be_silent = reporter->printed == 0 && !reporter->quiet && !reporter->json;
    if (status == EXIT_CLEAN && only_checked && would_be_silent)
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
    if (status == EXIT_CLEAN) {
        status = process_files(editor, rules);
        status = conclude(editor, status);
    }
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
    editor.reporter = reporter_new(editor.command.program, editor_advice);
    const enum arguments_outcome outcome =
        arguments_read(&editor.arguments, &editor.command, &editor.reporter, argc, argv);
    enum exit_status status = outcome == ARGUMENTS_ANSWERED ? EXIT_CLEAN : EXIT_TROUBLE;
    if (outcome == ARGUMENTS_READ && choose_mode(&editor))
        status = run(&editor);
    free(editor.arguments.list);
    return report_finish(&editor.reporter, status);
}
