/* ptxas-wrap: applies rules to the PTX of a build. The name that it is called by tells which of
 * the toolkit's programs it stands in for. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "programs/cli/files.h"
#include "programs/cli/spawn.h"
#include "programs/wrap/cicc.h"
#include "programs/wrap/cuda_toolkit.h"
#include "programs/wrap/fatbinary.h"
#include "programs/wrap/nvcc.h"
#include "programs/wrap/ptxas.h"

static bool is_our_option(const struct command *command, const char *word)
{
    const struct slice name = slice_make(word, strcspn(word, "="));

    if (!slice_starts(name, "--"))
        return false;
    for (size_t i = 0; i < command->option_count; i++) {
        const struct option_spec *option = &command->options[i];
        if (option->id > 0 && slice_is(slice_from(name, strlen("--")), option->name))
            return true;
    }
    return false;
}

/* As ptxas-wrap, --help is ours. --version is always ptxas's: Triton and XLA read it. */
static bool is_called_by_build(const struct command *command, char *const *argv)
{
    static const char *const steps[] = {"ptxas", "cicc", "fatbinary", NULL};

    if (is_among(path_last_name(argv[0]), steps))
        return true;
    for (char *const *word = argv + 1; *word; word++)
        if (is_our_option(command, *word))
            return false;
    return argv[1] && strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0;
}

/* A new string; or NULL, after reporting why. */
static char *find_real_ptxas(const struct stand_in *stand_in)
{
    const char *name = stand_in->settings.real ? stand_in->settings.real : "ptxas";
    struct stat ourselves;
    const bool is_known = stat(stand_in->self, &ourselves) == 0;
    char *ptxas = spawn_find(name, is_known ? &ourselves : NULL);

    if (!ptxas)
        report(stand_in->reporter, LB_ERROR, "tool", NULL,
               "cannot find the real %s: %s; set LAUNCHBOUNDS_PTXAS", name, strerror(errno));
    return ptxas;
}

static int stand_in_for_ptxas(struct stand_in *stand_in)
{
    const char *taken_for_ptxas = getenv(GUARD_VARIABLE);
    int status = EXIT_TROUBLE;

    if (taken_for_ptxas) {
        report(stand_in->reporter, LB_ERROR, "tool", taken_for_ptxas,
               "this was taken for the real ptxas, but it leads back to the wrapper; set "
               "LAUNCHBOUNDS_PTXAS");
        return EXIT_TROUBLE;
    }
    char *ptxas = find_real_ptxas(stand_in);
    if (!ptxas)
        return EXIT_TROUBLE;
    if (setenv(GUARD_VARIABLE, ptxas, 1) == 0)
        status = wrap_ptxas(stand_in, ptxas);
    else
        report_no_memory(stand_in->reporter);
    free(ptxas);
    return status;
}

/* A toolkit has a link to the real program, under its name. */
static int stand_in_for_step(struct stand_in *stand_in, const char *name,
                             int (*wrap)(struct stand_in *stand_in, const char *real))
{
    char *real = NULL;
    int status = EXIT_TROUBLE;

    if (!wrap_settings_link(&stand_in->settings, name, &real))
        report_io(stand_in->reporter, NULL, "read the settings");
    else if (!real)
        report(stand_in->reporter, LB_ERROR, "tool", stand_in->self,
               "the wrapper stands in for %s only in a toolkit from --make-toolkit", name);
    else
        status = wrap(stand_in, real);
    free(real);
    return status;
}

static int stand_in_by_name(struct stand_in *stand_in)
{
    const char *name = path_last_name(stand_in->argv[0]);

    if (stand_in->is_compiler)
        return wrap_nvcc(stand_in);
    if (strcmp(name, "cicc") == 0)
        return stand_in_for_step(stand_in, name, wrap_cicc);
    if (strcmp(name, "fatbinary") == 0)
        return stand_in_for_step(stand_in, name, wrap_fatbinary);
    return stand_in_for_ptxas(stand_in);
}

static const struct back_end nvidia = {
    .program = "ptxas-wrap",
    .synopsis = "PTXAS_ARGUMENT...\n"
                "       ptxas-wrap --make-toolkit DIR --cuda DIR --rules FILE [--log FILE]",
    .summary = "Apply a rules file to ptxas's input, and run the real ptxas on the result;\n"
               "or make a CUDA toolkit whose nvcc applies it.",
    .closing =
        "Without a toolkit, LAUNCHBOUNDS_RULES names the rules, LAUNCHBOUNDS_PTXAS the real\n"
        "ptxas and LAUNCHBOUNDS_LOG the log. Given alone, --version goes to ptxas.",
    .toolkit_usage = "--make-toolkit DIR --cuda CUDA_DIR --rules FILE",
    .toolkit_option = {OPTION_MAKE_TOOLKIT, 0, "make-toolkit", "DIR",
                       "make DIR a toolkit whose ptxas is this wrapper"},
    .source_option = {OPTION_SOURCE, 0, "cuda", "DIR", "the real CUDA toolkit"},
    .tool = {"ptxas", "LAUNCHBOUNDS_PTXAS"},
    .toolkit_steps = &cuda_toolkit_steps,
    .is_called_by_build = is_called_by_build,
    .stand_in = stand_in_by_name,
};

int main(int argc, char **argv)
{
    return wrapper_main(&nvidia, argc, argv);
}
