/* What ptxas would refuse or ignore about a kernel's bounds, and what it would pass in silence.
 * Whether a directive may stand at all depends on the module's .version and .target. Whether its
 * value fits depends on each architecture that ptxas is given. */
#include "policy/nvidia.h"

#include <stdio.h>

#include "model/shape.h"
#include "policy/cubin_audit.h"
#include "policy/ptxas.h"

/* An ISA is a .version as 100 * major + minor, so these are 7.8 and 9.0. */
enum { CLUSTER_ISA = 708, BLOCKS_ARE_CLUSTERS_ISA = 900 };

static bool has_clusters(const struct lb_kernel *kernel)
{
    /* IR may leave the GPU to llc. */
    return kernel->module->target.sm == 0 || lbi_shape_has_clusters(kernel->module);
}

/* Without clusters, no launch can break a maximum. Dropping a required shape would change the
 * launch, so that is done only where llc does it too: when nothing but the IR states the shape. */
static bool lacks(const struct analysis *analysis, enum lb_key key)
{
    if (!lbi_key(key)->of_cluster || has_clusters(analysis->kernel))
        return false;
    if (lbi_key(key)->role == ROLE_MAXIMUM)
        return true;
    return analysis->request[key].source == SOURCE_IR && analysis->kernel->declared[key].count == 0;
}

static void clamp_min_blocks(const struct analysis *analysis, struct decision *decision)
{
    const uint64_t threads = lbi_bounds_threads(decision->after);
    uint32_t *blocks = &decision->after[LB_MIN_BLOCKS].dim[0];
    const struct nvidia_arch *arch = NULL;

    for (size_t at = 0; (arch = lbi_ptxas_next_arch(analysis->target, analysis->kernel, &at));)
        *blocks = lbi_ptxas_clamp_blocks(arch->limits, threads, *blocks);
    /* A build also embeds the PTX, for a driver to assemble. */
    if (analysis_has_flag(analysis, LB_IN_BUILD))
        *blocks = lbi_ptxas_clamp_blocks(analysis->kernel->module->target.limits, threads, *blocks);
}

static void complete(const struct analysis *analysis, struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;

    if (analysis_has_flag(analysis, LB_CLAMP))
        clamp_min_blocks(analysis, decision);
    /* llc writes .explicitcluster beside a shape that it takes from IR, unless the grid counts
     * clusters. */
    decision->add_explicit_cluster = kernel->module->dialect == DIALECT_PTX &&
                                     !kernel->explicit_cluster.present &&
                                     !kernel->blocks_are_clusters.present &&
                                     analysis->ir[LB_REQUIRED_CLUSTER_BLOCKS].verb == VERB_SET &&
                                     bound_is_set(decision->after[LB_REQUIRED_CLUSTER_BLOCKS]);
}

static void check_block(struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct bound required = decision->after[LB_REQUIRED_THREADS];
    const struct bound maximum = decision->after[LB_MAX_THREADS];

    if (required.dim[2] > MAX_BLOCK_DEPTH) {
        begin_refusal(analysis, DIAG_BLOCK_SIZE, kernel_place(kernel, LB_REQUIRED_THREADS),
                      ".reqntid %s of '%s' can never launch: z is above the limit of 64",
                      BOUND_TEXT(required), kernel_label(kernel));
        end_finding(analysis, decision->asked_at[LB_REQUIRED_THREADS]);
    } else if ((uint32_t)lbi_bound_product(maximum) > UINT32_MAX - (WARP_THREADS - 1)) {
        /* ptxas rounds the product up to whole warps in 32 bits, and divides by the result. */
        begin_refusal(analysis, DIAG_BLOCK_SIZE, kernel_place(kernel, LB_MAX_THREADS),
                      ".maxntid %s of '%s' would crash ptxas; a block has at most 1024 threads",
                      BOUND_TEXT(maximum), kernel_label(kernel));
        end_finding(analysis, decision->asked_at[LB_MAX_THREADS]);
    }
}

/* Returns false if it refused the kernel. */
static bool require_isa(struct analysis *analysis, struct lb_location at, const char *directive,
                        uint32_t needed)
{
    const struct lb_kernel *kernel = analysis->kernel;

    if (kernel->module->dialect != DIALECT_PTX || kernel->module->isa >= needed)
        return true;
    begin_refusal(analysis, DIAG_ISA_VERSION, at,
                  "%s of '%s' needs .version " ISA_FORMAT " or later, not " ISA_FORMAT, directive,
                  kernel_label(kernel), ISA_ARGS(needed), ISA_ARGS(kernel->module->isa));
    return diag_end_false(analysis->ctx);
}

