/* LLVM turns "amdgpu-waves-per-eu"="MIN,MAX" into registers, and records nothing else of it:
 *
 *   MIN  caps the VGPRs, so that so many waves fit a SIMD. The kernel spills if it needs more
 *   MAX  pads the descriptor's VGPRs, so that no more waves fit
 *
 * It ignores the attribute if MIN is below the waves of one group of the flat maximum, and cannot
 * meet a MIN above what the LDS allows (AMDGPUSubtarget::getEffectiveWavesPerEU).
 * tests/oracle/test_audits.py holds this file to clang. */
#include "policy/waves.h"

#include "model/fit.h"

static uint64_t flat_size(const struct decision *decision)
{
    const uint64_t stated = lbi_bound_product(decision->after[LB_MAX_THREADS]);
    return stated > 0 ? smaller(stated, MAX_BLOCK_THREADS) : MAX_BLOCK_THREADS;
}

/* LB_NOT_RECORDED if the GPU or the LDS is not known. */
static uint32_t most_waves(const struct analysis *analysis, const struct decision *decision)
{
    const uint64_t most = flat_size(decision);
    const bool is_exact = bound_is_set(decision->after[LB_REQUIRED_THREADS]);

    return lbi_fit_most_waves(
        analysis->kernel,
        is_exact ? most : smaller(larger(analysis->ir_least.value.dim[0], 1), most), most);
}

void lbi_waves_clamp(const struct analysis *analysis, struct decision *decision)
{
    struct bound *waves = &decision->after[LB_WAVES_PER_EU];

    if (!analysis_has_flag(analysis, LB_CLAMP) || !bound_is_set(*waves) ||
        !lbi_fit_amdgpu(analysis->kernel))
        return;
    waves->dim[0] = (uint32_t)smaller(waves->dim[0], larger(most_waves(analysis, decision), 1));
    if (waves->dim[1] != LB_NO_MAXIMUM)
        waves->dim[1] = (uint32_t)smaller(waves->dim[1], lbi_fit_amdgpu(analysis->kernel)->waves);
}

static void report_too_many(const struct analysis *analysis, enum diag_level level,
                            const struct setting *request, uint32_t most)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct lb_location at = kernel_place(kernel, LB_WAVES_PER_EU);

    lbi_diag_begin(analysis->ctx, level, DIAG_WAVES_PER_EU, at,
                   "waves_per_eu %s of '%s' cannot be met: %s on %s",
                   VALUE_TEXT(LB_WAVES_PER_EU, request->value), kernel_label(kernel),
                   most < lbi_fit_amdgpu(kernel)->waves ? "its LDS and group size allow fewer waves"
                                                        : "a SIMD holds fewer waves",
                   kernel->module->arch);
    lbi_diag_note(analysis->ctx, at, "the most that fits is %" PRIu32, most);
    lbi_diag_remedy(analysis->ctx, REMEDY_CLAMP, "");
    end_finding(analysis, request->place);
}

static void check_request_in_ir(const struct analysis *analysis, const struct decision *decision)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct setting *request = &analysis->request[LB_WAVES_PER_EU];
    const uint32_t asked = decision->after[LB_WAVES_PER_EU].dim[0];

    if (request->verb != VERB_SET || !lbi_fit_amdgpu(kernel))
        return;
    const uint32_t fewest = lbi_fit_waves_of_group(kernel, flat_size(decision));
    const uint32_t most = most_waves(analysis, decision);
    if (asked > most) {
        report_too_many(analysis, analysis_mismatch_level(analysis), request, most);
    } else if (asked < fewest) {
        begin_warning(analysis, DIAG_WAVES_PER_EU, kernel_place(kernel, LB_WAVES_PER_EU),
                      "the compiler will ignore waves_per_eu %s of '%s': a group of %" PRIu64
                      " threads puts %" PRIu32 " waves on each SIMD; lower max_threads too",
                      VALUE_TEXT(LB_WAVES_PER_EU, request->value), kernel_label(kernel),
                      flat_size(decision), fewest);
        end_finding(analysis, request->place);
    }
}

