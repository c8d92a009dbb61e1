/* On standard error, `clang -###` prints, in this order:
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
#include "programs/wrap/clang_plan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "programs/cli/files.h"
#include "programs/cli/spawn.h"
#include "programs/wrap/entries.h"
#include "programs/wrap/wrapper.h"

static const char word_start[] = " \"";

static bool is_diagnostic(struct slice line)
{
    return lbi_text_contains(line, "warning: ") || lbi_text_contains(line, "error: ") ||
           lbi_text_contains(line, "note: ");
}

static bool is_of_banner(struct slice line)
{
    static const char *const starts[] = {"Target: ",
                                         "Thread model: ",
                                         "InstalledDir: ",
                                         "Build config: ",
                                         "Configuration file: ",
                                         "System configuration file directory: ",
                                         "User configuration file directory: ",
                                         " (in-process)"};

    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (slice_starts(line, starts[i]))
            return true;
    return lbi_text_contains(line, "clang version ") && !is_diagnostic(line);
}

/* In clang 14, -### exits with 0 after an error, and may list some of the jobs. */
static bool is_error(struct slice line)
{
    const size_t error = lbi_text_search(line, 0, "error: ");
    return error < lbi_text_search(line, 0, "warning: ");
}

/* Undoes the quoting in place. *at is past the opening quote, and ends past the closing one.
 * Returns the word, or NULL if it is not closed. */
static char *read_word(char **at)
{
    char *word = *at;
    char *to = word;
    char *from = word;

    for (; *from != '"'; from++, to++) {
        if (*from == '\\')
            from++;
        if (*from == '\0')
            return NULL;
        *to = *from;
    }
    *at = from + 1;
    *to = '\0';
    return word;
}

static bool starts_word(const char *at)
{
    return strncmp(at, word_start, strlen(word_start)) == 0;
}

/* Moves *at to the next line. */
static bool read_job(struct plan *plan, char **at, const char *compiler, struct reporter *reporter)
{
    struct strings *jobs = realloc(plan->jobs, (plan->job_count + 1) * sizeof *jobs);
    const char *word = "";

    if (!jobs)
        return report_no_memory(reporter);
    plan->jobs = jobs;
    struct strings *job = &jobs[plan->job_count++];
    *job = (struct strings){0};
    while (word && starts_word(*at)) {
        *at += strlen(word_start);
        word = read_word(at);
        if (word)
            strings_add(job, word);
    }
    if (job->is_out_of_memory)
        return report_no_memory(reporter);
    if (!word || **at != '\n') {
        report(reporter, LB_ERROR, "tool", compiler, "cannot read job %zu of those that -### lists",
               plan->job_count);
        return false;
    }
    (*at)++;
    return true;
}

static struct gathered *place_for(struct plan *plan, struct slice line, const struct gathered *last)
{
    const bool is_in_script = last == &plan->fatbin_wrapper && !is_diagnostic(line);

    if (is_of_banner(line))
        return &plan->banner;
    if (is_in_script || slice_is(line, "#       HIP Object Generator\n"))
        return &plan->fatbin_wrapper;
    return &plan->messages;
}

static bool read_listing(struct plan *plan, char *at, const char *compiler,
                         struct reporter *reporter)
{
    struct gathered *place = NULL;

    while (*at) {
        if (starts_word(at)) {
            if (!read_job(plan, &at, compiler, reporter))
                return false;
            place = NULL;
            continue;
        }
        const char *end = strchr(at, '\n');
        const struct slice line = slice_make(at, end ? (size_t)(end + 1 - at) : strlen(at));
        place = place_for(plan, line, place);
        if (fwrite(line.data, 1, line.length, place->stream) != line.length)
            return report_no_memory(reporter);
        if (place == &plan->banner)
            plan->has_banner = true;
        if (place == &plan->messages && plan->status == 0 && is_error(line))
            plan->status = 1;
        at += line.length;
    }
    return true;
}

/* The variables are set for this child alone. Leaves the cause of a failure in errno. */
static bool set_variable(const char *name, const char *value)
{
    return (value ? setenv(name, value, 1) : unsetenv(name)) == 0;
}

static pid_t start_driver(const struct strings *command, const char *directory, int output,
                          int listing, struct reporter *reporter)
{
    const char *chosen = getenv("TMPDIR");
    char *saved = chosen ? strdup(chosen) : NULL;
    pid_t child = -1;
    bool ok = !command->is_out_of_memory && (saved || !chosen);

    if (ok)
        ok = set_variable("TMPDIR", directory);
    if (ok)
        ok = set_variable(GUARD_VARIABLE, command->list[0]);
    if (ok)
        child = spawn_start(reporter, (const char *const *)command->list,
                            (int[]){-1, output, listing, -1});
    else
        report_no_memory(reporter);
    set_variable(GUARD_VARIABLE, NULL);
    set_variable("TMPDIR", saved);
    free(saved);
    return child;
}

