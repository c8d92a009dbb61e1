#include "programs/wrap/intercept.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "programs/cli/edit_file.h"
#include "programs/cli/files.h"
#include "programs/cli/sources.h"
#include "programs/cli/spawn.h"

/* Messages are held back: ptxas's output is read by programs, and must stay its own. */
struct held {
    struct reporter reporter;
    char *text;
    size_t length;
};

struct interceptor {
    const struct wrap_settings *settings;
    struct held errors, all;
    struct lb_rules *rules; /* read when the first input is met */
    struct lb_ctx *ctx;
    enum lb_status status;
};

static bool is_one_of(const char *word, const char *const *names, size_t count)
{
    const char *name = word + strspn(word, "-");
    const size_t length = strcspn(name, "=");

    for (size_t i = 0; i < count; i++)
        if (strlen(names[i]) == length && strncmp(name, names[i], length) == 0)
            return true;
    return false;
}

/* The value of an option that is missing here only matters if a file has its name. */
static bool takes_next_word(const char *word)
{
    static const char *const names[] = {"o",
                                        "output-file",
                                        "e",
                                        "entry",
                                        "arch",
                                        "gpu-name",
                                        "m",
                                        "machine",
                                        "O",
                                        "opt-level",
                                        "maxrregcount",
                                        "maxntid",
                                        "minnctapersm",
                                        "sanitize",
                                        "split-compile",
                                        "fmad",
                                        "knobs-file",
                                        "dlcm",
                                        "def-load-cache",
                                        "dscm",
                                        "def-store-cache",
                                        "flcm",
                                        "force-load-cache",
                                        "fscm",
                                        "force-store-cache",
                                        "Ofc",
                                        "Ofast-compile"};
    return !strchr(word, '=') && is_one_of(word, names, COUNT_OF(names));
}

static bool hides_input(const char *word)
{
    static const char *const names[] = {"optf", "options-file", "ias", "input-as-string"};
    return strcmp(word, "-") == 0 || path_names_descriptor(word) ||
           (word[0] == '-' && is_one_of(word, names, COUNT_OF(names)));
}

static void hold_diag(void *user, const struct lb_diag *diag)
{
    struct interceptor *interceptor = user;
    report_diag(&interceptor->errors.reporter, diag);
    report_diag(&interceptor->all.reporter, diag);
}

static enum lb_status read_rules(struct interceptor *interceptor)
{
    const struct wrap_settings *settings = interceptor->settings;
    struct reporter *reporter = &interceptor->errors.reporter;

    if (settings->rules_count == 0) {
        report(
            reporter, LB_ERROR, "usage", NULL,
            "no rules: set LAUNCHBOUNDS_RULES, or run the ptxas of a toolkit from --make-toolkit");
        return LB_ERR_USAGE;
    }
    interceptor->ctx = lb_ctx_new(hold_diag, interceptor);
    interceptor->rules = lb_rules_new(interceptor->ctx);
    if (!interceptor->rules) {
        report_no_memory(reporter);
        return LB_ERR_MEMORY;
    }
    const enum exit_status status = sources_read_all_rules(
        interceptor->rules, reporter, (const char *const *)settings->rules, settings->rules_count);
    if (status == EXIT_CLEAN)
        return LB_OK;
    return status == EXIT_FINDING ? LB_ERR_FINDING : LB_ERR_USAGE;
}

static void edit_input(struct interceptor *interceptor, const char *path)
{
    const struct lb_options options = {.size = sizeof options,
                                       .vendor = LB_NVIDIA,
                                       .flags = interceptor->settings->log ? LB_REPORT_EDITS : 0};
    struct file_job job = {.path = path};

    if (!interceptor->rules)
        interceptor->status = read_rules(interceptor);
    if (interceptor->status == LB_OK)
        interceptor->status =
            edit_file(&job, interceptor->rules, &options, &interceptor->errors.reporter);
}

/* An input may have any name and stand anywhere. One that does not exist is left for ptxas to
 * report. */
static void edit_inputs(struct interceptor *interceptor, char **argv)
{
    for (char **word = argv + 1; *word && interceptor->status == LB_OK; word++) {
        if (hides_input(*word)) {
            report(&interceptor->errors.reporter, LB_ERROR, "usage", NULL,
                   "ptxas-wrap cannot edit PTX that comes through '%.40s'; name the file on the "
                   "command line, or run the real ptxas",
                   *word);
            interceptor->status = LB_ERR_USAGE;
        } else if (**word == '-') {
            word += word[1] && takes_next_word(*word);
        } else if (access(*word, F_OK) == 0) {
            edit_input(interceptor, *word);
        }
    }
}

static bool start_holding(struct held *held, const struct reporter *model)
{
    held->reporter = *model;
    held->reporter.stream = open_memstream(&held->text, &held->length);
    return held->reporter.stream != NULL;
}

static void stop_holding(struct held *held)
{
    if (held->reporter.stream)
        (void)fclose(held->reporter.stream);
}

/* One write, so that the entries of parallel runs do not mix. */
static bool append_to_log(const char *path, const struct held *held, struct reporter *reporter)
{
    if (!path || held->length == 0)
        return true;
    const int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    const int error =
        fd >= 0 ? write_fully(fd, &(struct lb_span){held->text, held->length}, 1) : errno;
    if (fd >= 0)
        close(fd);
    errno = error;
    return error == 0 || report_errno(reporter, path, "write the log");
}

/* PTX that we cannot parse is most likely broken, and ptxas says best why. Returns its status, or
 * 0. */
static int ask_ptxas(struct reporter *reporter, char **argv)
{
    const pid_t child = spawn_start(reporter, (const char *const *)argv, (int[]){-1, -1, -1, -1});
    int status = 0;

    if (child < 0 || spawn_wait(child, &status) < 0)
        return 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int wrap_intercept(const struct wrap_settings *settings, struct reporter *reporter,
                   const char *ptxas, char **argv)
{
    struct interceptor interceptor = {.settings = settings, .status = LB_ERR_MEMORY};

    if ((start_holding(&interceptor.errors, reporter) &&
         start_holding(&interceptor.all, reporter)) ||
        report_no_memory(reporter)) {
        interceptor.errors.reporter.quiet = true;
        interceptor.all.reporter.colour = false;
        interceptor.status = LB_OK;
        edit_inputs(&interceptor, argv);
        interceptor.errors.reporter.quiet = false;
        if (interceptor.status == LB_ERR_FINDING)
            report(&interceptor.errors.reporter, LB_NOTE, "usage", NULL,
                   "options such as --force belong to ptx-fix; in a wrapped build, change the rule "
                   "or the bounds in the source");
    }
    stop_holding(&interceptor.errors);
    stop_holding(&interceptor.all);
    lb_rules_free(interceptor.rules);
    lb_ctx_free(interceptor.ctx);

    argv[0] = (char *)ptxas;
    const bool logged = append_to_log(settings->log, &interceptor.all, reporter);
    int status = interceptor.status == LB_ERR_INPUT ? ask_ptxas(reporter, argv) : 0;
    if (status == 0 && interceptor.errors.text)
        (void)fputs(interceptor.errors.text, stderr);
    free(interceptor.errors.text);
    free(interceptor.all.text);
    if (status == 0)
        status = logged ? (int)exit_status_of(interceptor.status) : EXIT_TROUBLE;
    if (status != 0)
        return status;
    execv(ptxas, argv);
    report_errno(reporter, ptxas, "run it");
    return EXIT_TROUBLE;
}
