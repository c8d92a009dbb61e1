/* AMDGPU's part of the policy. In AMD's words, a block is a work-group, a thread a work-item, and
 * the maximum of threads the flat work-group size. Both bounds may stand together. */
#include "policy/amd.h"

#include <stdio.h>

#include "model/fit.h"
#include "policy/waves.h"

static void check_mandatory_keys(struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;

    FOR_EACH_KEY (key) {
        if (!(kernel_spelling(kernel, key)->conditions & MANDATORY) ||
            kernel->declared[key].count > 0 || bound_is_set(decision->after[key]))
            continue;
        begin_refusal(analysis, DIAG_INVALID_VALUE, kernel->place,
                      "'%s' has no %s, which is mandatory", kernel_label(kernel),
                      kernel_key(kernel, key));
        lbi_diag_end(analysis->ctx);
    }
}

/* With no local size from the caller, and always in HIP, the runtime takes the required size
 * without checking that it divides the grid. */
static void check_partial_group(const struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct bound required = decision->after[LB_REQUIRED_THREADS];

    if (!kernel->assumes_full_groups || lbi_bound_product(required) <= 1 ||
        bound_equal(required, kernel_before(kernel, LB_REQUIRED_THREADS)))
        return;
    begin_warning(analysis, DIAG_PARTIAL_GROUP, kernel->place,
                  "'%s' was compiled for full groups, so it computes wrong sizes if %s %s does not "
                  "divide the grid",
                  kernel_label(kernel), kernel_key(kernel, LB_REQUIRED_THREADS),
                  BOUND_TEXT(required));
    lbi_diag_note(analysis->ctx, kernel->place,
                  "HIP does not check that, nor does OpenCL for a launch with no local size");
    end_finding(analysis, decision->asked_at[LB_REQUIRED_THREADS]);
}

static bool changes_registers(const struct lb_kernel *kernel, const struct decision *decision,
                              enum lb_key key)
{
    return lbi_key(key)->role != ROLE_HINT && bound_is_set(decision->after[key]) &&
           !bound_equal(decision->after[key], kernel_before(kernel, key));
}

/* Each function gets its registers by its own attributes, which the optimiser derives from its
 * callers'. llc alone does not derive them again. */
static void check_callees(const struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;
    bool has_new_bound = false;

    FOR_EACH_KEY (key)
        has_new_bound = has_new_bound || changes_registers(kernel, decision, key);
    if (!has_new_bound || !kernel->module->is_optimised_ir || kernel->callee.length == 0)
        return;
    struct names callee = lbi_names_new(analysis->ctx);
    lbi_names_set(&callee, kernel->callee);
    begin_warning(analysis, DIAG_CALLEES, kernel->place,
                  "'%s' calls '%s', which keeps the registers that it was given for the old bounds",
                  kernel_label(kernel), lbi_names_label(&callee));
    lbi_diag_note(
        analysis->ctx, kernel->place,
        "edit the IR before it is optimised (clang -Xclang -disable-llvm-passes), and bound "
        "every kernel that calls it");
    lbi_diag_end(analysis->ctx);
    lbi_names_free(&callee);
}

/* The compiler takes its register cap from the flat size, and clang sets that to the product of a
 * required size. So in IR a required size does the same, even over a requested maximum. */
static void complete(const struct analysis *analysis, struct decision *decision)
{
    const struct setting *required = &analysis->request[LB_REQUIRED_THREADS];

    if (analysis->kernel->module->dialect != DIALECT_AMDGPU_IR)
        return;
    if (required->verb == VERB_SET) {
        decision->after[LB_MAX_THREADS] = bound_count(lbi_bound_product(required->value));
        decision->asked_at[LB_MAX_THREADS] = required->place;
    }
    lbi_waves_clamp(analysis, decision);
}

static void check(struct analysis *analysis, const struct decision *decision)
{
    check_mandatory_keys(analysis, decision);
    check_partial_group(analysis, decision);
    check_callees(analysis, decision);
    lbi_waves_check(analysis, decision);
}

static void explain_registers(const struct lb_kernel *kernel, uint64_t threads, char *out,
                              size_t capacity)
{
    const struct amdgpu_limits *gpu = lbi_fit_amdgpu(kernel);
    const uint64_t waves = lbi_fit_waves_of_group(kernel, threads);
    const uint64_t each = round_up(kernel->resources.registers, gpu->vgpr_step);

    (void)snprintf(out, capacity,
                   "%" PRIu64 " waves per SIMD x %" PRIu64 " = %" PRIu64
                   " VGPRs%s, but a SIMD of %s has %" PRIu32,
                   waves, each, waves * each,
                   each == kernel->resources.registers ? "" : " (as allocated)", gpu->name,
                   gpu->vgprs);
}

const struct vendor_policy *lbi_amd_policy(void)
{
    static const struct vendor_policy policy = {
        .thread_hazard = "the compiler may have removed barriers and folded work-item ids",
        .wrong_size_hazard = "HIP would not fail, but silently run the required size in its place",
        .shared_memory = "LDS",
        .spill_unit = "spilled VGPRs",
        .explain_registers = explain_registers,
        .complete = complete,
        .check = check,
    };
    return &policy;
}