static bool ask_driver(struct plan *plan, const struct strings *command, const char *directory,
                       const int files[2], struct reporter *reporter)
{
    const pid_t child = start_driver(command, directory, files[0], files[1], reporter);
    struct gathered listing = {0};
    int status = 0;

    if (child < 0)
        return false;
    const char *compiler = command->list[0];
    if (spawn_wait(child, &status) < 0)
        return report_errno(reporter, compiler, "wait for it");
    if (!WIFEXITED(status)) {
        struct buf errors = new_buf();
        read_fully(files[1], &errors);
        spawn_report_failure(reporter, LB_ERROR, compiler, "the compiler", status,
                             buf_slice(&errors));
        lbi_buf_free(&errors);
        return false;
    }
    plan->status = WEXITSTATUS(status);
    bool ok = gathered_from_file(&plan->output, files[0]);
    if (ok)
        ok = gathered_from_file(&listing, files[1]);
    if (ok)
        ok = read_listing(plan, listing.data, compiler, reporter);
    else
        report_io(reporter, compiler, "read its jobs");
    gathered_free(&listing);
    return ok;
}

bool plan_read(struct plan *plan, const char *compiler, char *const *arguments,
               const char *directory, struct reporter *reporter)
{
    struct strings command = {0};
    int files[2] = {-1, -1};
    bool ok = false;

    *plan = (struct plan){0};
    if (!gathered_open(&plan->messages) || !gathered_open(&plan->banner) ||
        !gathered_open(&plan->fatbin_wrapper))
        return report_no_memory(reporter);
    strings_add(&command, compiler);
    strings_add(&command, "-###");
    strings_add_all(&command, arguments);
    files[0] = scratch_file(reporter);
    if (files[0] >= 0)
        files[1] = scratch_file(reporter);
    if (files[1] >= 0)
        ok = ask_driver(plan, &command, directory, files, reporter);
    close_if_open(files[0]);
    close_if_open(files[1]);
    strings_free(&command);
    return ok;
}

static bool mentions_job(struct gathered *text)
{
    return !gathered_flush(text) || lbi_text_contains(gathered_slice(text), "\"-cc1\"") ||
           lbi_text_contains(gathered_slice(text), " -cc1 ");
}

/* An option such as --version is answered on standard output, with no banner. */
bool plan_is_understood(struct plan *plan)
{
    if (mentions_job(&plan->output) || mentions_job(&plan->messages))
        return false;
    return plan->has_banner || plan->job_count > 0 || plan->output.length > 0;
}

bool plan_has_job(const struct plan *plan, enum job_kind kind)
{
    for (size_t i = 0; i < plan->job_count; i++)
        if (job_kind_of(&plan->jobs[i]) == kind)
            return true;
    return false;
}

static void show(struct gathered *text, FILE *stream)
{
    if (gathered_flush(text))
        (void)fwrite(text->data, 1, text->length, stream);
    (void)fflush(stream);
}

void plan_show_messages(struct plan *plan, bool is_verbose)
{
    show(&plan->output, stdout);
    if (is_verbose)
        show(&plan->banner, stderr);
    show(&plan->messages, stderr);
}

/* The file that a job reads it from, or NULL. */
static const char *fatbin_wrapper_path(const struct plan *plan)
{
    for (size_t i = 0; i < plan->job_count; i++)
        for (char *const *word = plan->jobs[i].list; *word; word++)
            if (slice_ends(slice_of(*word), ".mcin"))
                return *word;
    return NULL;
}

bool plan_lacks_driver_file(const struct plan *plan)
{
    const char *path = fatbin_wrapper_path(plan);
    return path && access(path, F_OK) != 0;
}

bool plan_write_driver_files(struct plan *plan, struct reporter *reporter)
{
    const char *path = fatbin_wrapper_path(plan);

    if (!gathered_flush(&plan->fatbin_wrapper))
        return report_no_memory(reporter);
    const struct slice text = gathered_slice(&plan->fatbin_wrapper);
    if (!path || text.length == 0)
        return true;
    if (!entry_write(path, text, 0666))
        return report_errno(reporter, path, "write it");
    return true;
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->job_count; i++)
        strings_free(&plan->jobs[i]);
    free(plan->jobs);
    gathered_free(&plan->output);
    gathered_free(&plan->messages);
    gathered_free(&plan->banner);
    gathered_free(&plan->fatbin_wrapper);
    *plan = (struct plan){0};
}
