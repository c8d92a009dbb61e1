/* A bound cures spills only if it is what holds the registers down, and only as far as a block can
 * still launch. So the advice goes by the cap that the code reached. */
#include "policy/spills.h"

#include <stdio.h>

#include "model/fit.h"
#include "policy/waves.h"

struct spill_words lbi_spills_describe(const struct analysis *analysis)
{
    const struct resources *resources = &analysis->kernel->resources;
    const uint32_t vector = known_vector_spills(resources);
    const uint32_t scalar = known_scalar_spills(resources);
    const char *unit = analysis->vendor->spill_unit;
    struct spill_words words;

    if (scalar == 0)
        (void)snprintf(words.text, sizeof words.text, "%" PRIu32 " %s", vector, unit);
    else if (vector == 0)
        (void)snprintf(words.text, sizeof words.text, "%" PRIu32 " spilled SGPRs", scalar);
    else
        (void)snprintf(words.text, sizeof words.text,
                       "%" PRIu32 " %s and %" PRIu32 " spilled SGPRs", vector, unit, scalar);
    return words;
}

static uint64_t compiled_threads(const struct lb_kernel *kernel)
{
    return smaller(kernel_threads_before(kernel), MAX_BLOCK_THREADS);
}

/* Whether a lower max_threads is possible, for all that the file and the rules say. */
static bool may_lower_bound(const struct lb_kernel *kernel)
{
    for (size_t i = 0; i < kernel->launch_count; i++)
        if (kernel->launches[i].threads >= compiled_threads(kernel))
            return false;
    return !bound_is_set(kernel_before(kernel, LB_REQUIRED_THREADS));
}

static void note_no_bound_helps(const struct analysis *analysis)
{
    lbi_diag_note(analysis->ctx, analysis->kernel->place,
                  "no bound can give it more registers; it has to hold fewer values at once");
}

/* For code that has all the registers which its block size leaves. */
static void note_capped_by_block(const struct analysis *analysis, uint32_t cap)
{
    const struct lb_kernel *kernel = analysis->kernel;

    lbi_diag_note(analysis->ctx, kernel->place,
                  "it was compiled for blocks of %" PRIu64 " threads, which leave each %" PRIu32
                  " registers; %s",
                  compiled_threads(kernel), cap,
                  may_lower_bound(kernel)
                      ? "if it gets smaller blocks, compile it with a lower max_threads"
                      : "it needs a smaller block, or has to hold fewer values at once");
}

static void advise_nvidia(const struct analysis *analysis, const struct nvidia_limits *gpu)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const uint32_t cap = kernel->register_cap;
    const uint64_t threads = compiled_threads(kernel);
    const uint32_t most =
        threads > 0 ? lbi_nvidia_registers_that_fit(gpu, threads, 1) : MAX_THREAD_REGISTERS;

    /* Unless it has a min_blocks, ptxas aims at an occupancy of its own choosing. */
    if (round_up(kernel->resources.registers, REGISTER_STEP) < cap)
        lbi_diag_note(analysis->ctx, kernel->place,
                      "it is below its cap of %" PRIu32 " registers, so ptxas chose these spills, "
                      "most often to fit another block; that may well be faster",
                      cap);
    else if (cap < most)
        lbi_diag_note(analysis->ctx, kernel->place,
                      "its bounds or options cap it at %" PRIu32 " registers; %s would give it up "
                      "to %" PRIu32,
                      cap,
                      threads > 0 ? "a lower min_blocks or a higher max_registers"
                                  : "a higher max_registers",
                      most);
    else if (most < MAX_THREAD_REGISTERS)
        note_capped_by_block(analysis, most);
    else
        note_no_bound_helps(analysis);
}

static void advise_amd(const struct analysis *analysis, const struct amdgpu_limits *gpu)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const uint32_t waves = lbi_fit_waves_of_group(kernel, compiled_threads(kernel));
    const uint32_t most = lbi_fit_vgprs_for_waves(kernel, waves);
    const uint64_t allocated = round_up(kernel->resources.registers, gpu->vgpr_step);

    if (known_vector_spills(&kernel->resources) == 0)
        lbi_diag_note(
            analysis->ctx, kernel->place,
            "a thread bound gives it no more SGPRs; it has to hold fewer uniform values at once");
    else if (allocated < smaller(most, MOST_VGPRS))
        lbi_diag_note(analysis->ctx, kernel->place,
                      "its blocks would leave it %" PRIu64 " registers; if it has a waves_per_eu, "
                      "compile it with a lower one",
                      smaller(most, MOST_VGPRS));
    else if (waves > 1 && allocated >= most &&
             (most < MOST_VGPRS || recorded_or_zero(kernel->resources.accumulator_registers) > 0))
        note_capped_by_block(analysis, most);
    else
        note_no_bound_helps(analysis);
}

/* Much sound code has a stack, if only for sinf or printf. So this is no warning, and it is only
 * for those who ask about spills by name. */
static void explain_stack(const struct analysis *analysis, const struct lb_stack_use *use)
{
    const struct lb_kernel *kernel = analysis->kernel;
    char size[32] = "an unknown amount";

    if (!use->remark || !analysis->ctx->was_named[DIAG_SPILLS])
        return;
    if (kernel->resources.stack_bytes != LB_NOT_RECORDED)
        (void)snprintf(size, sizeof size, "%" PRIu32 " bytes", kernel->resources.stack_bytes);
    diag_report(analysis->ctx, AS_NOTE, DIAG_SPILLS, kernel->place, "'%s' needs %s of stack; %s",
                kernel_label(kernel), size, use->remark);
}

static void note_lines(const struct analysis *analysis, const struct lb_stack_use *use)
{
    for (size_t i = 0; i < use->line_count; i++) {
        const struct lb_spill_line *line = &use->lines[i];
        lbi_diag_note(analysis->ctx, (struct lb_location){.file = line->file, .line = line->line},
                      "%" PRIu32 " of them %s on this line", line->spills,
                      line->spills == 1 ? "is" : "are");
    }
    if (use->remark)
        lbi_diag_note(analysis->ctx, analysis->kernel->place, "%s", use->remark);
}

void lbi_spills_check(const struct analysis *analysis)
{
    const struct lb_kernel *kernel = analysis->kernel;
    const struct resources *resources = &kernel->resources;
    const bool has_registers = resources->registers != LB_NOT_RECORDED;
    char registers[48] = "";
    struct lb_stack_use use = {.size = sizeof use};

    if (!analysis->ctx->enabled[DIAG_SPILLS] || analysis->ctx->muted[DIAG_SPILLS])
        return;
    if (lbi_kernel_stack_use(kernel, &use) != LB_OK)
        return;
    if (known_spills(resources) == 0) {
        explain_stack(analysis, &use);
        return;
    }
    if (has_registers)
        (void)snprintf(registers, sizeof registers, ", with %" PRIu32 " registers in use",
                       resources->registers);
    begin_warning(analysis, DIAG_SPILLS, kernel->place, "'%s' has %s%s", kernel_label(kernel),
                  lbi_spills_describe(analysis).text, registers);
    if (has_registers && kernel->module->target.limits)
        advise_nvidia(analysis, kernel->module->target.limits);
    else if (has_registers && lbi_fit_amdgpu(kernel))
        advise_amd(analysis, lbi_fit_amdgpu(kernel));
    note_lines(analysis, &use);
    lbi_diag_end(analysis->ctx);
}
