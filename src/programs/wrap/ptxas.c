/* ptxas gets an edited copy, since its input may be a source of the user's, and an edited file does
 * not tell a rule's bound from its own.
 *
 * The exception is a compiler's intermediate file, which that compiler goes on to embed with no
 * wrapper in between. That is edited in place. It may go to other architectures' ptxas at the same
 * time, so what is written into it depends only on its .target. Where a clamp for this architecture
 * changes more, that goes into the copy. */
#include "programs/wrap/ptxas.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/memory.h"
#include "programs/wrap/cache.h"
#include "programs/wrap/entries.h"
#include "programs/wrap/nvcc.h"
#include "programs/wrap/overrides.h"
#include "programs/wrap/ptxas_arguments.h"
#include "programs/wrap/stamp.h"
#include "programs/wrap/unreachable.h"

/* An input that does not exist is left for ptxas to report. */
static bool is_input_file(const struct ptxas_word *argument)
{
    return argument->role == PTXAS_INPUT && access(argument->word, F_OK) == 0;
}

/* Before anything is edited or logged. */
static bool check_arguments(const struct stand_in *stand_in)
{
    const char *log = stand_in->settings.log;
    struct ptxas_arguments arguments = {stand_in->argv + 1};
    struct ptxas_word argument;

    while (ptxas_arguments_next(&arguments, &argument)) {
        if (argument.role == PTXAS_HIDDEN_INPUT ||
            (is_input_file(&argument) && !path_is_regular_file(argument.word)))
            return report_usage(
                stand_in->reporter,
                "ptxas-wrap cannot edit PTX that comes through '%.40s'; name a regular file on the "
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
    struct ptxas_word argument;
    const char *value = NULL;

    while (ptxas_arguments_next(&arguments, &argument))
        if (argument.role == option)
            value = argument.value;
    return value;
}

#define RANDOM_PART "-[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]"

/* The names are those that `clang -###` shows, in versions 14 to 23. */
static bool is_made_by_clang(const char *path)
{
    static const char *const patterns[] = {"*-sm_*" RANDOM_PART ".s", "*" RANDOM_PART "/*-sm_*.s",
                                           "*-nvptx64-nvidia-cuda-sm_*.s"};

    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], path, 0) == 0)
            return true;
    return false;
}

/* Under --keep the name is a plain k.ptx, but then cicc's input lies beside it. */
static bool is_made_by_nvcc(const char *path)
{
    static const char suffix[] = ".ptx";

    if (!nvcc_is_caller() || !slice_ends(slice_of(path), suffix))
        return false;
    if (slice_starts(slice_of(path_last_name(path)), "tmpxft_"))
        return true;
    char *input = string_printf("%.*s.cpp1.ii", (int)(strlen(path) - strlen(suffix)), path);
    const bool has_input = input && access(input, F_OK) == 0;
    free(input);
    return has_input;
}

struct ptxas_run {
    struct stand_in *stand_in;
    const char *ptxas;
    const char *arch; /* may be NULL */
    struct overrides overrides;
    struct strings command;
};

/* The functions below return 0 to go on, or else the status to exit with. */
static int take_pass(struct ptxas_run *run, struct pass *pass)
{
    struct applier *applier = &run->stand_in->applier;
    int refusal = 0;

    pass->vendor = LB_NVIDIA;
    pass->check = overrides_check;
    pass->check_data = &run->overrides;
    if (!apply_begin(applier, pass))
        return EXIT_TROUBLE;
    /* PTX that we cannot parse is most likely broken, and ptxas says best why. */
    if (pass->status == LB_ERR_INPUT)
        refusal = run_with_arguments(run->ptxas, run->stand_in->argv, run->stand_in->reporter);
    /* Make would take a cubin that is left, and that has no bounds, for up to date. */
    if (pass->status == LB_ERR_INPUT && refusal == 0)
        remove_failed_output(value_of(run->stand_in->argv, PTXAS_OUTPUT));
    const int status = apply_end(applier, pass, refusal == 0);
    return refusal != 0 ? refusal : status;
}

