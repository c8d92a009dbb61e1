#include "process/rebuild_refusals.h"

#include <stdio.h>

#define RELEASE_FORMAT "%u.%u"
#define RELEASE_ARGS(release) (release) / 10, (release) % 10

#define begin_cannot_rebuild(run, refusal, format, ...)                                     \
    lbi_diag_begin((run)->ctx, AS_ERROR, DIAG_CANNOT_REBUILD, (run)->file,                  \
                   "cannot assemble '%s' again for %s: " format, (refusal)->survey->kernel, \
                   (refusal)->survey->gpu.text, __VA_ARGS__)

static void advise(struct run *run, const char *advice, const char *remedy, const char *subject)
{
    lbi_diag_note(run->ctx, run->file, "%s", advice);
    lbi_diag_remedy(run->ctx, remedy, subject);
}

static void advise_a_build(struct run *run)
{
    advise(run, "apply the bounds before ptxas runs", REMEDY_EDIT_PTX, "");
}

static void end_with_advice(struct run *run, const struct refusal *refusal)
{
    char other_gpu[24];

    advise_a_build(run);
    if (refusal->source && !refusal->is_own_target) {
        (void)snprintf(other_gpu, sizeof other_gpu, "sm_%" PRIu32, refusal->source->sm);
        advise(run, "or leave this GPU's code as it is, and select only the others",
               REMEDY_SELECT_ARCH, other_gpu);
    }
    lbi_diag_end(run->ctx);
}

static void refuse_without_source(struct run *run, const struct refusal *refusal)
{
    if (refusal->origin.is_from_nvlink) {
        begin_cannot_rebuild(run, refusal, "%s",
                             "nvlink made this cubin, and the link cannot be repeated");
        advise(run, "edit the objects from -rdc=true, and then link them again", NULL, "");
    } else {
        begin_cannot_rebuild(run, refusal, "%s", "its fatbin holds no PTX of that kernel");
        advise(run,
               "nvcc keeps the PTX with -arch=sm_NN, or with code=compute_NN; clang with "
               "--cuda-include-ptx=all",
               NULL, "");
    }
    end_with_advice(run, refusal);
}

static void refuse_other_release(struct run *run, const struct refusal *refusal)
{
    char release[24];

    (void)snprintf(release, sizeof release, RELEASE_FORMAT, RELEASE_ARGS(refusal->origin.release));
    begin_cannot_rebuild(run, refusal,
                         "ptxas %s made this cubin, and this ptxas is " RELEASE_FORMAT, release,
                         RELEASE_ARGS(refusal->ptxas_release));
    lbi_diag_note(run->ctx, run->file, "it takes the ptxas of CUDA %s, of any patch level",
                  release);
    lbi_diag_remedy(run->ctx, REMEDY_CHOOSE_PTXAS, release);
    lbi_diag_end(run->ctx);
}

static void advise_the_original(struct run *run)
{
    advise(run,
           "if an earlier edit reached only one of the two, edit the original file, with all the "
           "rules and GPUs at once",
           NULL, "");
}

static void refuse_other_bounds(struct run *run, const struct refusal *refusal)
{
    begin_cannot_rebuild(run, refusal, "it was not assembled with the bounds that %s has",
                         refusal->source->name);
    advise_the_original(run);
    end_with_advice(run, refusal);
}

static void refuse_other_code(struct run *run, const struct refusal *refusal)
{
    if (refusal->is_own_target) {
        begin_cannot_rebuild(run, refusal,
                             "ptxas does not give back this cubin from the unedited %s",
                             refusal->source->name);
        advise(run, "so the cubin came from other PTX, or under options that are not stored", NULL,
               "");
    } else {
        begin_cannot_rebuild(
            run, refusal,
            "its fatbin holds no PTX for %s, and ptxas does not give back this cubin "
            "from %s",
            refusal->survey->target_name, refusal->source->name);
        advise(run, "PTX for another target may be another program, as under #if __CUDA_ARCH__",
               NULL, "");
    }
    /* has_other_bounds knows only the selected kernels, and the keys that a cubin shows. */
    advise_the_original(run);
    end_with_advice(run, refusal);
}

static void refuse_failed_proof(struct run *run, const struct refusal *refusal)
{
    char release[24];

    if (refusal->ptxas_release > 0 && !refusal->is_own_target) {
        begin_cannot_rebuild(run, refusal, "its fatbin holds no PTX for %s, and on %s %s",
                             refusal->survey->target_name, refusal->source->name, refusal->failure);
    } else {
        begin_cannot_rebuild(run, refusal, "%s", refusal->failure);
    }
    if (refusal->lacks_ptxas && refusal->origin.release > 0) {
        (void)snprintf(release, sizeof release, RELEASE_FORMAT,
                       RELEASE_ARGS(refusal->origin.release));
        lbi_diag_note(run->ctx, run->file, "it takes the ptxas of CUDA %s", release);
        lbi_diag_remedy(run->ctx, REMEDY_CHOOSE_PTXAS, release);
        lbi_diag_end(run->ctx);
        return;
    }
    end_with_advice(run, refusal);
}

static const char *label_of(struct run *run, struct slice symbol)
{
    return lbi_names_set(&run->names, symbol) ? lbi_names_label(&run->names) : "";
}

static void refuse_changed_code(struct run *run, const struct refusal *refusal)
{
    const struct changed_code *changed = &refusal->changed;

    begin_cannot_rebuild(run, refusal, "the code of '%s' would not stay as it is",
                         label_of(run, changed->kernel));
    if (!slice_equal(changed->kernel, changed->function))
        lbi_diag_note(run->ctx, run->file,
                      "it calls '%s', which ptxas compiles once for all its callers",
                      label_of(run, changed->function));
    end_with_advice(run, refusal);
}

static bool has_other_release(const struct refusal *refusal)
{
    return refusal->origin.release > 0 && refusal->ptxas_release > 0 &&
           refusal->origin.release != refusal->ptxas_release;
}

static void refuse_unproved(struct run *run, const struct refusal *refusal)
{
    if (has_other_release(refusal))
        refuse_other_release(run, refusal);
    else if (refusal->obstacle == PROOF_FAILED)
        refuse_failed_proof(run, refusal);
    else if (refusal->has_other_bounds)
        refuse_other_bounds(run, refusal);
    else
        refuse_other_code(run, refusal);
}

void lbi_rebuild_refuse(struct run *run, const struct refusal *refusal)
{
    run->ctx->errors_are_warnings = false;
    switch (refusal->obstacle) {
    case NO_OBSTACLE:
        return;
    case NO_SOURCE:
        refuse_without_source(run, refusal);
        return;
    case SOURCE_AHEAD:
        refuse_other_bounds(run, refusal);
        return;
    case NO_RUNNER:
        begin_cannot_rebuild(run, refusal, "%s",
                             "that takes ptxas, and this caller runs no programs");
        advise(run, "edit the file with the launchbounds command, or give lb_process a run_tool",
               NULL, "");
        lbi_diag_end(run->ctx);
        return;
    case PROOF_FAILED:
    case OTHER_CODE:
        refuse_unproved(run, refusal);
        return;
    case EDIT_FAILED:
        begin_cannot_rebuild(run, refusal, "with the new bounds, %s", refusal->failure);
        lbi_diag_end(run->ctx);
        return;
    case CODE_CHANGED:
        refuse_changed_code(run, refusal);
        return;
    case COMPAT_CHANGED:
        begin_cannot_rebuild(
            run, refusal, "%s",
            "the length of its .nv.compat would change, and what that means to the "
            "driver is not known");
        end_with_advice(run, refusal);
        return;
    }
}
