/* Stands in for ptxas: applies the rules to the PTX that the command line names, and runs the real
 * one. That gets an edited copy, since its input may be a source of the user's, and an edited file
 * does not tell a rule's bound from its own.
 *
 * The exception is a compiler's intermediate file, which that compiler goes on to embed with no
 * wrapper in between. That is edited in place. It may go to other architectures' ptxas at the same
 * time, so what is written into it depends only on its .target. Where a clamp for this architecture
 * changes more, that goes into the copy. */
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "programs/cli/output.h"
#include "programs/cli/ptxas_options.h"
#include "programs/wrap/nvcc.h"

struct ptxas_run {
    struct stand_in *stand_in;
    const char *ptxas;
    const char *arch; /* may be NULL */
    struct overrides overrides;
    struct words command;
};

/* ---- Whose file an input is ---- */

/* An input that does not exist is left for ptxas to report. */
static bool is_input_file(const struct ptxas_argument *argument)
{
    return (argument->flags & PTXAS_IS_INPUT) && access(argument->words[0], F_OK) == 0;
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

/* A variable of our own would not do: sccache runs nvcc's steps itself, with nvcc's variables. */
static bool nvcc_is_caller(void)
{
    return getenv("_NVVM_BRANCH_") != NULL;
}

/* Under --keep the name is a plain k.ptx, but then cicc's input lies beside it. */
static bool is_made_by_nvcc(const char *path)
{
    struct slice stem = slice_of(path);

    if (!nvcc_is_caller() || !slice_take_suffix(&stem, ".ptx"))
        return false;
    return slice_starts(slice_of(path_last_name(path)), "tmpxft_") ||
           access(kept(string_printf("%.*s.cpp1.ii", (int)stem.length, path)), F_OK) == 0;
}

/* `program` may be NULL. */
static bool is_wrapper(const struct stand_in *stand_in, const char *program)
{
    return program && paths_reach_same_file(program, stand_in->self);
}

/* ---- The inputs. Each function adds one to the command ---- */

static int edit(struct ptxas_run *run, struct pass *pass)
{
    struct stand_in *stand_in = run->stand_in;
    int ptxas_status = 0;

    pass->vendor = LB_NVIDIA;
    pass->check = overrides_check;
    pass->check_data = &run->overrides;
    pass_begin(stand_in, pass);
    /* PTX that we cannot parse is most likely broken, and ptxas says best why. */
    if (pass->status == LB_ERR_INPUT)
        ptxas_status = run_unchanged(stand_in, run->ptxas);
    /* Make would take a cubin that is left, and that has no bounds, for up to date. */
    if (pass->status == LB_ERR_INPUT && ptxas_status == 0)
        remove_failed_output(ptxas_option_value(stand_in->argv + 1, "--output-file"));
    const int status = pass_end(stand_in, pass, ptxas_status == 0);
    return ptxas_status != 0 ? ptxas_status : status;
}

/* An edited copy, or the input itself if nothing changes. */
static int add_copy(struct ptxas_run *run, const char *path, bool is_repeat)
{
    struct pass pass = {.path = path,
                        .output = scratch_name(run->stand_in->reporter, path),
                        .arch = run->arch,
                        .member = run->arch,
                        .is_repeat = is_repeat};
    const int status = pass.output ? edit(run, &pass) : EXIT_TROUBLE;

    words_add(&run->command, pass.edits > 0 ? pass.output : path);
    return status;
}

static int add_intermediate(struct ptxas_run *run, const char *path)
{
    struct pass pass = {.path = path, .output = path};
    const int status = edit(run, &pass);

    if (status == 0 && run->arch && pass.target[0] && strcmp(pass.target, run->arch) != 0)
        return add_copy(run, path, true);
    words_add(&run->command, path);
    return status;
}

/* For an nvcc that embeds its PTX with the real fatbinary, as in a toolkit from version 0.1. */
static int add_source_that_is_embedded(struct ptxas_run *run, const char *path)
{
    struct pass pass = {.path = path,
                        .vendor = LB_NVIDIA,
                        .why_unreachable = "this nvcc would embed the source as it is; make its "
                                           "toolkit again with --make-toolkit"};
    const int status = pass_run(run->stand_in, &pass);

    return status != 0 ? status : add_copy(run, path, true);
}

/* cicc's stand-in has set its own output aside, before the edit. Under nvcc -ptx that file has the
 * user's name for it, and ptxas is run to check it. */
static int keep_input(const struct ptxas_run *run, const char *path)
{
    const struct stand_in *stand_in = run->stand_in;
    const struct made_module source = {
        .path = path, .known_as = path, .source = path, .arch = run->arch};
    const int status =
        is_made_by_nvcc(path) || keep_has_module(path) ? 0 : keep_module(stand_in, &source);

    return status != 0 ? status : keep_assembly(stand_in, path, run->ptxas, stand_in->argv + 1);
}

static int add_input(struct ptxas_run *run, const char *path)
{
    struct stand_in *stand_in = run->stand_in;
    const int status = keep_input(run, path);

    if (status != 0)
        return status;
    /* Behind our cicc the file has its bounds, and only a clamp for this GPU is left to do. */
    if (is_made_by_nvcc(path))
        return is_wrapper(stand_in, nvcc_find_cicc(getenv("PATH"), getenv("CICC_PATH")))
                   ? add_copy(run, path, true)
                   : add_intermediate(run, path);
    if (nvcc_is_caller() && !is_wrapper(stand_in, kept(spawn_find("fatbinary", NULL))))
        return add_source_that_is_embedded(run, path);
    if (!is_made_by_clang(path))
        return add_copy(run, path, false);
    if (cache_runs_caller() && !getenv("CCACHE_EXTRAFILES") && !getenv("SCCACHE_EXTRAFILES"))
        return refuse(stand_in, NULL,
                      kept(string_printf(
                          "a compiler cache cannot see the rules behind clang's ptxas, and would "
                          "keep this object when they change; compile with a toolkit %s",
                          stand_in->is_subcommand ? "that is made for clang" : "of hip-wrap")));
    return add_intermediate(run, path);
}

/* ---- The command line ---- */

/* Before anything is edited or logged. */
static bool check_argument(const struct stand_in *stand_in, const struct ptxas_argument *argument)
{
    const char *word = argument->words[0];

    if ((argument->flags & PTXAS_BRINGS_INPUT) || output_is_descriptor(word) ||
        (is_input_file(argument) && !path_is_regular_file(word)))
        return report_usage(stand_in->reporter,
                            "%s cannot edit PTX that comes through '%.40s'; name a regular file on "
                            "the command line, or run the real ptxas (give it to %s with --ptxas)",
                            stand_in->reporter->program, word,
                            stand_in->is_subcommand ? "launchbounds tune" : "ptx-tune");
    if (strcmp(argument->name, "--output-file") == 0)
        return check_log_is_not(stand_in, argument->value);
    return !(argument->flags & PTXAS_IS_INPUT) || check_log_is_not(stand_in, word);
}

static int assemble(struct stand_in *stand_in, const char *ptxas)
{
    const char *const *arguments = stand_in->argv + 1;
    struct ptxas_run run = {.stand_in = stand_in,
                            .ptxas = ptxas,
                            .arch = ptxas_option_value(arguments, "--gpu-name"),
                            .overrides = overrides_read(arguments)};
    struct ptxas_argument argument;
    int status = 0;

    for (const char *const *rest = arguments; ptxas_next_argument(&rest, &argument);)
        if (!check_argument(stand_in, &argument))
            return EXIT_TROUBLE;
    words_add(&run.command, ptxas);
    while (status == 0 && ptxas_next_argument(&arguments, &argument)) {
        if (is_input_file(&argument))
            status = add_input(&run, argument.words[0]);
        else
            for (size_t i = 0; i < argument.word_count; i++)
                words_add(&run.command, argument.words[i]);
    }
    if (status == 0)
        status = spawn_run(stand_in->reporter, run.command.list, NULL);
    words_free(&run.command);
    return status;
}

/* Triton's cache knows ptxas only by this answer. Triton and XLA search it for the version, so a
 * further line does no harm. */
static int print_version(struct stand_in *stand_in, const char *ptxas)
{
    const int status = run_unchanged(stand_in, ptxas);

    if (status != 0)
        return status;
    (void)printf("launchbounds rules %016" PRIx64 "\n", stamp_hash(&stand_in->settings));
    return report_finish(stand_in->reporter, EXIT_CLEAN);
}

/* NULL after reporting why there is none. */
static const char *find_real_ptxas(const struct stand_in *stand_in)
{
    const char *taken_for_ptxas = getenv(GUARD_VARIABLE);
    const char *name = stand_in->settings.real ? stand_in->settings.real : "ptxas";
    struct stat ourselves;

    if (taken_for_ptxas) {
        report(stand_in->reporter, LB_ERROR, "tool", taken_for_ptxas,
               "this was taken for the real ptxas, but it leads back to the wrapper; set "
               "LAUNCHBOUNDS_PTXAS");
        return NULL;
    }
    const char *ptxas =
        kept(spawn_find(name, stat(stand_in->self, &ourselves) == 0 ? &ourselves : NULL));
    if (!ptxas)
        report(stand_in->reporter, LB_ERROR, "tool", NULL,
               "cannot find the real %s: %s; set LAUNCHBOUNDS_PTXAS", name, strerror(errno));
    return ptxas;
}

int stand_in_for_ptxas(struct stand_in *stand_in)
{
    const char *const *argv = stand_in->argv;
    const char *ptxas = find_real_ptxas(stand_in);

    if (!ptxas)
        return EXIT_TROUBLE;
    spawn_set_variable(GUARD_VARIABLE, ptxas);
    if (stand_in->settings.rules.count > 0 && argv[1] && !argv[2] &&
        has_word(WORDS("--version", "-V"), argv[1]))
        return print_version(stand_in, ptxas);
    return assemble(stand_in, ptxas);
}
