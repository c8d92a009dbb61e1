#include "programs/edit/editor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/edit_file.h"
#include "programs/cli/files.h"
#include "programs/edit/edit.h"
#include "programs/edit/gate.h"
#include "programs/edit/listing.h"

struct editor {
    enum lb_vendor vendor;
    struct command command;
    struct arguments arguments;
    struct reporter reporter;
    struct listing *listing;
    struct gate gate;
    const char *current_file;
    bool check, audit, list, has_baseline, asks_for_edits; /* an audit is also a check */
    uint64_t modules, kernels, compiled, ruled, edits;
    char stdout_buffer[64 << 10]; /* a library lists megabytes */
};

static bool has(const struct editor *editor, int option)
{
    return arguments_count(&editor->arguments, option) > 0;
}

static void choose_mode(struct editor *editor)
{
    editor->audit = has(editor, OPTION_AUDIT);
    editor->check = editor->audit || has(editor, OPTION_CHECK);
    editor->list = has(editor, OPTION_LIST);
    editor->has_baseline = has(editor, OPTION_BASELINE);
    editor->asks_for_edits = editor_asks_for_edits(&editor->arguments);
    if (editor->list && !isatty(STDOUT_FILENO))
        (void)setvbuf(stdout, editor->stdout_buffer, _IOFBF, sizeof editor->stdout_buffer);
}

static void take_kernel(void *user, struct lb_kernel *kernel)
{
    struct editor *editor = user;
    struct lb_figures figures = {.size = sizeof figures};

    if (editor->list)
        listing_add(editor->listing, kernel);
    if (editor->has_baseline)
        gate_add(&editor->gate, kernel);
    if (editor->audit && lb_kernel_figures(kernel, LB_BEFORE, &figures) == LB_OK)
        editor->compiled++;
}

