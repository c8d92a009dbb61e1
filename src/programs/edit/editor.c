#include "programs/edit/editor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/directory.h"
#include "programs/cli/edit_file.h"
#include "programs/cli/files.h"
#include "programs/cli/memory.h"
#include "programs/edit/edit.h"
#include "programs/edit/gate.h"
#include "programs/edit/listing.h"

struct editor {
    struct reporter reporter;
    enum lb_vendor vendor;
    struct command command;
    struct arguments arguments;
    struct listing *listing;
    struct gate gate;
    struct lb_rules *rules;
    bool has_directory;
    size_t notes_of_passing_over;
    bool check, audit, list, has_baseline, asks_for_edits; /* an audit is also a check */
    uint64_t modules, kernels, compiled, ruled, edits;
};

_Static_assert(offsetof(struct editor, reporter) == 0, "report_reading finds it there");

static void choose_mode(struct editor *editor)
{
    static char stdout_buffer[64 << 10]; /* a library lists megabytes */

    editor->audit = arguments_has(&editor->arguments, OPTION_AUDIT);
    editor->check = editor->audit || arguments_has(&editor->arguments, OPTION_CHECK);
    editor->list = arguments_has(&editor->arguments, OPTION_LIST);
    editor->has_baseline = arguments_has(&editor->arguments, OPTION_BASELINE);
    editor->asks_for_edits = editor_asks_for_edits(&editor->arguments);
    if (editor->list && !isatty(STDOUT_FILENO))
        (void)setvbuf(stdout, stdout_buffer, _IOFBF, sizeof stdout_buffer);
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

static void take_member(void *user, const struct lb_member *member)
{
    const struct editor *editor = user;

    if (editor->list)
        listing_start_member(editor->listing, member);
}

static void begin_last_word(const struct editor *editor)
{
    const size_t inputs = arguments_count(&editor->arguments, OPERAND);
    const char *first = arguments_first(&editor->arguments, OPERAND);
    char *name = inputs > 1
                     ? string_printf("%zu %s", inputs, editor->has_directory ? "inputs" : "files")
                     : escaped_copy(strcmp(first, "-") == 0 ? "<stdin>" : first);

    /* A table comes first, also where both streams go to one file. */
    (void)fflush(stdout);
    (void)fprintf(stderr, "%s: %s: ", editor->command.program, name);
    free(name);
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
        say_count(counts->of[LB_BETTER], "improved");
        say_count(counts->of[LB_CHANGED], "changed");
        say_count(counts->of[LB_NEW], "new");
        say_count(counts->of[LB_GONE], "gone");
    }
    (void)fputc('\n', stderr);
}

static enum exit_status process_file(void *user, const char *path, unsigned flags,
                                     struct lb_result *result)
{
    struct editor *editor = user;
    struct lb_options options = {.size = sizeof options,
                                 .vendor = editor->vendor,
                                 .flags = flags,
                                 .on_kernel = take_kernel,
                                 .on_progress = report_reading,
                                 .on_member = take_member,
                                 .user = editor};
    struct file_job job = {.path = path,
                           .output_path = arguments_first(&editor->arguments, OPTION_OUTPUT),
                           .ptxas = arguments_first(&editor->arguments, OPTION_PTXAS),
                           .inspect_only = !editor_writes_files(&editor->arguments)};

    if (editor->check || arguments_has(&editor->arguments, OPTION_VERBOSE))
        options.flags |= LB_REPORT_EDITS;
    if (editor->check)
        options.flags |= LB_CHECK;
    editor->reporter.reading = path_last_name(path);
    const enum lb_status status = edit_file(&job, editor->rules, &options, &editor->reporter);
    if (editor->list)
        listing_end_file(editor->listing);
    editor->modules += job.result.modules;
    editor->kernels += job.result.kernels;
    editor->ruled += job.result.ruled;
    editor->edits += job.result.edits;
    *result = job.result;
    return exit_status_of(status);
}

static bool selects_kernels(const struct editor *editor)
{
    return arguments_has(&editor->arguments, OPTION_KERNEL) ||
           (editor->vendor == LB_ANY_VENDOR && arguments_has(&editor->arguments, OPTION_ARCH));
}

static enum exit_status process_directory(struct editor *editor, const char *root)
{
    struct reporter *reporter = &editor->reporter;
    struct directory_visit visit = {reporter, selects_kernels(editor), process_file, editor, 0};

    /* One slip would rewrite a whole tree in place. */
    if (editor_writes_files(&editor->arguments)) {
        report(reporter, LB_ERROR, "usage", root, "this is a directory; name the files to edit");
        return EXIT_TROUBLE;
    }
    editor->has_directory = true;
    if (editor->list)
        listing_start_directory(editor->listing);
    const enum exit_status status = directory_visit(&visit, root);
    if (editor->list)
        listing_end_directory(editor->listing);
    if (visit.passed_over > 0) {
        report(reporter, LB_NOTE, "passed-over", root,
               "passed over %zu file%s in which no GPU code shows", visit.passed_over,
               plural(visit.passed_over));
        editor->notes_of_passing_over++;
    }
    return status;
}

static enum exit_status process_inputs(struct editor *editor)
{
    const size_t count = arguments_count(&editor->arguments, OPERAND);
    const bool only_reads = !editor_writes_files(&editor->arguments);
    enum exit_status status = EXIT_CLEAN;
    unsigned flags = 0;
    size_t cursor = 0;

