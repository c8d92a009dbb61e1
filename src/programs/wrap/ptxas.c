/* The PTX may go to other architectures' ptxas at the same time, and into the fatbin. So what is
 * written into the file itself depends only on its .target. Where a clamp for this architecture
 * changes more, ptxas gets a copy.
 *
 * clang goes on to embed the file that it gave to ptxas, so the first edit is made in place. Under
 * the toolkit's nvcc it is not: cicc's output has the bounds already, and any other input is a
 * source of the user's. */
#include "programs/wrap/ptxas.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/wrap/entries.h"
#include "programs/wrap/nvcc.h"
#include "programs/wrap/overrides.h"
#include "programs/wrap/ptxas_arguments.h"

/* Before anything is edited or logged. */
static bool check_arguments(const struct stand_in *stand_in)
{
    const char *log = stand_in->settings.log;
    struct ptxas_arguments arguments = {stand_in->argv + 1};
    struct ptxas_argument argument;

    while (ptxas_arguments_next(&arguments, &argument)) {
        if (argument.role == PTXAS_HIDDEN_INPUT)
            return report_usage(
                stand_in->reporter,
                "ptxas-wrap cannot edit PTX that comes through '%.40s'; name the file on the "
                "command line, or run the real ptxas (give it to ptx-tune with --ptxas)",
                argument.word);
        if (log && argument.role == PTXAS_INPUT && output_path_hits(log, argument.word))
            return report_usage(stand_in->reporter,
                                "the log '%s' is the input '%s'; name another file", log,
                                argument.word);
        if (log && argument.role == PTXAS_OUTPUT && output_path_hits(log, argument.value))
            return report_usage(stand_in->reporter,
                                "the log '%s' is ptxas's output '%s'; name another file", log,
                                argument.value);
    }
    return true;
}

/* NULL if the option is not given. */
static const char *value_of(char *const *argv, enum ptxas_role option)
{
    struct ptxas_arguments arguments = {argv + 1};
    struct ptxas_argument argument;
    const char *value = NULL;

    while (ptxas_arguments_next(&arguments, &argument))
        if (argument.role == option)
            value = argument.value;
    return value;
}

struct ptxas_run {
    struct stand_in *stand_in;
    const char *ptxas;
    const char *arch; /* may be NULL */
    struct overrides overrides;
    bool needs_copies; /* a pass for `arch` could find or change more */
    struct words command;
};

/* The functions below return 0 to go on, or else the status to exit with. */
static int take_pass(struct ptxas_run *run, struct pass *pass)
{
    struct applier *applier = &run->stand_in->applier;
    int refusal = 0;

    if (!apply_begin(applier, pass))
        return EXIT_TROUBLE;
    enum lb_status verdict = pass->status;
    if (verdict == LB_OK && overrides_exist(&run->overrides))
        verdict =
            overrides_check(&run->overrides, applier->rules, pass->path, apply_reporter(applier));
    /* PTX that we cannot parse is most likely broken, and ptxas says best why. */
    if (verdict == LB_ERR_INPUT)
        refusal = run_with_arguments(run->ptxas, run->stand_in->argv, run->stand_in->reporter);
    /* Make would take a cubin that is left, and that has no bounds, for up to date. */
    if (verdict == LB_ERR_INPUT && refusal == 0)
        remove_failed_output(value_of(run->stand_in->argv, PTXAS_OUTPUT));
    const int status = apply_end(applier, pass, verdict, refusal == 0);
    return refusal != 0 ? refusal : status;
}

/* An input that does not exist is left for ptxas to report. */
static bool is_input_file(const struct ptxas_argument *argument)
{
    return argument->role == PTXAS_INPUT && access(argument->word, F_OK) == 0;
}

static int edit_inputs_in_place(struct ptxas_run *run)
{
    struct ptxas_arguments arguments = {run->stand_in->argv + 1};
    struct ptxas_argument argument;

    while (ptxas_arguments_next(&arguments, &argument)) {
        if (!is_input_file(&argument))
            continue;
        struct pass pass = {.path = argument.word, .vendor = LB_NVIDIA};
        const int status = take_pass(run, &pass);
        if (status != 0)
            return status;
        if (run->arch && pass.target[0] && strcmp(pass.target, run->arch) != 0)
            run->needs_copies = true;
    }
    return 0;
}

/* Adds an edited copy to the command, or the input itself if nothing changes. */
static int add_input(struct ptxas_run *run, const char *path)
{
    char *copy = scratch_name(&run->stand_in->scratch, path, run->stand_in->reporter);
    struct pass pass = {.path = path,
                        .output_path = copy,
                        .vendor = LB_NVIDIA,
                        .arch = run->arch,
                        .member = run->arch,
                        .is_repeat = true};

    if (!copy)
        return EXIT_TROUBLE;
    const int status = take_pass(run, &pass);
    words_add(&run->command, pass.edits > 0 ? copy : path);
    free(copy);
    return status;
}

static int build_command(struct ptxas_run *run)
{
    struct ptxas_arguments arguments = {run->stand_in->argv + 1};
    struct ptxas_argument argument;
    char *const *next = arguments.rest;

    words_add(&run->command, run->ptxas);
    for (; ptxas_arguments_next(&arguments, &argument); next = arguments.rest) {
        if (is_input_file(&argument)) {
            const int status = add_input(run, argument.word);
            if (status != 0)
                return status;
            continue;
        }
        for (; next != arguments.rest; next++)
            words_add(&run->command, *next);
    }
    return 0;
}

int wrap_ptxas(struct stand_in *stand_in, const char *ptxas)
{
    struct ptxas_run run = {.stand_in = stand_in,
                            .ptxas = ptxas,
                            .arch = value_of(stand_in->argv, PTXAS_ARCH),
                            .overrides = overrides_read(stand_in->argv + 1),
                            .needs_copies = nvcc_runs_our_cicc(stand_in->self)};
    int status = 0;

    if (!check_arguments(stand_in))
        return EXIT_TROUBLE;
    if (!run.needs_copies)
        status = edit_inputs_in_place(&run);
    if (status != 0)
        return status;
    if (!run.needs_copies)
        return become_with_arguments(ptxas, stand_in->argv, stand_in->reporter);
    status = build_command(&run);
    if (status == 0)
        status = words_run(&run.command, OUR_STREAMS, stand_in->reporter);
    words_free(&run.command);
    return status;
}
