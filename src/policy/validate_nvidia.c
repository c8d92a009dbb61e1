/* What ptxas would refuse or ignore about a kernel's bounds, and what it would pass in silence. */
#include "policy/decision.h"
#include "policy/module.h"

enum { CLUSTER_ISA = 708, BLOCKS_ARE_CLUSTERS_ISA = 900 };

/* The architectures that ptxas will be given and whose limits apply. */
static const struct nvidia_arch *next_arch(const struct run *run, const struct lb_kernel *kernel,
                                           size_t *cursor)
{
    const bool given = run->rules->arches.length > 0 && kernel->module->format == FORMAT_PTX;
    const struct nvidia_arch *arches =
        given ? BUF_ITEMS(run->rules->arches, struct nvidia_arch) : &kernel->module->target;
    const size_t count = given ? BUF_COUNT(run->rules->arches, struct nvidia_arch) : 1;

    while (*cursor < count) {
        const struct nvidia_arch *arch = &arches[(*cursor)++];
        if (arch->limits && !(given && arch->is_virtual))
            return arch;
    }
    return NULL;
}

struct allocation {
    bool min_blocks_holds;
    bool pinned; /* ptxas knows the register count at entry */
    uint32_t cap;
};

static struct allocation allocate(const struct nvidia_limits *limits,
                                  const struct bound bounds[KEY_COUNT])
{
    const uint64_t threads = lbi_bounds_threads(bounds);
    const uint32_t blocks = bounds[LB_MIN_BLOCKS].dim[0];
    const uint32_t asked = bounds[LB_MAX_REGISTERS].dim[0];
    const uint32_t fit = lbi_nvidia_blocks_that_fit(limits, threads);
    struct allocation result = {.min_blocks_holds = blocks > 0 && blocks <= fit,
                                .cap = MAX_THREAD_REGISTERS};

    if (fit > 0)
        result.cap =
            lbi_nvidia_registers_that_fit(limits, threads, result.min_blocks_holds ? blocks : 1);
    result.pinned = result.min_blocks_holds;
    if (asked > 0 && asked <= MAX_THREAD_REGISTERS) {
        const uint64_t raised = larger(asked, limits->min_regs);
        result.cap = (uint32_t)(result.min_blocks_holds ? smaller(result.cap, raised) : raised);
        result.pinned = true;
    }
    return result;
}

void lbi_clamp_min_blocks(struct decision *decision)
{
    struct bound *after = decision->kernel->after;
    const struct nvidia_arch *arch = NULL;

    for (size_t cursor = 0; (arch = next_arch(decision->run, decision->kernel, &cursor));) {
        const uint32_t fit = lbi_nvidia_blocks_that_fit(arch->limits, lbi_bounds_threads(after));
        if (fit > 0 && after[LB_MIN_BLOCKS].dim[0] > fit)
            after[LB_MIN_BLOCKS] = bound_count(fit);
    }
}

static bool require_isa(struct decision *decision, struct lb_location at, const char *directive,
                        uint32_t needed)
{
    const struct lb_kernel *kernel = decision->kernel;
    const uint32_t isa = kernel->module->isa;

    if (kernel->module->format != FORMAT_PTX || isa >= needed)
        return true;
    decision_error(
        decision, DIAG_ISA_VERSION, at,
        "%s of '%s' needs .version %" PRIu32 ".%" PRIu32 " or later, not %" PRIu32 ".%" PRIu32,
        directive, kernel_label(kernel), needed / 100, needed % 100, isa / 100, isa % 100);
    return diag_end_false(decision->ctx);
}

static void check_isa(struct decision *decision)
{
    /* Before 2.0, min_blocks is written with its old name. */
    static const uint32_t oldest[KEY_COUNT] = {[LB_MAX_THREADS] = 103,
                                               [LB_MAX_REGISTERS] = 103,
                                               [LB_MIN_BLOCKS] = 103,
                                               [LB_REQUIRED_THREADS] = 201};
    const struct lb_kernel *kernel = decision->kernel;
    const struct declared *min_blocks = &kernel->declared[LB_MIN_BLOCKS];

    FOR_EACH_KEY (key)
        if (bound_is_set(kernel->after[key]))
            require_isa(decision, kernel_place(kernel, key), kernel_key(kernel, key), oldest[key]);
    if (min_blocks->count > 0 && min_blocks->last.form == FORM_PLAIN &&
        bound_is_set(kernel->after[LB_MIN_BLOCKS]))
        require_isa(decision, min_blocks->last.place, ".minnctapersm", 200);
}