/* Whether the kernel spills though it stopped at a cap for more waves than `waves`. With AGPRs in
 * use, LLVM may have split the cap between the two kinds, and the total tells nothing. */
static bool spills_under_lower_cap(const struct lb_kernel *kernel, uint32_t waves)
{
    const struct resources *resources = &kernel->resources;
    const uint64_t cap = smaller(lbi_fit_vgprs_for_waves(kernel, waves), MOST_VGPRS);

    if (recorded_or_zero(resources->noted_spills) == 0 ||
        recorded_or_zero(resources->accumulator_registers) > 0)
        return false;
    while (++waves <= lbi_fit_amdgpu(kernel)->waves)
        if (lbi_fit_vgprs_for_waves(kernel, waves) < cap)
            return resources->registers <= lbi_fit_vgprs_for_waves(kernel, waves);
    return false;
}

/* Whether the VGPRs let more than `waves` fit, though padding could have prevented that. */
static bool lacks_padding(const struct lb_kernel *kernel, uint32_t waves, uint32_t most)
{
    if (waves >= most)
        return false;
    const uint32_t cap = lbi_fit_vgprs_for_waves(kernel, waves);
    const uint32_t next_cap = lbi_fit_vgprs_for_waves(kernel, waves + 1);
    /* RDNA's register file is larger than what one wave can be given. */
    const bool can_pad = next_cap < MOST_VGPRS || !lbi_fit_amdgpu(kernel)->has_wgp;
    return can_pad && next_cap < cap && kernel->resources.registers <= next_cap;
}

static void report_not_applied(const struct analysis *analysis, const struct setting *request,
                               const char *evidence)
{
    const struct lb_kernel *kernel = analysis->kernel;

    lbi_diag_begin(analysis->ctx, AS_ERROR, DIAG_WAVES_PER_EU, kernel->place,
                   "'%s' was not compiled %s waves_per_eu%s%s: it has %" PRIu32 " VGPRs, %s",
                   kernel_label(kernel), request->verb == VERB_SET ? "for" : "without",
                   request->verb == VERB_SET ? " " : "",
                   request->verb == VERB_SET ? VALUE_TEXT(LB_WAVES_PER_EU, request->value) : "",
                   kernel->resources.registers, evidence);
    end_finding(analysis, request->place);
}

static void audit_machine_code(const struct analysis *analysis, const struct decision *decision,
                               const struct setting *request)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const uint32_t most = lbi_fit_amdgpu(kernel) ? most_waves(analysis, decision) : LB_NOT_RECORDED;

    if (most == LB_NOT_RECORDED || kernel->resources.registers == LB_NOT_RECORDED) {
        begin_unchecked(analysis, lb_key_name(LB_WAVES_PER_EU),
                        lbi_fit_amdgpu(kernel) ? "the file does not record its registers or its LDS"
                                               : "the limits of its GPU are not known");
        end_finding(analysis, request->place);
        return;
    }
    const bool is_set = request->verb == VERB_SET;
    const uint32_t fewest = lbi_fit_waves_of_group(kernel, flat_size(decision));
    const uint32_t asked = is_set ? request->value.dim[0] : 1;
    const uint32_t least = (uint32_t)larger(smaller(asked, most), fewest);

    if (asked > most && !analysis_has_flag(analysis, LB_CLAMP))
        report_too_many(analysis, AS_ERROR, request, most);
    else if (is_set && kernel->resources.registers > lbi_fit_vgprs_for_waves(kernel, least))
        report_not_applied(analysis, request, "too many for so many waves");
    else if (spills_under_lower_cap(kernel, least))
        report_not_applied(analysis, request, "and spills, though it could have had more");
    else if (is_set && lacks_padding(kernel, request->value.dim[1], most))
        report_not_applied(analysis, request, "which let more waves fit");
}

void lbi_waves_check(const struct analysis *analysis, const struct decision *decision)
{
    const struct setting *request = analysis_firm_request(analysis, LB_WAVES_PER_EU);

    if (!analysis->kernel->module->has_machine_code)
        check_request_in_ir(analysis, decision);
    else if (request && analysis_has_flag(analysis, LB_AUDIT))
        audit_machine_code(analysis, decision, request);
}