static void show_progress(void *user, uint64_t done, uint64_t total)
{
    struct editor *editor = user;
    report_progress(&editor->reporter, path_last_name(editor->current_file), done, total);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void begin_last_word(const struct editor *editor)
{
    const size_t files = arguments_count(&editor->arguments, OPERAND);
    char name[4096];

    if (files == 1)
        lb_escape(strcmp(editor->current_file, "-") == 0 ? "<stdin>" : editor->current_file, name,
                  sizeof name);
    else
        (void)snprintf(name, sizeof name, "%zu files", files);
    /* A table comes first, also where both streams go to one file. */
    (void)fflush(stdout);
    (void)fprintf(stderr, "%s: %s: ", editor->command.program, name);
}

static void say_all_is_well(const struct editor *editor)
{
    begin_last_word(editor);
    (void)fprintf(stderr, "%" PRIu64 " kernel%s checked, nothing to change\n", editor->kernels,
                  plural(editor->kernels));
}

static void say_count(size_t count, const char *what)
{
    if (count > 0)
        (void)fprintf(stderr, ", %zu %s", count, what);
}

static void say_what_was_confirmed(const struct editor *editor)
{
    const struct gate_counts *counts = &editor->gate.counts;

    begin_last_word(editor);
    if (editor->ruled > 0 && editor->audit)
        (void)fprintf(stderr,
                      "%" PRIu64 " kernel%s audited (%" PRIu64 " compiled, %" PRIu64
                      " with rules), no rule broken%s",
                      editor->kernels, plural(editor->kernels), editor->compiled, editor->ruled,
                      editor->has_baseline ? "; " : "");
    if (editor->has_baseline) {
        (void)fprintf(stderr, "%zu kernel%s (%zu compiled) no worse than the baseline",
                      counts->paired, plural(counts->paired), counts->compiled);
        say_count(counts->implied, "compared only in part");
        say_count(counts->improved, "improved");
        say_count(counts->added, "new and not compared");
        say_count(counts->removed, "gone");
    }
    (void)fputc('\n', stderr);
}

/* The last file is not passed over unless another had GPU code, so a run with none fails. */
static bool may_lack_gpu_code(const struct editor *editor, size_t files_left)
{
    return files_left > 0 || editor->modules > 0;
}

static unsigned library_flags(const struct editor *editor)
{
    unsigned flags = 0;

    if (editor->check || has(editor, OPTION_VERBOSE))
        flags |= LB_REPORT_EDITS;
    if (editor->check)
        flags |= LB_CHECK;
    if (arguments_count(&editor->arguments, OPERAND) == 1)
        flags |= LB_ONLY_INPUT;
    return flags;
}

static enum exit_status process_files(struct editor *editor, struct lb_rules *rules)
{
    const unsigned flags = library_flags(editor);
    struct lb_options options = {.size = sizeof options,
                                 .vendor = editor->vendor,
                                 .on_kernel = take_kernel,
                                 .on_progress = show_progress,
                                 .user = editor};
    struct file_job job = {.output_path = arguments_first(&editor->arguments, OPTION_OUTPUT),
                           .inspect_only = !editor_writes_files(&editor->arguments)};
    size_t files_left = arguments_count(&editor->arguments, OPERAND);
    enum exit_status status = EXIT_CLEAN;

    for (size_t i = 0; i < editor->arguments.count; i++) {
        if (editor->arguments.list[i].id != OPERAND)
            continue;
        job.path = editor->arguments.list[i].value;
        editor->current_file = job.path;
        files_left--;
        options.flags = flags;
        if (job.inspect_only && may_lack_gpu_code(editor, files_left))
            options.flags |= LB_SKIP_HOST_ONLY;
        const enum lb_status outcome = edit_file(&job, rules, &options, &editor->reporter);
        status = exit_worse(status, exit_status_of(outcome));
        editor->modules += job.result.modules;
        editor->kernels += job.result.kernels;
        editor->ruled += job.result.ruled;
        editor->edits += job.result.edits;
    }
    report_progress_clear(&editor->reporter);
    if (editor->list)
        status = exit_worse(status, listing_finish(editor->listing));
    /* An input that could not be read may have held what a rule is for. */
    if (status != EXIT_TROUBLE && !(flags & LB_ONLY_INPUT))
        status = exit_worse(status, exit_status_of(lb_rules_report_unused(rules)));
    return status;
}

/* After every input has been read. */
static enum exit_status judge_gates(struct editor *editor, enum exit_status so_far)
{
    const bool is_gate = editor->audit || editor->has_baseline;

    if (is_gate && editor->kernels == 0) {
        report(&editor->reporter, LB_ERROR, "unchecked", NULL,
               "no kernel was seen, so nothing is confirmed");
        return EXIT_FINDING;
    }
    if (editor->has_baseline)
        return gate_judge(&editor->gate);
    if (!editor->audit || editor->ruled > 0 || so_far != EXIT_CLEAN)
        return EXIT_CLEAN;
    report(&editor->reporter, LB_ERROR, "unchecked", NULL, "nothing was checked: %s",
           editor->asks_for_edits
               ? "no bound, budget or launch of the rules applies to any kernel"
               : "an audit needs --rules or --baseline; --check finds problems without them");
    return EXIT_FINDING;
}

/* Turns the status of the files into that of the run, and has the last word. */
static enum exit_status conclude(struct editor *editor, enum exit_status status)
{
    struct reporter *reporter = &editor->reporter;

    if (editor->check && editor->edits > 0) {
        /* -q hides the changes themselves, and a failure needs some word. */
        if (reporter->quiet && !editor->audit)
            report(reporter, LB_ERROR, "edit", NULL, "changes that are due: %" PRIu64,
                   editor->edits);
        return exit_worse(status, EXIT_FINDING);
    }
    /* A plain listing shows findings and does not fail for them, unless it was to show a kernel
     * that is not there. */
    const bool only_lists = editor->list && !editor->check && !editor->asks_for_edits;
    if (only_lists && status == EXIT_FINDING && !reporter->saw_no_match)
        return EXIT_CLEAN;
    if (status != EXIT_CLEAN || reporter->quiet || reporter->json)
        return status;
    const bool only_checked = !editor->asks_for_edits && !editor->list && editor->edits == 0;
    if (editor->audit || editor->has_baseline)
        say_what_was_confirmed(editor);
    else if (only_checked && reporter->printed == 0)
        say_all_is_well(editor);
    return status;
}

static enum exit_status open_baseline(struct editor *editor)
{
    editor->gate =
        (struct gate){.reporter = &editor->reporter,
                      .sees_all_kernels = !has(editor, OPTION_KERNEL),
                      .prints_all_notes = has(editor, OPTION_VERBOSE) || has(editor, OPTION_JSON)};
    return gate_open(&editor->gate, arguments_first(&editor->arguments, OPTION_BASELINE));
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
    if (status == EXIT_CLEAN && editor->has_baseline)
        status = open_baseline(editor);
    if (status == EXIT_CLEAN) {
        if (editor->list)
            editor->listing = listing_new(
                &(struct listing_options){.reporter = &editor->reporter,
                                          .vendor = editor->vendor,
                                          .stage = editor->asks_for_edits ? LB_AFTER : LB_BEFORE,
                                          .with_resources = has(editor, OPTION_RESOURCES)});
        status = process_files(editor, rules);
        if (status != EXIT_TROUBLE)
            status = exit_worse(status, judge_gates(editor, status));
        status = conclude(editor, status);
    }
    gate_close(&editor->gate);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    return status;
}

int editor_main(const struct entry *entry, int argc, char **argv)
{
    /* Static, so that the pages of the listing are only touched if it is used. */
    static struct editor editor;

    editor.vendor = entry->vendor;
    editor_describe(entry->vendor, &editor.command);
    editor.reporter = reporter_new(editor.command.program, editor_advice);
    const enum arguments_outcome outcome =
        arguments_read(&editor.arguments, &editor.command, &editor.reporter, argc, argv);
    enum exit_status status = outcome == ARGUMENTS_ANSWERED ? EXIT_CLEAN : EXIT_TROUBLE;
    if (outcome == ARGUMENTS_READ &&
        editor_check_usage(&editor.arguments, &editor.command, &editor.reporter)) {
        choose_mode(&editor);
        status = run(&editor);
    }
    free(editor.arguments.list);
    return report_finish(&editor.reporter, status);
}