static void check_cluster_features(struct decision *decision)
{
    const struct lb_kernel *kernel = decision->kernel;
    const bool has_shape = bound_is_set(kernel->after[LB_REQUIRED_CLUSTER_BLOCKS]);
    const struct marker *blocks = &kernel->blocks_are_clusters;
    const char *directive = has_shape ? ".reqnctapercluster" : ".explicitcluster";
    struct lb_location at = has_shape ? kernel_place(kernel, LB_REQUIRED_CLUSTER_BLOCKS)
                                      : kernel->explicit_cluster.place;

    if (blocks->present) {
        directive = ".blocksareclusters";
        at = blocks->place;
    } else if (!has_shape && !kernel->explicit_cluster.present) {
        return;
    }
    if (kernel->module->target.sm < FIRST_CLUSTER_SM) {
        decision_error(decision, DIAG_CLUSTER_TARGET, at,
                       "%s of '%s' needs .target sm_90 or higher, not %s", directive,
                       kernel_label(kernel), kernel->module->arch);
        decision_end(decision, LB_REQUIRED_CLUSTER_BLOCKS);
    } else if (require_isa(decision, at, directive,
                           blocks->present ? BLOCKS_ARE_CLUSTERS_ISA : CLUSTER_ISA) &&
               blocks->present &&
               !(has_shape && bound_is_set(kernel->after[LB_REQUIRED_THREADS]))) {
        decision_error(decision, DIAG_BLOCKS_ARE_CLUSTERS, at,
                       ".blocksareclusters of '%s' needs both .reqntid and .reqnctapercluster",
                       kernel_label(kernel));
        lbi_diag_end(decision->ctx);
    }
}

/* Each check below returns whether it reported, so that one cause is not repeated for every
 * architecture. */

static bool check_min_blocks(struct decision *decision, const struct nvidia_arch *arch)
{
    const struct lb_kernel *kernel = decision->kernel;
    const uint64_t threads =
        round_up(smaller(lbi_bounds_threads(kernel->after), UINT32_MAX), WARP_THREADS);
    const uint32_t blocks = kernel->after[LB_MIN_BLOCKS].dim[0];
    const uint32_t fit = lbi_nvidia_blocks_that_fit(arch->limits, threads);
    const struct lb_location at = kernel_place(kernel, LB_MIN_BLOCKS);

    if (threads == 0 || blocks <= fit)
        return false;
    if (fit == arch->limits->blocks)
        lbi_diag_begin(decision->ctx, AS_WARNING, DIAG_MIN_BLOCKS, at,
                       "ptxas will ignore .minnctapersm %" PRIu32
                       " of '%s': an SM of %s holds %" PRIu32 " blocks",
                       blocks, kernel_label(kernel), arch->name, fit);
    else
        lbi_diag_begin(decision->ctx, AS_WARNING, DIAG_MIN_BLOCKS, at,
                       "ptxas will ignore .minnctapersm %" PRIu32 " of '%s': %" PRIu64
                       " threads%s x %" PRIu32 " blocks = %" PRIu64
                       ", but an SM of %s holds %" PRIu32,
                       blocks, kernel_label(kernel), threads,
                       threads == lbi_bounds_threads(kernel->after) ? "" : " (in whole warps)",
                       blocks, threads * blocks, arch->name, arch->limits->threads);
    if (fit > 0)
        lbi_diag_note(decision->ctx, at,
                      "the most that fits is %" PRIu32 "; --clamp lowers it to that%s", fit,
                      BUF_COUNT(decision->run->rules->arches, struct nvidia_arch) > 1
                          ? ", or further if another --arch needs it"
                          : "");
    decision_end(decision, LB_MIN_BLOCKS);
    return true;
}

static bool check_register_range(struct decision *decision, const struct nvidia_arch *arch)
{
    const struct lb_kernel *kernel = decision->kernel;
    const uint32_t registers = kernel->after[LB_MAX_REGISTERS].dim[0];

    if (registers == 0 ||
        (registers >= arch->limits->min_regs && registers <= MAX_THREAD_REGISTERS))
        return false;
    lbi_diag_begin(decision->ctx, AS_WARNING, DIAG_MAX_REGISTERS,
                   kernel_place(kernel, LB_MAX_REGISTERS),
                   "ptxas will %s .maxnreg %" PRIu32 " of '%s': a thread on %s has from %" PRIu32
                   " to 255 registers",
                   registers > MAX_THREAD_REGISTERS ? "ignore" : "raise", registers,
                   kernel_label(kernel), arch->name, arch->limits->min_regs);
    decision_end(decision, LB_MAX_REGISTERS);
    return true;
}