/* Adds an edited copy to the command, or the input itself if nothing changes. */
static int add_copy(struct ptxas_run *run, const char *path, bool is_repeat)
{
    const char *copy = scratch_name(run->stand_in->reporter, path);
    struct pass pass = {.path = path,
                        .output_path = copy,
                        .arch = run->arch,
                        .member = run->arch,
                        .is_repeat = is_repeat};

    if (!copy)
        return EXIT_TROUBLE;
    const int status = take_pass(run, &pass);
    strings_add(&run->command, pass.edits > 0 ? copy : path);
    return status;
}

static int add_intermediate(struct ptxas_run *run, const char *path)
{
    struct pass pass = {.path = path};
    const int status = take_pass(run, &pass);

    if (status != 0)
        return status;
    if (run->arch && pass.target[0] && strcmp(pass.target, run->arch) != 0)
        return add_copy(run, path, true);
    strings_add(&run->command, path);
    return 0;
}

/* For an nvcc that embeds its PTX with the real fatbinary, as in a toolkit from version 0.1. */
static int add_source_that_is_embedded(struct ptxas_run *run, const char *path)
{
    struct pass pass = {.path = path, .vendor = LB_NVIDIA};
    const int status = check_needs_no_edit(
        &run->stand_in->applier, &pass,
        "this nvcc would embed the source as it is; make its toolkit again with --make-toolkit");

    return status != 0 ? status : add_copy(run, path, true);
}

static int add_input(struct ptxas_run *run, const char *path)
{
    struct stand_in *stand_in = run->stand_in;

    if (is_made_by_nvcc(path))
        return nvcc_runs_our_cicc(stand_in->self) ? add_copy(run, path, true)
                                                  : add_intermediate(run, path);
    if (nvcc_is_caller() && !nvcc_runs_our_fatbinary(stand_in->self))
        return add_source_that_is_embedded(run, path);
    if (!is_made_by_clang(path))
        return add_copy(run, path, false);
    if (cache_runs_caller() && !getenv("CCACHE_EXTRAFILES") && !getenv("SCCACHE_EXTRAFILES"))
        return apply_refuse(
            &stand_in->applier, NULL,
            "a compiler cache cannot see the rules behind clang's ptxas, and would "
            "keep this object when they change; compile with a toolkit of hip-wrap");
    return add_intermediate(run, path);
}

static int build_command(struct ptxas_run *run)
{
    struct ptxas_arguments arguments = {run->stand_in->argv + 1};
    struct ptxas_word argument;
    char *const *next = arguments.rest;

    strings_add(&run->command, run->ptxas);
    for (; ptxas_arguments_next(&arguments, &argument); next = arguments.rest) {
        if (is_input_file(&argument)) {
            const int status = add_input(run, argument.word);
            if (status != 0)
                return status;
            continue;
        }
        for (; next != arguments.rest; next++)
            strings_add(&run->command, *next);
    }
    return 0;
}

/* Triton's cache knows ptxas only by this answer. Triton and XLA search it for the version, so a
 * further line does no harm. */
static int print_version(struct stand_in *stand_in, const char *ptxas)
{
    uint64_t hash = 0;

    if (!stamp_hash(&stand_in->settings, &hash, stand_in->reporter))
        return EXIT_TROUBLE;
    const int status = run_with_arguments(ptxas, stand_in->argv, stand_in->reporter);
    if (status != 0)
        return status;
    (void)printf("launchbounds rules %016" PRIx64 "\n", hash);
    return report_finish(stand_in->reporter, EXIT_CLEAN);
}

int wrap_ptxas(struct stand_in *stand_in, const char *ptxas)
{
    char *const *argv = stand_in->argv;
    struct ptxas_run run = {.stand_in = stand_in,
                            .ptxas = ptxas,
                            .arch = value_of(argv, PTXAS_ARCH),
                            .overrides = overrides_read(argv + 1)};

    if (stand_in->settings.rules.count > 0 && argv[1] && !argv[2] &&
        (has_string(argv, "--version") || has_string(argv, "-V")))
        return print_version(stand_in, ptxas);
    if (!check_arguments(stand_in))
        return EXIT_TROUBLE;
    int status = build_command(&run);
    if (status == 0)
        status = strings_run(&run.command, OUR_STREAMS, stand_in->reporter);
    strings_free(&run.command);
    return status;
}