static void check_isa(struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;

    FOR_EACH_KEY (key) {
        const struct spelling *spelling = kernel_spelling(kernel, key);
        const struct declarations *declared = &kernel->declared[key];
        if (!bound_is_set(decision->after[key]))
            continue;
        require_isa(analysis, kernel_place(kernel, key), spelling->name, spelling->first_isa);
        /* A directive that we insert takes the name that the module's ISA knows. */
        if (declared->count > 0 && declared->last.form != FORM_OLD_NAME)
            require_isa(analysis, declared->last.place, spelling->name, spelling->renamed_isa);
    }
}

/* Returns false if it refused the kernel. */
static bool require_clusters(struct analysis *analysis, const struct decision *decision,
                             struct lb_location at, const char *directive, uint32_t isa)
{
    const struct lb_kernel *kernel = analysis->kernel;

    if (has_clusters(kernel))
        return require_isa(analysis, at, directive, isa);
    begin_refusal(analysis, DIAG_CLUSTER_TARGET, at,
                  "%s of '%s' needs .target sm_90 or higher, not %s", directive,
                  kernel_label(kernel), kernel->module->arch);
    end_finding(analysis, decision->asked_at[LB_REQUIRED_CLUSTER_BLOCKS]);
    return false;
}

static void check_blocks_are_clusters(struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct lb_location at = kernel->blocks_are_clusters.place;

    if (!require_clusters(analysis, decision, at, ".blocksareclusters", BLOCKS_ARE_CLUSTERS_ISA))
        return;
    if (bound_is_set(decision->after[LB_REQUIRED_CLUSTER_BLOCKS]) &&
        bound_is_set(decision->after[LB_REQUIRED_THREADS]))
        return;
    begin_refusal(analysis, DIAG_BLOCKS_ARE_CLUSTERS, at,
                  ".blocksareclusters of '%s' needs both .reqntid and .reqnctapercluster",
                  kernel_label(kernel));
    lbi_diag_end(analysis->ctx);
}

/* The host code counts clusters in its grid, so without the directive too few blocks would run. */
static void refuse_lost_blocks_are_clusters(struct analysis *analysis)
{
    const struct lb_kernel *kernel = analysis->kernel;

    begin_refusal(
        analysis, DIAG_BLOCKS_ARE_CLUSTERS, kernel->place,
        "the IR counts the grid of '%s' in clusters, but the PTX has no .blocksareclusters; "
        "compile it for .version 9.0 or later, with an llc that writes the directive",
        kernel_label(kernel));
    end_finding(analysis, analysis->ir_blocks_are_clusters.place);
}

/* Only the directive that needs the most is reported. */
static void check_cluster_directives(struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;

    if (kernel->blocks_are_clusters.present)
        check_blocks_are_clusters(analysis, decision);
    else if (analysis->ir_blocks_are_clusters.verb == VERB_SET &&
             kernel->module->dialect == DIALECT_PTX)
        refuse_lost_blocks_are_clusters(analysis);
    else if (bound_is_set(decision->after[LB_REQUIRED_CLUSTER_BLOCKS]))
        require_clusters(analysis, decision, kernel_place(kernel, LB_REQUIRED_CLUSTER_BLOCKS),
                         ".reqnctapercluster", CLUSTER_ISA);
    else if (kernel->explicit_cluster.present)
        require_clusters(analysis, decision, kernel->explicit_cluster.place, ".explicitcluster",
                         CLUSTER_ISA);
}

static void check_min_blocks_has_threads(const struct analysis *analysis,
                                         const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;

    if (!bound_is_set(decision->after[LB_MIN_BLOCKS]) || lbi_bounds_threads(decision->after) > 0)
        return;
    begin_warning(
        analysis, DIAG_MIN_BLOCKS, kernel_place(kernel, LB_MIN_BLOCKS),
        "ptxas will ignore .minnctapersm of '%s', which has neither .maxntid nor .reqntid",
        kernel_label(kernel));
    end_finding(analysis, decision->asked_at[LB_MIN_BLOCKS]);
}

/* A check against one architecture's limits. Once it has reported, the others are not tried, so
 * that one cause gets one finding. */
enum check_result { PASSED, REPORTED };
typedef enum check_result arch_check(struct analysis *analysis, const struct decision *decision,
                                     const struct nvidia_arch *arch);