static bool check_register_file(struct decision *decision, const struct nvidia_arch *arch)
{
    const struct lb_kernel *kernel = decision->kernel;
    const uint64_t threads = lbi_bounds_threads(kernel->after);
    const bool required = bound_is_set(kernel->after[LB_REQUIRED_THREADS]);
    const struct lb_location at = kernel_place(kernel, LB_MAX_REGISTERS);

    if (threads == 0 || threads > MAX_BLOCK_THREADS)
        return false;
    const uint32_t cap = allocate(arch->limits, kernel->after).cap;
    const uint32_t fit = lbi_nvidia_registers_that_fit(arch->limits, threads, 1);
    if (cap <= fit)
        return false;
    /* The hardware allocates four warps at a time, and eight registers. */
    const uint64_t charged = round_up(threads, (uint64_t)4 * WARP_THREADS);
    const uint64_t each = round_up(cap, REGISTER_STEP);
    decision->failed |= required;
    lbi_diag_begin(decision->ctx, required ? AS_ERROR : AS_WARNING, DIAG_REGISTER_FILE, at,
                   "with .maxnreg %" PRIu32 ", '%s' may not launch with its %" PRIu64
                   " threads: %" PRIu64 " x %" PRIu64 " = %" PRIu64
                   " registers%s, but a block on %s has %" PRIu32,
                   cap, kernel_label(kernel), threads, charged, each, charged * each,
                   charged == threads && each == cap ? "" : " (as allocated)", arch->name,
                   arch->limits->block_regs);
    lbi_diag_note(decision->ctx, at,
                  ".maxnreg overrides the thread bound; the most that fits is %" PRIu32, fit);
    decision_end(decision, LB_MAX_REGISTERS);
    return true;
}

static bool check_cluster_size(struct decision *decision, const struct nvidia_arch *arch)
{
    const struct lb_kernel *kernel = decision->kernel;
    const enum lb_key key = bound_is_set(kernel->after[LB_REQUIRED_CLUSTER_BLOCKS])
                                ? LB_REQUIRED_CLUSTER_BLOCKS
                                : LB_MAX_CLUSTER_BLOCKS;
    const uint64_t blocks = lbi_bound_product(kernel->after[key]);

    if (arch->limits->cluster == 0 || blocks <= arch->limits->cluster)
        return false;
    lbi_diag_begin(decision->ctx, AS_WARNING, DIAG_CLUSTER_SIZE, kernel_place(kernel, key),
                   "%s %s of '%s' is %" PRIu64
                   " blocks, above the portable cluster size of %" PRIu32,
                   kernel_key(kernel, key), BOUND_TEXT(kernel->after[key]), kernel_label(kernel),
                   blocks, arch->limits->cluster);
    decision_end(decision, key);
    return true;
}

void lbi_validate_nvidia_kernel(struct decision *decision)
{
    static bool (*const checks[])(struct decision *, const struct nvidia_arch *) = {
        check_min_blocks, check_register_range, check_register_file, check_cluster_size};
    const struct lb_kernel *kernel = decision->kernel;

    check_isa(decision);
    check_cluster_features(decision);
    if (bound_is_set(kernel->after[LB_MIN_BLOCKS]) && lbi_bounds_threads(kernel->after) == 0) {
        lbi_diag_begin(
            decision->ctx, AS_WARNING, DIAG_MIN_BLOCKS, kernel_place(kernel, LB_MIN_BLOCKS),
            "ptxas will ignore .minnctapersm of '%s', which has neither .maxntid nor .reqntid",
            kernel_label(kernel));
        decision_end(decision, LB_MIN_BLOCKS);
    }
    for (size_t i = 0; i < COUNT_OF(checks) && !decision->failed; i++) {
        const struct nvidia_arch *arch = NULL;
        for (size_t cursor = 0; (arch = next_arch(decision->run, kernel, &cursor));)
            if (checks[i](decision, arch))
                break;
    }
}

void lbi_body_check_register_changes(struct run *run, const struct lb_kernel *kernel,
                                     const struct register_changes *changes)
{
    const struct nvidia_arch *arch = NULL;
    struct bound before[KEY_COUNT];

    if (!changes->present || !kernel->selected)
        return;
    FOR_EACH_KEY (key)
        before[key] = kernel_before(kernel, key);
    for (size_t cursor = 0; (arch = next_arch(run, kernel, &cursor));) {
        const struct allocation was = allocate(arch->limits, before);
        const struct allocation now = allocate(arch->limits, kernel->after);
        if (changes->largest_decrease > larger(now.cap, changes->largest_increase))
            diag_report(run->ctx, AS_ERROR, DIAG_SETMAXNREG, changes->decrease_place,
                        "setmaxnreg.dec to %" PRIu64 " in '%s' is above the %" PRIu32
                        " registers that its bounds allow on %s",
                        changes->largest_decrease, kernel_label(kernel), now.cap, arch->name);
        else if (!now.pinned)
            diag_report(run->ctx, AS_WARNING, DIAG_SETMAXNREG, changes->first,
                        "ptxas will discard setmaxnreg in '%s': it needs .maxnreg, or a thread "
                        "bound and a .minnctapersm that fits",
                        kernel_label(kernel));
        else if (was.pinned ? was.cap != now.cap
                            : lbi_bounds_threads(before) > 0 && now.cap < was.cap)
            diag_report(run->ctx, AS_WARNING, DIAG_SETMAXNREG, changes->first,
                        "'%s' now starts with %" PRIu32
                        " registers per thread, but its setmaxnreg counts were chosen for %" PRIu32,
                        kernel_label(kernel), now.cap, was.cap);
        else
            continue;
        return;
    }
}
