#include "programs/wrap/intercept.h"

#include <sys/wait.h>
#include <unistd.h>

#include "programs/cli/edit_file.h"
#include "programs/cli/files.h"
#include "programs/cli/sources.h"
#include "programs/cli/spawn.h"
#include "programs/wrap/messages.h"
#include "programs/wrap/overrides.h"
#include "programs/wrap/ptxas_arguments.h"

struct interceptor {
    const struct wrap_settings *settings;
    struct reporter *reporter; /* straight to standard error */
    char **argv;               /* for the real ptxas */
    struct lb_ctx *ctx;
    struct lb_rules *rules;    /* read when the first input is met */
    struct reporter *listener; /* gets the library's diagnostics; may be NULL */
};

static void pass_on_diag(void *user, const struct lb_diag *diag)
{
    const struct interceptor *interceptor = user;

    if (interceptor->listener)
        report_diag(interceptor->listener, diag);
}

/* Before anything is edited or logged. */
static bool check_arguments(const struct interceptor *interceptor)
{
    const char *log = interceptor->settings->log;
    struct ptxas_arguments arguments = {interceptor->argv + 1};
    struct ptxas_argument argument;

    while (ptxas_arguments_next(&arguments, &argument)) {
        if (argument.role == PTXAS_HIDDEN_INPUT)
            return report_usage(
                interceptor->reporter,
                "ptxas-wrap cannot edit PTX that comes through '%.40s'; name the file on the "
                "command line, or run the real ptxas",
                argument.word);
        if (log && argument.role == PTXAS_INPUT && output_path_hits(log, argument.word))
            return report_usage(interceptor->reporter,
                                "the log '%s' is the input '%s'; name another file", log,
                                argument.word);
        if (log && argument.role == PTXAS_OUTPUT && output_path_hits(log, argument.value))
            return report_usage(interceptor->reporter,
                                "the log '%s' is ptxas's output '%s'; name another file", log,
                                argument.value);
    }
    return wrap_settings_check_log(interceptor->settings, interceptor->reporter);
}

static enum lb_status read_rules(struct interceptor *interceptor, struct reporter *reporter)
{
    const struct wrap_settings *settings = interceptor->settings;

    if (settings->rules_count == 0) {
        report(
            reporter, LB_ERROR, "usage", NULL,
            "no rules: set LAUNCHBOUNDS_RULES, or run the ptxas of a toolkit from --make-toolkit");
        return LB_ERR_USAGE;
    }
    interceptor->ctx = lb_ctx_new(pass_on_diag, interceptor);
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

static enum lb_status apply_rules(struct interceptor *interceptor, const char *path,
                                  struct reporter *reporter)
{
    const struct lb_options options = {.size = sizeof options,
                                       .vendor = LB_NVIDIA,
                                       .flags = interceptor->settings->log ? LB_REPORT_EDITS : 0};
    struct file_job job = {.path = path};
    enum lb_status status = LB_OK;

    interceptor->listener = reporter;
    if (!interceptor->rules)
        status = read_rules(interceptor, reporter);
    if (status == LB_OK)
        status = edit_file(&job, interceptor->rules, &options, reporter);
    interceptor->listener = NULL;
    return status;
}

/* Runs ptxas as a child. Returns its status as a shell would, or 0 if it could not be run. */
static int ask_ptxas(const struct interceptor *interceptor)
{
    const pid_t child = spawn_start(interceptor->reporter, (const char *const *)interceptor->argv,
                                    (int[]){-1, -1, -1, -1});
    int status = 0;

    if (child < 0)
        return 0;
    spawn_wait(child, &status);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* This and the next two return 0 to go on, or else the status to exit with. */
static int edit_with_messages(struct interceptor *interceptor, const char *path,
                              struct messages *messages)
{
    const struct overrides overrides = overrides_read(interceptor->argv + 1);
    enum lb_status status = apply_rules(interceptor, path, messages_reporter(messages));
    const bool edits_stand = status == LB_OK;

    if (status == LB_OK && overrides_exist(&overrides))
        status = overrides_check(&overrides, interceptor->rules, path, messages_reporter(messages));
    const bool is_logged =
        messages_log(messages, interceptor->settings->log, edits_stand, interceptor->reporter);
    /* PTX that we cannot parse is most likely broken, and ptxas says best why. */
    if (status == LB_ERR_INPUT) {
        const int verdict = ask_ptxas(interceptor);
        if (verdict != 0)
            return verdict;
    }
    messages_show_errors(messages);
    return is_logged ? (int)exit_status_of(status) : EXIT_TROUBLE;
}

static int edit_input(struct interceptor *interceptor, const char *path)
{
    struct messages messages;
    int status = EXIT_TROUBLE;

    if (messages_start(&messages, interceptor->reporter))
        status = edit_with_messages(interceptor, path, &messages);
    messages_free(&messages);
    return status;
}

/* An input that does not exist is left for ptxas to report. */
static int edit_inputs(struct interceptor *interceptor)
{
    struct ptxas_arguments arguments = {interceptor->argv + 1};
    struct ptxas_argument argument;
    int status = 0;

    while (status == 0 && ptxas_arguments_next(&arguments, &argument))
        if (argument.role == PTXAS_INPUT && access(argument.word, F_OK) == 0)
            status = edit_input(interceptor, argument.word);
    return status;
}

int wrap_intercept(const struct wrap_settings *settings, struct reporter *reporter,
                   const char *ptxas, char **argv)
{
    struct interceptor interceptor = {.settings = settings, .reporter = reporter, .argv = argv};

    argv[0] = (char *)ptxas;
    if (!check_arguments(&interceptor))
        return EXIT_TROUBLE;
    const int status = edit_inputs(&interceptor);
    lb_rules_free(interceptor.rules);
    lb_ctx_free(interceptor.ctx);
    if (status != 0)
        return status;
    execv(ptxas, argv);
    report_io(reporter, ptxas, "run it");
    return EXIT_TROUBLE;
}
