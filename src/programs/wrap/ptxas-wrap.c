/* ptxas-wrap: applies rules to ptxas's input, then runs the real ptxas. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "programs/cli/arguments.h"
#include "programs/cli/files.h"
#include "programs/cli/spawn.h"
#include "programs/wrap/wrap.h"

/* Set for the real ptxas. If we see it, what we took for ptxas has led back to us. */
#define GUARD_VARIABLE "LAUNCHBOUNDS_WRAPPING"

enum { MAKE_TOOLKIT = 1, CUDA, RULES, LOG };

static const struct option_spec options[] = {
    {MAKE_TOOLKIT, 0, "make-toolkit", "DIR", "make DIR a toolkit whose ptxas is this wrapper"},
    {CUDA, 0, "cuda", "DIR", "the real CUDA toolkit"},
    {RULES, 0, "rules", "FILE", "the rules that it applies; repeatable"},
    {LOG, 0, "log", "FILE", "where it appends each edit and warning"},
};

static enum exit_status make_toolkit(const struct command *command, struct reporter *reporter,
                                     const char *self, int argc, char **argv)
{
    struct toolkit_request request = {.self = self};
    struct arguments arguments;
    enum exit_status status = EXIT_TROUBLE;
    bool ok = arguments_read(&arguments, command, reporter, argc, argv, &status);

    request.directory = arguments_single(&arguments, command, reporter, MAKE_TOOLKIT, &ok);
    request.cuda = arguments_single(&arguments, command, reporter, CUDA, &ok);
    request.log = arguments_single(&arguments, command, reporter, LOG, &ok);
    request.rules_count = arguments_count(&arguments, RULES);
    if (ok && (!request.directory || !request.cuda || request.rules_count == 0 ||
               request.rules_count > MOST_RULES_FILES || arguments_count(&arguments, OPERAND) > 0))
        ok = report_usage(reporter,
                          "expected --make-toolkit DIR --cuda CUDA_DIR --rules FILE; see --help");
    for (size_t i = 0, cursor = 0; ok && i < request.rules_count; i++) {
        const char *path = request.rules[i] = arguments_next(&arguments, RULES, &cursor);
        if (strcmp(path, "-") == 0 || path_names_descriptor(path))
            ok = report_usage(
                reporter, "a toolkit reads its rules on each run, so '%s' will not do; name a file",
                path);
    }
    if (ok)
        status = wrap_make_toolkit(&request, reporter);
    free(arguments.list);
    return status;
}

/* As ptxas-wrap, --help is ours. --version is always ptxas's: Triton and XLA read it. */
static bool is_for_us(int argc, char **argv)
{
    const char *slash = strrchr(argv[0], '/');

    if (strcmp(slash ? slash + 1 : argv[0], "ptxas") == 0)
        return false;
    for (int i = 1; i < argc; i++)
        for (size_t k = 0; k < COUNT_OF(options); k++)
            if (strncmp(argv[i], "--", 2) == 0 &&
                strcspn(argv[i] + 2, "=") == strlen(options[k].name) &&
                strncmp(argv[i] + 2, options[k].name, strlen(options[k].name)) == 0)
                return true;
    return argc == 1 || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;
}

static int stand_in(struct reporter *reporter, const char *self, char **argv)
{
    struct wrap_settings settings = {0};
    struct stat ourselves;
    char *ptxas = NULL;
    int status = EXIT_TROUBLE;

    if (getenv(GUARD_VARIABLE)) {
        report(reporter, LB_ERROR, "tool", getenv(GUARD_VARIABLE),
               "this was taken for the real ptxas, but it leads back to the wrapper; set "
               "LAUNCHBOUNDS_PTXAS");
    } else if (wrap_settings_read(&settings, reporter, self)) {
        const char *name = settings.ptxas ? settings.ptxas : "ptxas";
        ptxas = spawn_find(name, stat(self, &ourselves) == 0 ? &ourselves : NULL);
        if (ptxas && setenv(GUARD_VARIABLE, ptxas, 1) == 0)
            status = wrap_intercept(&settings, reporter, ptxas, argv);
        else
            report(reporter, LB_ERROR, "tool", NULL,
                   "cannot find the real %s: %s; set LAUNCHBOUNDS_PTXAS", name, strerror(errno));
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
    struct reporter reporter = reporter_new(command.program);

    if (!reserve_standard_descriptors())
        return EXIT_TROUBLE;
    char *found = argc > 0 ? spawn_find(argv[0], NULL) : NULL;
    int status = EXIT_TROUBLE;

    command_add(&command, options, COUNT_OF(options));
    /* A caller may have passed any name at all. */
    const char *self = found ? found : "/proc/self/exe";
    if (argc > 0 && is_for_us(argc, argv))
        status = report_finish(&reporter, make_toolkit(&command, &reporter, self, argc, argv));
    else if (argc > 0)
        status = stand_in(&reporter, self, argv);
    free(found);
    return status;
}
