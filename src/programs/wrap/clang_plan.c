/* Asks clang's driver, with -###, which jobs it would run for a command line. The driver alone
 * knows what its options, response files and configuration files mean, and hipcc passes -### on.
 * On standard error it prints, in this order:
 *
 *     Debian clang version 22.1.8          the banner, with the driver's warnings around it
 *     Target: x86_64-pc-linux-gnu
 *     #       HIP Object Generator         only under DRIVER_FILE_OPTION
 *       .incbin "/tmp/k-0586a0.hipfb"
 *      (in-process)
 *      "/usr/bin/clang" "-cc1" "k.hip"     the jobs, one to a line
 *
 * Each word of a job follows a space and is in quotes, with a backslash before ", \ and $. All else
 * in it is literal, a newline too. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "programs/cli/output.h"
#include "programs/wrap/clang.h"

static const char word_start[] = " \"";

static bool is_diagnostic(struct slice line)
{
    return lbi_text_contains(line, "warning: ") || lbi_text_contains(line, "error: ") ||
           lbi_text_contains(line, "note: ");
}

static bool is_of_banner(struct slice line)
{
    return starts_with_any(line,
                           WORDS("Target: ", "Thread model: ", "InstalledDir: ", "Build config: ",
                                 "Configuration file: ", "System configuration file directory: ",
                                 "User configuration file directory: ", " (in-process)")) ||
           (lbi_text_contains(line, "clang version ") && !is_diagnostic(line));
}

/* In clang 14, -### exits with 0 after an error, and may list some of the jobs. */
static bool is_error(struct slice line)
{
    return lbi_text_search(line, 0, "error: ") < lbi_text_search(line, 0, "warning: ");
}

static bool read_job(struct plan *plan, struct slice *rest)
{
    plan->jobs = must(realloc(plan->jobs, (plan->job_count + 1) * sizeof *plan->jobs));
    struct words *job = &plan->jobs[plan->job_count++];

    *job = (struct words){0};
    while (slice_take_prefix(rest, word_start)) {
        words_take(job, take_quoted(rest));
        if (!slice_take_prefix(rest, "\""))
            return false;
    }
    return slice_take_prefix(rest, "\n");
}

static struct buf *place_for(struct plan *plan, struct slice line, const struct buf *last)
{
    const bool is_in_script = last == &plan->fatbin_wrapper && !is_diagnostic(line);

    if (is_of_banner(line))
        return &plan->banner;
    if (is_in_script || slice_is(line, "#       HIP Object Generator\n"))
        return &plan->fatbin_wrapper;
    return &plan->messages;
}

static bool read_listing(struct plan *plan, struct slice rest)
{
    struct buf *place = NULL;

    while (rest.length > 0) {
        if (slice_starts(rest, word_start)) {
            if (!read_job(plan, &rest))
                return false;
            place = NULL;
            continue;
        }
        const struct slice line = slice_head(rest, slice_find(rest, 0, '\n') + 1);
        place = place_for(plan, line, place);
        lbi_buf_append_slice(place, line);
        if (place == &plan->messages && plan->status == 0 && is_error(line))
            plan->status = 1;
        rest = slice_from(rest, line.length);
    }
    return true;
}

/* The variables are set for this child alone. */
static bool ask_driver(const char *const *command, struct captured *answer,
                       struct reporter *reporter)
{
    const char *directory = scratch_directory(reporter);
    const char *chosen = getenv("TMPDIR");
    const char *saved = chosen ? kept(string_copy(chosen)) : NULL;

    if (!directory)
        return false;
    spawn_set_variable("TMPDIR", directory);
    spawn_set_variable(GUARD_VARIABLE, command[0]);
    const bool ok = spawn_capture(reporter, command, -1, answer);
    spawn_set_variable(GUARD_VARIABLE, NULL);
    spawn_set_variable("TMPDIR", saved);
    if (ok && !WIFEXITED(answer->status))
        spawn_report_failure(reporter, LB_ERROR, command[0], "the compiler", answer->status,
                             buf_slice(&answer->errors));
    return ok && WIFEXITED(answer->status);
}

bool plan_read(struct plan *plan, const char *compiler, const char *option,
               const char *const *arguments, struct reporter *reporter)
{
    struct words command = {0};
    struct captured answer = {.output = new_buf(), .errors = new_buf()};

    words_add_all(&command, WORDS(compiler, "-###", option));
    words_add_all(&command, arguments);
    bool ok = ask_driver(command.list, &answer, reporter);
    *plan = (struct plan){.status = WEXITSTATUS(answer.status),
                          .output = answer.output,
                          .messages = new_buf(),
                          .banner = new_buf(),
                          .fatbin_wrapper = new_buf()};
    if (ok && !read_listing(plan, buf_slice(&answer.errors))) {
        report(reporter, LB_ERROR, "tool", compiler, "cannot read job %zu of those that -### lists",
               plan->job_count);
        ok = false;
    }
    lbi_buf_free(&answer.errors);
    words_free(&command);
    return ok;
}

static bool mentions_job(const struct buf *text)
{
    return lbi_text_contains(buf_slice(text), "\"-cc1\"") ||
           lbi_text_contains(buf_slice(text), " -cc1 ");
}

/* An option such as --version is answered on standard output, with no banner. */
bool plan_is_understood(const struct plan *plan)
{
    if (mentions_job(&plan->output) || mentions_job(&plan->messages))
        return false;
    return plan->banner.length > 0 || plan->job_count > 0 || plan->output.length > 0;
}

bool plan_has_job(const struct plan *plan, enum job_kind kind)
{
    for (size_t i = 0; i < plan->job_count; i++)
        if (job_kind_of(plan->jobs[i].list) == kind)
            return true;
    return false;
}

void plan_show_messages(const struct plan *plan, bool is_verbose)
{
    print_text(&plan->output, stdout);
    if (is_verbose)
        print_text(&plan->banner, stderr);
    print_text(&plan->messages, stderr);
}

/* The file that a job reads it from, or NULL. */
static const char *fatbin_wrapper_path(const struct plan *plan)
{
    for (size_t i = 0; i < plan->job_count; i++)
        for (const char *const *word = plan->jobs[i].list; *word; word++)
            if (slice_ends(slice_of(*word), ".mcin"))
                return *word;
    return NULL;
}

bool plan_lacks_driver_file(const struct plan *plan)
{
    const char *path = fatbin_wrapper_path(plan);
    return path && access(path, F_OK) != 0;
}

bool plan_write_driver_file(const struct plan *plan, struct reporter *reporter)
{
    struct output file = {.reporter = reporter, .path = fatbin_wrapper_path(plan)};

    return !file.path || plan->fatbin_wrapper.length == 0 ||
           output_save(&file, buf_slice(&plan->fatbin_wrapper));
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->job_count; i++)
        words_free(&plan->jobs[i]);
    free(plan->jobs);
    lbi_buf_free(&plan->output);
    lbi_buf_free(&plan->messages);
    lbi_buf_free(&plan->banner);
    lbi_buf_free(&plan->fatbin_wrapper);
}
