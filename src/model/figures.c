/* The public calls that give a compiled kernel's figures. */
#include "base/sized.h"
#include "model/fit.h"

enum lb_status lb_kernel_resources(const struct lb_kernel *kernel, enum lb_stage stage,
                                   struct lb_resources *resources)
{
    if (!kernel || !kernel->module->has_machine_code ||
        recorded_or_zero(kernel->resources.wave_size) == 0)
        return LB_ERR_USAGE;
    const struct resources *recorded = &kernel->resources;
    const struct lb_resources found = {
        .threads =
            (uint32_t)smaller(lbi_bounds_threads(kernel_bounds_at(kernel, stage).of), UINT32_MAX),
        .registers = recorded_or_zero(recorded->registers),
        .shared_bytes = recorded_or_zero(recorded->shared_bytes),
        .scalar_registers = recorded_or_zero(recorded->scalar_registers),
        .wave_size = recorded->wave_size,
        .cu_mode = recorded->cu_mode};
    return sized_write(resources, &found, sizeof found) ? LB_OK : LB_ERR_USAGE;
}

static bool has_unfit_launch(const struct lb_kernel *kernel, const struct bound bounds[KEY_COUNT])
{
    for (size_t i = 0; i < kernel->launch_count; i++)
        if (lbi_fit_is_unfit(kernel, bounds, &kernel->launches[i]))
            return true;
    return false;
}

enum lb_status lb_kernel_figures(const struct lb_kernel *kernel, enum lb_stage stage,
                                 struct lb_figures *figures)
{
    if (!kernel || !kernel->module->has_machine_code)
        return LB_ERR_USAGE;
    const struct resources *recorded = &kernel->resources;
    const struct kernel_bounds bounds = kernel_bounds_at(kernel, stage);
    const uint32_t launchable = lbi_fit_launchable_threads(kernel, bounds.of);
    const struct lb_figures found = {
        .registers = recorded->registers,
        .scalar_registers = recorded->scalar_registers,
        .shared_bytes = recorded->shared_bytes,
        .stack_bytes = recorded->stack_bytes,
        .spills = recorded->spills,
        .barriers = recorded->barriers,
        .scalar_spills = recorded->scalar_spills,
        .accumulator_registers = recorded->accumulator_registers,
        .wave_size = recorded->wave_size,
        .noted_registers = recorded->noted_registers,
        .noted_scalar_registers = recorded->noted_scalar_registers,
        .noted_spills = recorded->noted_spills,
        .noted_scalar_spills = recorded->noted_scalar_spills,
        .launchable_threads = launchable,
        .cannot_launch = launchable == 0 || lbi_fit_maximum_is_exceeded(kernel, bounds.of) ||
                         has_unfit_launch(kernel, bounds.of)};
    return sized_write(figures, &found, sizeof found) ? LB_OK : LB_ERR_USAGE;
}

enum lb_status lb_kernel_occupancy(const struct lb_kernel *kernel, enum lb_stage stage,
                                   struct lb_occupancy *occupancy)
{
    struct lb_occupancy found;

    if (!kernel || !lbi_fit_occupancy(kernel, kernel_bounds_at(kernel, stage).of, &found))
        return LB_ERR_USAGE;
    return sized_write(occupancy, &found, sizeof found) ? LB_OK : LB_ERR_USAGE;
}
