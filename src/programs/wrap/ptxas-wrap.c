/* ptxas-wrap: applies rules to ptxas's input, then runs the real ptxas. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "programs/cli/arguments.h"
#include "programs/cli/files.h"
#include "programs/cli/spawn.h"
#include "programs/wrap/intercept.h"
#include "programs/wrap/toolkit.h"

/* Set for the real ptxas. If we see it, what we took for ptxas has led back to us. */
#define GUARD_VARIABLE "LAUNCHBOUNDS_WRAPPING"

enum { MAKE_TOOLKIT = 1, CUDA, RULES, LOG };

static const struct option_spec options[] = {
    {MAKE_TOOLKIT, 0, "make-toolkit", "DIR", "make DIR a toolkit whose ptxas is this wrapper"},
    {CUDA, 0, "cuda", "DIR", "the real CUDA toolkit"},
    {RULES, 0, "rules", "FILE", "the rules that it applies; repeatable"},
    {LOG, 0, "log", "FILE", "where it appends each edit and warning"},
};

/* A build passes no options to the wrapper: its user can change only the rules and the source. */
static const struct advice wrapper_advice[] = {
    {REMEDY_FORCE_EDIT, " with other bounds in the source, or change the rule", NULL},
    {REMEDY_FORCE_RAISE, "; to raise it, change the bounds in the source", NULL},
    {REMEDY_CLAMP, "; a rule can set min_blocks to that", NULL},
    {NULL, NULL, NULL},
};

static bool read_request(struct toolkit_request *request, const struct arguments *arguments,
                         const struct command *command, struct reporter *reporter)
{
    static const int single[] = {MAKE_TOOLKIT, CUDA, LOG};
    size_t cursor = 0;

    if (!arguments_check_once(arguments, command, reporter, single, COUNT_OF(single)))
        return false;
    request->directory = arguments_first(arguments, MAKE_TOOLKIT);
    request->cuda = arguments_first(arguments, CUDA);
    request->log = arguments_first(arguments, LOG);
    request->rules_count = arguments_count(arguments, RULES);
    if (!request->directory || !request->cuda || request->rules_count == 0 ||
        request->rules_count > MOST_RULES_FILES || arguments_count(arguments, OPERAND) > 0)
        return report_usage(reporter,
                            "expected --make-toolkit DIR --cuda CUDA_DIR --rules FILE; see --help");
    for (size_t i = 0; i < request->rules_count; i++) {
        const char *path = arguments_next(arguments, RULES, &cursor);
        if (strcmp(path, "-") == 0 || path_names_descriptor(path))
            return report_usage(
                reporter, "a toolkit reads its rules on each run, so '%s' will not do; name a file",
                path);
        request->rules[i] = path;
    }
    return true;
}

static enum exit_status make_toolkit(const struct command *command, struct reporter *reporter,
                                     const char *self, int argc, char **argv)
{
    struct toolkit_request request = {.self = self};
    struct arguments arguments;
    const enum arguments_outcome outcome =
        arguments_read(&arguments, command, reporter, argc, argv);
    enum exit_status status = outcome == ARGUMENTS_ANSWERED ? EXIT_CLEAN : EXIT_TROUBLE;

    if (outcome == ARGUMENTS_READ && read_request(&request, &arguments, command, reporter))
        status = wrap_make_toolkit(&request, reporter);
    free(arguments.list);
    return status;
}

static bool is_our_option(const char *word)
{
    const struct slice name = slice_make(word, strcspn(word, "="));

    if (!slice_starts(name, "--"))
        return false;
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (slice_is(slice_from(name, strlen("--")), options[i].name))
            return true;
    return false;
}

/* As ptxas-wrap, --help is ours. --version is always ptxas's: Triton and XLA read it. */
static bool is_for_us(int argc, char **argv)
{
    if (strcmp(path_last_name(argv[0]), "ptxas") == 0)
        return false;
    for (int i = 1; i < argc; i++)
        if (is_our_option(argv[i]))
            return true;
    return argc == 1 || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;
}

/* A new string; or NULL, after reporting why. */
static char *find_real_ptxas(const struct wrap_settings *settings, struct reporter *reporter,
                             const char *self)
{
    const char *name = settings->ptxas ? settings->ptxas : "ptxas";
    struct stat ourselves;
    const bool is_known = stat(self, &ourselves) == 0;
    char *ptxas = spawn_find(name, is_known ? &ourselves : NULL);

    if (!ptxas)
        report(reporter, LB_ERROR, "tool", NULL,
               "cannot find the real %s: %s; set LAUNCHBOUNDS_PTXAS", name, strerror(errno));
    return ptxas;
}

static int stand_in(struct reporter *reporter, const char *self, char **argv)
{
    const char *taken_for_ptxas = getenv(GUARD_VARIABLE);
    struct wrap_settings settings = {0};
    char *ptxas = NULL;
    int status = EXIT_TROUBLE;

    if (taken_for_ptxas) {
        report(reporter, LB_ERROR, "tool", taken_for_ptxas,
               "this was taken for the real ptxas, but it leads back to the wrapper; set "
               "LAUNCHBOUNDS_PTXAS");
        return EXIT_TROUBLE;
    }
    if (wrap_settings_read(&settings, reporter, self))
        ptxas = find_real_ptxas(&settings, reporter, self);
    if (ptxas) {
        if (setenv(GUARD_VARIABLE, ptxas, 1) == 0)
            status = wrap_intercept(&settings, reporter, ptxas, argv);
        else
            report_no_memory(reporter);
    }
    free(ptxas);
    wrap_settings_free(&settings);
    return status;
}

int main(int argc, char **argv)
{
    struct command command = {
        .program = "ptxas-wrap",
        .synopsis = "PTXAS_ARGUMENT...\n       ptxas-wrap --make-toolkit DIR --cuda DIR --rules "
                    "FILE [--log FILE]",
        .summary = "Apply a rules file to ptxas's input, in place, and then run the real ptxas.",
        .closing =
            "Without a toolkit, LAUNCHBOUNDS_RULES names the rules, LAUNCHBOUNDS_PTXAS the real\n"
            "ptxas and LAUNCHBOUNDS_LOG the log. Given alone, --version goes to ptxas.",
    };
    struct reporter reporter = reporter_new(command.program, wrapper_advice);

    if (argc == 0 || !reserve_standard_descriptors())
        return EXIT_TROUBLE;
    char *found = spawn_find(argv[0], NULL);
    int status = EXIT_TROUBLE;

    command_add(&command, options, COUNT_OF(options));
    /* A caller may have passed any name at all. */
    const char *self = found ? found : "/proc/self/exe";
    if (is_for_us(argc, argv))
        status = report_finish(&reporter, make_toolkit(&command, &reporter, self, argc, argv));
    else
        status = stand_in(&reporter, self, argv);
    free(found);
    return status;
}
