/* This is the place for the edit, because all else that nvcc makes comes from cicc's output: -ptx,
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
#include "programs/wrap/cicc.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/wrap/cache.h"
#include "programs/wrap/entries.h"
#include "programs/wrap/stamp.h"
#include "programs/wrap/unreachable.h"

static const char lto_is_unreachable[] =
    "no rule reaches LTO IR; compile this file without -dlto and code=lto_NN, or state the bound "
    "in the source";
static const char optix_is_unreachable[] =
    "no rule reaches OptiX IR; compile to PTX, or state the bound in the source";

struct cicc_run {
    struct stand_in *stand_in;
    const char *cicc;
    const char *output;
    const char *source; /* may be NULL */
    const char *raw;    /* a file of ours, for the PTX as cicc writes it */
};

/* Of `raw`. */
static struct pass new_pass(const struct cicc_run *run)
{
    return (struct pass){.path = run->raw,
                         .vendor = LB_NVIDIA,
                         .source = run->source,
                         .member = string_after(run->stand_in->argv, "-arch")};
}

static bool append_hash(const char *path, uint64_t hash, struct reporter *reporter)
{
    FILE *ptx = fopen(path, "a");

    if (!ptx)
        return report_errno(reporter, path, "write");
    const int length = fprintf(ptx, "// launchbounds rules %016" PRIx64 "\n", hash);
    if (fclose(ptx) != 0 || length < 0)
        return report_errno(reporter, path, "write");
    return true;
}

/* sccache finds a cubin by its PTX. That does not show which ptxas is behind the wrapper, or that a
 * rule clamps min_blocks for one architecture. So the PTX ends with the stamp, in a comment. */
static bool mark_for_cache(struct stand_in *stand_in, const char *output)
{
    uint64_t hash = 0;

    if (!path_is_regular_file(output))
        return true;
    if (!stamp_hash(&stand_in->settings, &hash, stand_in->reporter))
        return false;
    return append_hash(output, hash, stand_in->reporter);
}

/* The functions below return 0 to go on, or else the status to exit with. */

/* cicc writes to a file of ours, so that no PTX without the bounds ever has the build's name.
 * `left_out` is an option that it does not get; it may be NULL. */
static int compile_to_raw(const struct cicc_run *run, const char *left_out, struct streams streams)
{
    struct strings command = {0};

    strings_add(&command, run->cicc);
    for (char *const *word = run->stand_in->argv + 1; *word; word++) {
        if (left_out && strcmp(*word, left_out) == 0)
            continue;
        strings_add(&command, *word == run->output ? run->raw : *word);
    }
    const int status = strings_run(&command, streams, run->stand_in->reporter);
    strings_free(&command);
    return status;
}

static int compile_and_edit(const struct cicc_run *run)
{
    struct stand_in *stand_in = run->stand_in;
    const char *lto_output = string_after(stand_in->argv, "-olto");
    struct pass pass = new_pass(run);
    int status = compile_to_raw(run, NULL, OUR_STREAMS);

    pass.output_path = run->output;
    if (status == 0 && lto_output) {
        struct pass check = new_pass(run);
        status = check_needs_no_edit(&stand_in->applier, &check, lto_is_unreachable);
        pass.is_repeat = true;
    }
    if (status == 0)
        status = apply_pass(&stand_in->applier, &pass);
    if (status == 0 && cache_is_caller() && !mark_for_cache(stand_in, run->output))
        status = EXIT_TROUBLE;
    if (status != 0)
        remove_failed_output(lto_output);
    return status;
}

/* The run for PTX comes first, so that the files which both write are left as the real one has
 * them. `option` is the one that asks for IR. */
static int check_and_compile_to_ir(const struct cicc_run *run, const char *option, const char *why)
{
    struct stand_in *stand_in = run->stand_in;
    /* The real run prints the same warnings. */
    const int messages = scratch_file(stand_in->reporter);

    if (messages < 0)
        return EXIT_TROUBLE;
    const int trial = compile_to_raw(run, option, (struct streams){-1, messages});
    close(messages);
    struct pass check = new_pass(run);
    int status = trial == 0 ? check_needs_no_edit(&stand_in->applier, &check, why) : 0;
    if (status == 0)
        status = run_with_arguments(run->cicc, stand_in->argv, stand_in->reporter);
    /* An error in the source has failed the real run too, with its own message. */
    if (status == 0 && trial != 0)
        status = apply_refuse(&stand_in->applier, run->source,
                              "no rule reaches this IR, and cicc fails to make the PTX that would "
                              "show whether one applies; compile it with the real nvcc");
    if (status != 0)
        remove_failed_output(run->output);
    return status;
}

static int compile(const struct cicc_run *run)
{
    static const char lto[] = "-lto";
    static const char optix[] = "--emit-optix-ir";

    if (has_string(run->stand_in->argv, lto))
        return check_and_compile_to_ir(run, lto, lto_is_unreachable);
    if (has_string(run->stand_in->argv, optix))
        return check_and_compile_to_ir(run, optix, optix_is_unreachable);
    return compile_and_edit(run);
}

int wrap_cicc(struct stand_in *stand_in, const char *cicc)
{
    struct cicc_run run = {.stand_in = stand_in,
                           .cicc = cicc,
                           .output = string_after(stand_in->argv, "-o"),
                           .source = string_after(stand_in->argv, "--orig_src_file_name")};

    if (!run.output)
        return become_with_arguments(cicc, stand_in->argv, stand_in->reporter);
    run.raw = scratch_name(stand_in->reporter, "cicc.ptx");
    if (!run.raw)
        return EXIT_TROUBLE;
    const int status = compile(&run);
    return status;
}