    for (size_t i = 1; i <= count; i++) {
        const char *path = arguments_next(&editor->arguments, OPERAND, &cursor);
        if (editor->vendor == LB_ANY_VENDOR && is_directory(path)) {
            status = exit_worse(status, process_directory(editor, path));
            continue;
        }
        flags = count == 1 ? LB_ONLY_INPUT : 0;
        /* The last file is not passed over unless another had GPU code, so a run with none fails.
         */
        if (only_reads && (i < count || editor->modules > 0))
            flags |= LB_SKIP_HOST_ONLY;
        status = exit_worse(status, process_file(editor, path, flags, &(struct lb_result){0}));
    }
    report_progress_clear(&editor->reporter);
    if (editor->list)
        listing_finish(editor->listing, status != EXIT_TROUBLE);
    /* An input that could not be read may have held what a rule is for. */
    if (status != EXIT_TROUBLE && !(flags & LB_ONLY_INPUT))
        status = exit_worse(status, exit_status_of(lb_rules_report_unused(editor->rules)));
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
    if (editor->asks_for_edits)
        report(
            &editor->reporter, LB_ERROR, "unchecked", NULL,
            "nothing was checked: no bound, budget or launch of the rules applies to any kernel");
    else
        report(&editor->reporter, LB_ERROR, "unchecked", NULL,
               "nothing was checked: an audit needs --rules or --baseline; %s finds problems "
               "without them",
               editor->vendor == LB_ANY_VENDOR ? "launchbounds check" : "--check");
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
    else if (only_checked && reporter->printed == editor->notes_of_passing_over)
        say_all_is_well(editor);
    return status;
}

static enum exit_status open_baseline(struct editor *editor)
{
    editor->gate =
        (struct gate){.reporter = &editor->reporter,
                      .prints_all_notes = arguments_has(&editor->arguments, OPTION_VERBOSE) ||
                                          arguments_has(&editor->arguments, OPTION_JSON)};
    return gate_open(&editor->gate, arguments_first(&editor->arguments, OPTION_BASELINE),
                     editor->rules, editor->vendor);
}

static enum exit_status open_listing(struct editor *editor)
{
    editor->listing = listing_new(&(struct listing_options){
        .reporter = &editor->reporter,
        .vendor = editor->vendor,
        .stage = editor->asks_for_edits ? LB_AFTER : LB_BEFORE,
        .with_resources = arguments_has(&editor->arguments, OPTION_RESOURCES),
        .sort = arguments_first(&editor->arguments, OPTION_SORT)});
    return editor->listing ? EXIT_CLEAN : EXIT_TROUBLE;
}

static enum exit_status run(struct editor *editor)
{
    struct lb_ctx *ctx = must(lb_ctx_new(report_diag, &editor->reporter));

    editor->rules = must(lb_rules_new(ctx));
    enum exit_status status = editor_build_request(&editor->arguments, editor->vendor, ctx,
                                                   editor->rules, &editor->reporter);
    if (status == EXIT_CLEAN && editor->has_baseline)
        status = open_baseline(editor);
    if (status == EXIT_CLEAN && editor->list)
        status = open_listing(editor);
    if (status == EXIT_CLEAN) {
        status = process_inputs(editor);
        if (status != EXIT_TROUBLE)
            status = exit_worse(status, judge_gates(editor, status));
        status = conclude(editor, status);
    }
    gate_close(&editor->gate);
    lb_rules_free(editor->rules);
    lb_ctx_free(ctx);
    return status;
}

static int enter(const struct entry *entry, enum way way, int argc, char **argv)
{
    static const int implied[WAY_COUNT][2] = {[WAY_CHECK] = {OPTION_CHECK},
                                              [WAY_AUDIT] = {OPTION_AUDIT},
                                              [WAY_LIST] = {OPTION_LIST, OPTION_RESOURCES}};
    struct editor editor = {.reporter = reporter_new(entry->name, editor_advice(entry->vendor)),
                            .vendor = entry->vendor};

    editor_describe(way, &editor.command);
    const enum arguments_outcome outcome =
        arguments_read(&editor.arguments, &editor.command, &editor.reporter, argc, argv);
    enum exit_status status = outcome == ARGUMENTS_ANSWERED ? EXIT_CLEAN : EXIT_TROUBLE;
    for (size_t i = 0; i < COUNT_OF(implied[way]) && implied[way][i]; i++)
        arguments_add(&editor.arguments, implied[way][i], "");
    if (outcome == ARGUMENTS_READ &&
        editor_check_usage(&editor.arguments, &editor.command, &editor.reporter)) {
        choose_mode(&editor);
        status = run(&editor);
    }
    free(editor.arguments.list);
    return report_finish(&editor.reporter, status);
}

int editor_main(const struct entry *entry, int argc, char **argv)
{
    return enter(entry, entry->vendor == LB_AMD ? WAY_NOTE_PATCH : WAY_PTX_FIX, argc, argv);
}

int list_main(const struct entry *entry, int argc, char **argv)
{
    return enter(entry, WAY_LIST, argc, argv);
}

int check_main(const struct entry *entry, int argc, char **argv)
{
    return enter(entry, WAY_CHECK, argc, argv);
}

int audit_main(const struct entry *entry, int argc, char **argv)
{
    return enter(entry, WAY_AUDIT, argc, argv);
}

int edit_main(const struct entry *entry, int argc, char **argv)
{
    return enter(entry, WAY_EDIT, argc, argv);
}