static enum check_result check_min_blocks(struct analysis *analysis,
                                          const struct decision *decision,
                                          const struct nvidia_arch *arch)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const uint64_t stated = lbi_bounds_threads(decision->after);
    const uint64_t threads = round_up(smaller(stated, UINT32_MAX), WARP_THREADS);
    const uint32_t blocks = decision->after[LB_MIN_BLOCKS].dim[0];
    const uint32_t fit = lbi_nvidia_blocks_that_fit(arch->limits, threads);
    const struct lb_location at = kernel_place(kernel, LB_MIN_BLOCKS);

    if (threads == 0 || blocks <= fit)
        return PASSED;
    /* Name the limit that binds: the SM's blocks, or else its threads. */
    if (fit == arch->limits->blocks)
        begin_warning(analysis, DIAG_MIN_BLOCKS, at,
                      "ptxas will ignore .minnctapersm %" PRIu32
                      " of '%s': an SM of %s holds %" PRIu32 " blocks",
                      blocks, kernel_label(kernel), arch->name, fit);
    else
        begin_warning(
            analysis, DIAG_MIN_BLOCKS, at,
            "ptxas will ignore .minnctapersm %" PRIu32 " of '%s': %" PRIu64 " threads%s x %" PRIu32
            " blocks = %" PRIu64 ", but an SM of %s holds %" PRIu32,
            blocks, kernel_label(kernel), threads, threads == stated ? "" : " (in whole warps)",
            blocks, threads * blocks, arch->name, arch->limits->threads);
    if (fit > 0) {
        lbi_diag_note(analysis->ctx, at, "the most that fits is %" PRIu32, fit);
        lbi_diag_remedy(analysis->ctx,
                        analysis->target->arch_count > 1 ? REMEDY_CLAMP_EACH : REMEDY_CLAMP, "");
    }
    end_finding(analysis, decision->asked_at[LB_MIN_BLOCKS]);
    return REPORTED;
}

static enum check_result check_register_range(struct analysis *analysis,
                                              const struct decision *decision,
                                              const struct nvidia_arch *arch)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const uint32_t registers = decision->after[LB_MAX_REGISTERS].dim[0];

    if (registers == 0 ||
        (registers >= arch->limits->min_regs && registers <= MAX_THREAD_REGISTERS))
        return PASSED;
    begin_warning(analysis, DIAG_MAX_REGISTERS, kernel_place(kernel, LB_MAX_REGISTERS),
                  "ptxas will %s .maxnreg %" PRIu32 " of '%s': a thread on %s has from %" PRIu32
                  " to 255 registers",
                  registers > MAX_THREAD_REGISTERS ? "ignore" : "raise", registers,
                  kernel_label(kernel), arch->name, arch->limits->min_regs);
    end_finding(analysis, decision->asked_at[LB_MAX_REGISTERS]);
    return REPORTED;
}

/* The hardware allocates four warps at a time, and eight registers. */
static void describe_registers(const struct nvidia_arch *arch, uint64_t threads, uint32_t registers,
                               char *out, size_t capacity)
{
    const uint64_t charged = round_up(threads, (uint64_t)4 * WARP_THREADS);
    const uint64_t each = round_up(registers, REGISTER_STEP);

    (void)snprintf(out, capacity,
                   "%" PRIu64 " x %" PRIu64 " = %" PRIu64
                   " registers%s, but a block on %s has %" PRIu32,
                   charged, each, charged * each,
                   charged == threads && each == registers ? "" : " (as allocated)", arch->name,
                   arch->limits->block_regs);
}

static void explain_registers(const struct lb_kernel *kernel, uint64_t threads, char *out,
                              size_t capacity)
{
    describe_registers(&kernel->module->target, threads, kernel->resources.registers, out,
                       capacity);
}

