/* Stands in for cicc, nvcc's device compiler: runs the real one, and applies the rules to its PTX.
 *
 * This is the place for the edit, because all else that nvcc makes comes from cicc's output: -ptx,
 * each cubin, and the embedded PTX. sccache also stores that output, and would not repeat an edit
 * that a later step made to it.
 *
 * `nvcc --dryrun` shows these forms:
 *
 *     cicc ... -o k.ptx
 *     cicc ... -o k.ptx -olto k.ltoir             -dlto
 *     cicc ... -lto -o k.ltoir                    code=lto_NN alone
 *     cicc ... --emit-optix-ir -o k.optixir
 *
 * LTO IR and OptiX IR cannot be read or edited, and no ptxas of ours sees their code. The PTX of
 * the same source tells whether a rule is lost there; the last two forms are run twice to get it.
 * A lost rule is an error even with the second form, since only the link decides which code runs.
 */
#include <unistd.h>

#include "programs/wrap/nvcc.h"

static const char lto_is_unreachable[] =
    "no rule reaches LTO IR; compile this file without -dlto and code=lto_NN, or state the bound "
    "in the source";
static const char optix_is_unreachable[] =
    "no rule reaches OptiX IR; compile to PTX, or state the bound in the source";

struct cicc_run {
    struct stand_in *stand_in;
    const char *cicc;
    const char *output; /* the one that nvcc asks for */
    struct pass pass;   /* its `path` is a file of ours, for the PTX as cicc writes it */
};

/* sccache finds a cubin by its PTX. That does not show which ptxas is behind the wrapper, or that a
 * rule clamps min_blocks for one architecture. So the PTX ends with the stamp, in a comment. */
static bool append_stamp(const struct stand_in *stand_in, const char *path)
{
    const uint64_t hash = stamp_hash(&stand_in->settings);
    FILE *ptx = fopen(path, "a");

    if (!ptx)
        return report_errno(stand_in->reporter, path, "write");
    const int length = fprintf(ptx, "// launchbounds rules %016" PRIx64 "\n", hash);
    return (fclose(ptx) == 0 && length > 0) || report_errno(stand_in->reporter, path, "write");
}

/* cicc writes to a file of ours, so that no PTX without the bounds ever has the build's name.
 * `left_out` is an option that it does not get; it may be NULL. */
static int compile_to_ptx(const struct cicc_run *run, const char *left_out, int errors)
{
    struct words command = {0};

    words_add(&command, run->cicc);
    for (const char *const *word = run->stand_in->argv + 1; *word; word++)
        if (!left_out || strcmp(*word, left_out) != 0)
            words_add(&command, *word == run->output ? run->pass.path : *word);
    const int status =
        spawn_run(run->stand_in->reporter, command.list, (int[]){-1, -1, errors, -1});
    words_free(&command);
    return status;
}

static int keep_ptx(const struct cicc_run *run)
{
    const struct stand_in *stand_in = run->stand_in;
    const char *source = value_after(stand_in->argv, "--orig_src_path_name");
    const char *input = NULL;

    for (const char *const *word = stand_in->argv + 1; *word; word++)
        if (slice_ends(slice_of(*word), ".ii"))
            input = *word;
    return keep_module(stand_in, &(struct made_module){.path = run->pass.path,
                                                       .known_as = run->output,
                                                       .source = source ? source : run->output,
                                                       .arch = run->pass.member,
                                                       .preprocessed = input,
                                                       .compiler = stand_in->settings.real});
}

static int compile_and_edit(struct cicc_run *run)
{
    struct stand_in *stand_in = run->stand_in;
    const char *lto_output = value_after(stand_in->argv, "-olto");
    int status = compile_to_ptx(run, NULL, -1);

    run->pass.output = run->output;
    run->pass.why_unreachable = lto_output ? lto_is_unreachable : NULL;
    if (status == 0 && !lto_output)
        status = keep_ptx(run);
    if (status == 0)
        status = pass_run(stand_in, &run->pass);
    if (status == 0 && cache_is_caller() && path_is_regular_file(run->output) &&
        !append_stamp(stand_in, run->output))
        status = EXIT_TROUBLE;
    if (status != 0 && lto_output) {
        remove_failed_output(lto_output);
        remove_failed_output(run->output);
    }
    return status;
}

/* The run for PTX comes first, so that the files which both write are left as the real one has
 * them. `option` is the one that asks for IR. */
static int check_and_compile_to_ir(struct cicc_run *run, const char *option, const char *why)
{
    struct stand_in *stand_in = run->stand_in;
    /* The real run prints the same warnings. */
    const int unshown = scratch_file(stand_in->reporter);

    if (unshown < 0)
        return EXIT_TROUBLE;
    const bool has_ptx = compile_to_ptx(run, option, unshown) == 0;
    close(unshown);
    run->pass.why_unreachable = why;
    int status = has_ptx ? pass_run(stand_in, &run->pass) : 0;
    if (status == 0)
        status = run_unchanged(stand_in, run->cicc);
    /* An error in the source has failed the real run too, with its own message. */
    if (status == 0 && !has_ptx)
        status = refuse(stand_in, run->pass.source,
                        "no rule reaches this IR, and cicc fails to make the PTX that would show "
                        "whether one applies; compile it with the real nvcc");
    if (status != 0)
        remove_failed_output(run->output);
    return status;
}

int stand_in_for_cicc(struct stand_in *stand_in, const char *cicc)
{
    const char *const *argv = stand_in->argv;
    struct cicc_run run = {.stand_in = stand_in,
                           .cicc = cicc,
                           .output = value_after(argv, "-o"),
                           .pass = {.vendor = LB_NVIDIA,
                                    .source = value_after(argv, "--orig_src_file_name"),
                                    .member = value_after(argv, "-arch")}};

    if (!run.output)
        return become_unchanged(stand_in, cicc);
    run.pass.path = scratch_name(stand_in->reporter, "cicc.ptx");
    if (!run.pass.path)
        return EXIT_TROUBLE;
    if (has_word(argv, "-lto"))
        return check_and_compile_to_ir(&run, "-lto", lto_is_unreachable);
    if (has_word(argv, "--emit-optix-ir"))
        return check_and_compile_to_ir(&run, "--emit-optix-ir", optix_is_unreachable);
    return compile_and_edit(&run);
}
