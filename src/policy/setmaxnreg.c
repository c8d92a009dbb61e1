/* setmaxnreg moves registers between the warps of a block while it runs. Its counts are chosen for
 * the number that each thread has at entry, and the kernel's bounds set that number. */
#include "policy/setmaxnreg.h"

#include "policy/ptxas.h"

enum { LEAST_COUNT = 24, GREATEST_COUNT = 256 };

bool lbi_setmaxnreg_is_valid_count(uint64_t count)
{
    return count >= LEAST_COUNT && count <= GREATEST_COUNT && count % REGISTER_STEP == 0;
}

enum verdict { FINE, DECREASE_IS_TOO_HIGH, DISCARDED, ENTRY_COUNT_CHANGES };

static enum verdict judge(const struct register_changes *changes, struct register_allowance was,
                          struct register_allowance now, bool had_thread_bound)
{
    /* A .dec has to start from the count at entry, or from that of an .inc. */
    if (changes->largest_decrease > larger(now.cap, changes->largest_increase))
        return DECREASE_IS_TOO_HIGH;
    if (!now.is_fixed)
        return DISCARDED;
    if (was.is_fixed)
        return now.cap != was.cap ? ENTRY_COUNT_CHANGES : FINE;
    /* The old count at entry is not known, only that it was at most the old cap. */
    return had_thread_bound && now.cap < was.cap ? ENTRY_COUNT_CHANGES : FINE;
}

bool lbi_setmaxnreg_check(struct lb_ctx *ctx, const struct lb_kernel *kernel,
                          const struct target *target, const struct register_changes *changes)
{
    const struct nvidia_arch *arch = NULL;

    if (!changes->present)
        return true;
    if (changes->invalid_count[0] != '\0') {
        diag_report(ctx, AS_ERROR, DIAG_SETMAXNREG, changes->invalid_place,
                    "ptxas refuses the setmaxnreg count '%s' in '%s': it must be a multiple of %d "
                    "from %d to %d",
                    changes->invalid_count, kernel_label(kernel), REGISTER_STEP, LEAST_COUNT,
                    GREATEST_COUNT);
        return false;
    }
    const struct kernel_bounds before = kernel_bounds_at(kernel, LB_BEFORE);
    for (size_t cursor = 0; (arch = lbi_ptxas_next_arch(target, kernel, &cursor));) {
        const struct register_allowance was = lbi_ptxas_register_allowance(arch->limits, before.of);
        const struct register_allowance now =
            lbi_ptxas_register_allowance(arch->limits, kernel->decision.after);
        switch (judge(changes, was, now, lbi_bounds_threads(before.of) > 0)) {
        case FINE:
            break;
        case DECREASE_IS_TOO_HIGH:
            diag_report(ctx, AS_ERROR, DIAG_SETMAXNREG, changes->decrease_place,
                        "setmaxnreg.dec to %" PRIu64 " in '%s' is above the %" PRIu32
                        " registers that its bounds allow on %s",
                        changes->largest_decrease, kernel_label(kernel), now.cap, arch->name);
            return false;
        case DISCARDED:
            diag_report(ctx, AS_WARNING, DIAG_SETMAXNREG, changes->first,
                        "ptxas will discard setmaxnreg in '%s': it needs .maxnreg, or a thread "
                        "bound and a .minnctapersm that fits",
                        kernel_label(kernel));
            return false;
        case ENTRY_COUNT_CHANGES:
            diag_report(ctx, AS_WARNING, DIAG_SETMAXNREG, changes->first,
                        "'%s' now starts with %" PRIu32
                        " registers per thread, but its setmaxnreg counts were chosen for %" PRIu32,
                        kernel_label(kernel), now.cap, was.cap);
            return false;
        }
    }
    return true;
}