/* Under a maximum, smaller blocks still launch, so only a required size makes this an error. */
static enum check_result check_register_file(struct analysis *analysis,
                                             const struct decision *decision,
                                             const struct nvidia_arch *arch)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const uint64_t threads = lbi_bounds_threads(decision->after);
    const bool is_required = bound_is_set(decision->after[LB_REQUIRED_THREADS]);
    const struct lb_location at = kernel_place(kernel, LB_MAX_REGISTERS);
    char arithmetic[256];

    if (threads == 0 || threads > MAX_BLOCK_THREADS)
        return PASSED;
    const uint32_t cap = lbi_ptxas_register_allowance(arch->limits, decision->after).cap;
    const uint32_t fit = lbi_nvidia_registers_that_fit(arch->limits, threads, 1);
    if (cap <= fit)
        return PASSED;
    describe_registers(arch, threads, cap, arithmetic, sizeof arithmetic);
    if (is_required)
        analysis->refused = true;
    lbi_diag_begin(analysis->ctx, is_required ? AS_ERROR : AS_WARNING, DIAG_REGISTER_FILE, at,
                   "with .maxnreg %" PRIu32 ", '%s' may not launch with its %" PRIu64
                   " threads: %s",
                   cap, kernel_label(kernel), threads, arithmetic);
    lbi_diag_note(analysis->ctx, at,
                  ".maxnreg overrides the thread bound; the most that fits is %" PRIu32, fit);
    end_finding(analysis, decision->asked_at[LB_MAX_REGISTERS]);
    return REPORTED;
}

static enum check_result check_cluster_size(struct analysis *analysis,
                                            const struct decision *decision,
                                            const struct nvidia_arch *arch)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const enum lb_key key = bound_is_set(decision->after[LB_REQUIRED_CLUSTER_BLOCKS])
                                ? LB_REQUIRED_CLUSTER_BLOCKS
                                : LB_MAX_CLUSTER_BLOCKS;
    const uint64_t blocks = lbi_bound_product(decision->after[key]);

    if (arch->limits->cluster == 0 || blocks <= arch->limits->cluster)
        return PASSED;
    begin_warning(analysis, DIAG_CLUSTER_SIZE, kernel_place(kernel, key),
                  "%s %s of '%s' is %" PRIu64
                  " blocks, above the portable cluster size of %" PRIu32,
                  kernel_key(kernel, key), BOUND_TEXT(decision->after[key]), kernel_label(kernel),
                  blocks, arch->limits->cluster);
    end_finding(analysis, decision->asked_at[key]);
    return REPORTED;
}

static void check_each_arch(struct analysis *analysis, const struct decision *decision,
                            arch_check *check)
{
    const struct nvidia_arch *arch = NULL;

    for (size_t at = 0; (arch = lbi_ptxas_next_arch(analysis->target, analysis->kernel, &at));)
        if (check(analysis, decision, arch) == REPORTED)
            return;
}

static void check(struct analysis *analysis, const struct decision *decision)
{
    static arch_check *const arch_checks[] = {check_min_blocks, check_register_range,
                                              check_register_file, check_cluster_size};

    check_isa(analysis, decision);
    check_cluster_directives(analysis, decision);
    check_min_blocks_has_threads(analysis, decision);
    for (size_t i = 0; i < COUNT_OF(arch_checks) && !analysis->refused; i++)
        check_each_arch(analysis, decision, arch_checks[i]);
    if (analysis->kernel->module->has_machine_code && analysis_has_flag(analysis, LB_AUDIT))
        lbi_cubin_audit(analysis, decision);
}

const struct vendor_policy *lbi_nvidia_policy(void)
{
    static const struct vendor_policy policy = {
        .thread_hazard = "the compiler may have removed range checks on %tid",
        .shared_memory = "shared memory",
        .spill_unit = "spill and refill instructions",
        .explain_registers = explain_registers,
        .required_replaces_maximum = true,
        .drops_zero = true,
        .lacks = lacks,
        .complete = complete,
        .check_block = check_block,
        .check = check,
    };
    return &policy;
}

void lbi_nvidia_check_target(struct lb_ctx *ctx, const struct module *module,
                             const struct target *target, struct lb_location at)
{
    const uint32_t needed = lbi_nvidia_arch_isa(&module->target);

    if (module->isa < needed) {
        lbi_diag_begin(ctx, AS_ERROR, DIAG_ISA_VERSION, at,
                       ".target %s needs .version " ISA_FORMAT " or later, not " ISA_FORMAT,
                       module->arch, ISA_ARGS(needed), ISA_ARGS(module->isa));
        lbi_diag_remedy(ctx, REMEDY_SET_TARGET, module->arch);
        lbi_diag_end(ctx);
    }
    for (size_t i = 0; i < target->arch_count; i++)
        if (!lbi_nvidia_arch_accepts(&target->arches[i], &module->target))
            diag_report(ctx, AS_ERROR, DIAG_ARCH_MISMATCH, at,
                        "ptxas cannot assemble .target %s for %s", module->arch,
                        target->arches[i].name);
}
