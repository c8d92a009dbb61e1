/* This is the place for the edit, because all else that nvcc makes comes from cicc's output: -ptx,
 * each cubin, and the embedded PTX. sccache also stores that output, and would not repeat an edit
 * that a later step made to it. The options are those that `nvcc --dryrun` shows. */
#include "programs/wrap/cicc.h"

#include <stdlib.h>

#include "programs/wrap/entries.h"
#include "programs/wrap/stamp.h"

static const char unreached[] =
    "no rule reaches LTO IR or OptiX IR, so code that is made from it has only the source's bounds";

/* cicc writes to a file of ours, so that no PTX without the bounds ever has the build's name. */
static int run_cicc(struct stand_in *stand_in, const char *cicc, const char *output,
                    const char *raw)
{
    struct words command = {0};

    words_add(&command, cicc);
    words_add_replacing(&command, stand_in->argv + 1, output, raw);
    const int status = words_run(&command, OUR_STREAMS, stand_in->reporter);
    words_free(&command);
    return status;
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

/* sccache finds a cubin by its PTX. A rule can clamp min_blocks for one architecture and leave the
 * PTX as it was, so PTX with that key ends with a hash of the rules, in a comment. */
static bool mark_for_cache(struct stand_in *stand_in, const char *output)
{
    struct stamp stamp;

    if (!path_is_regular_file(output))
        return true;
    bool ok = stamp_read(&stamp, &stand_in->settings, stand_in->reporter);
    if (ok)
        ok = append_hash(output, stamp.hash, stand_in->reporter);
    stamp_free(&stamp);
    return ok;
}

static int compile_and_edit(struct stand_in *stand_in, const char *cicc, const char *output,
                            const char *source)
{
    char *raw = scratch_name(&stand_in->scratch, "cicc.ptx", stand_in->reporter);
    struct pass pass = {.path = raw,
                        .output_path = output,
                        .vendor = LB_NVIDIA,
                        .source = source,
                        .member = value_after(stand_in->argv, "-arch")};

    if (!raw)
        return EXIT_TROUBLE;
    int status = run_cicc(stand_in, cicc, output, raw);
    if (status == 0)
        status = apply_pass(&stand_in->applier, &pass);
    if (status == 0 && pass.has_min_blocks && !mark_for_cache(stand_in, output))
        status = EXIT_TROUBLE;
    free(raw);
    return status;
}

int wrap_cicc(struct stand_in *stand_in, const char *cicc)
{
    char *const *argv = stand_in->argv;
    const char *output = value_after(argv, "-o");
    const char *source = value_after(argv, "--orig_src_file_name");
    const bool writes_only_ir = has_word(argv, "-lto") || has_word(argv, "--emit-optix-ir");

    if (writes_only_ir || has_word(argv, "-olto")) {
        const int status =
            apply_report_unreached(&stand_in->applier, LB_WARNING, source, unreached);
        if (status != 0)
            return status;
    }
    if (writes_only_ir || !output)
        return become_with_arguments(cicc, argv, stand_in->reporter);
    return compile_and_edit(stand_in, cicc, output, source);
}
