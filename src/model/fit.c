/* A block launches only if all of it fits at once: on one SM, or on one CU or WGP. Registers and
 * shared memory are what can run out. tests/oracle holds these rules to NVIDIA's cuda_occupancy.h,
 * and to the register caps that llc applies for each flat size. */
#include "model/fit.h"

#include "model/shape.h"

const struct amdgpu_limits *lbi_fit_amdgpu(const struct lb_kernel *kernel)
{
    if (kernel->module->vendor != LB_AMD)
        return NULL;
    return lbi_amdgpu_limits_find(slice_of(kernel->module->arch), kernel->resources.wave_size);
}

static const struct nvidia_limits *nvidia_gpu(const struct lb_kernel *kernel)
{
    return kernel->module->has_machine_code ? kernel->module->target.limits : NULL;
}

/* Those over which the waves of one group are spread. */
static uint32_t simds_of_group(const struct amdgpu_limits *gpu, const struct resources *resources)
{
    return gpu->has_wgp && resources->cu_mode ? gpu->simds / 2 : gpu->simds;
}

static uint32_t nvidia_threads(const struct nvidia_limits *gpu, uint32_t registers)
{
    uint32_t threads = MAX_BLOCK_THREADS;

    while (threads > 0 && lbi_nvidia_registers_that_fit(gpu, threads, 1) < registers)
        threads -= WARP_THREADS;
    return threads;
}

static uint32_t amdgpu_threads(const struct amdgpu_limits *gpu, const struct resources *resources)
{
    const uint64_t allocated = round_up(larger(resources->registers, 1), gpu->vgpr_step);
    const uint64_t waves = gpu->vgprs / allocated * simds_of_group(gpu, resources);

    return (uint32_t)smaller(waves * gpu->wave_size, MAX_BLOCK_THREADS);
}

uint32_t lbi_fit_threads(const struct lb_kernel *kernel)
{
    if (kernel->resources.registers == LB_NOT_RECORDED)
        return LB_NOT_RECORDED;
    if (nvidia_gpu(kernel))
        return nvidia_threads(nvidia_gpu(kernel), kernel->resources.registers);
    const struct amdgpu_limits *gpu = lbi_fit_amdgpu(kernel);
    return gpu ? amdgpu_threads(gpu, &kernel->resources) : LB_NOT_RECORDED;
}

uint32_t lbi_fit_shared_bytes(const struct lb_kernel *kernel)
{
    if (nvidia_gpu(kernel))
        return nvidia_gpu(kernel)->block_kb * 1024;
    const struct amdgpu_limits *gpu = lbi_fit_amdgpu(kernel);
    return gpu ? amdgpu_group_lds(gpu) : LB_NOT_RECORDED;
}

static bool exceeds_shared(const struct lb_kernel *kernel, uint32_t dynamic_shared)
{
    const uint64_t bytes =
        (uint64_t)recorded_or_zero(kernel->resources.shared_bytes) + dynamic_shared;

    if (bytes == 0)
        return false;
    const uint32_t limit = lbi_fit_shared_bytes(kernel);
    return limit != LB_NOT_RECORDED && bytes > limit;
}

bool lbi_fit_is_exceeded(const struct lb_kernel *kernel, uint64_t threads, uint32_t dynamic_shared)
{
    if (exceeds_shared(kernel, dynamic_shared))
        return true;
    return threads > 0 && threads > lbi_fit_threads(kernel);
}

static bool has_unknown_thread_bound(const struct lb_kernel *kernel)
{
    return kernel_has_unknown(kernel, LB_MAX_THREADS) ||
           kernel_has_unknown(kernel, LB_REQUIRED_THREADS);
}

uint32_t lbi_fit_launchable_threads(const struct lb_kernel *kernel,
                                    const struct bound bounds[KEY_COUNT])
{
    const uint32_t by_registers = lbi_fit_threads(kernel);
    const uint64_t bound = lbi_bounds_threads(bounds);

    if (exceeds_shared(kernel, 0))
        return 0;
    if (by_registers == LB_NOT_RECORDED || has_unknown_thread_bound(kernel))
        return LB_NOT_RECORDED;
    if (bound_is_set(bounds[LB_REQUIRED_THREADS]) && bound > by_registers)
        return 0;
    return bound > 0 ? (uint32_t)smaller(bound, by_registers) : by_registers;
}

bool lbi_fit_maximum_is_exceeded(const struct lb_kernel *kernel,
                                 const struct bound bounds[KEY_COUNT])
{
    if (has_unknown_thread_bound(kernel))
        return false;
    return smaller(lbi_bounds_threads(bounds), MAX_BLOCK_THREADS) > lbi_fit_threads(kernel);
}

static bool bounds_refuse(const struct bound bounds[KEY_COUNT], const struct launch *launch)
{
    FOR_EACH_KEY (key)
        if (lbi_shape_breaks_launch(key, bounds[key], launch))
            return true;
    return false;
}

bool lbi_fit_is_unfit(const struct lb_kernel *kernel, const struct bound bounds[KEY_COUNT],
                      const struct launch *launch)
{
    if (bounds_refuse(bounds, launch))
        return true;
    if (!kernel->module->has_machine_code)
        return false;
    return lbi_shape_why_refused(kernel->module, launch) ||
           lbi_fit_is_exceeded(kernel, launch->threads, kernel_dynamic_shared(kernel, launch));
}

uint32_t lbi_fit_unfit_launches(const struct lb_kernel *kernel,
                                const struct bound bounds[KEY_COUNT])
{
    uint32_t count = 0;

    if (!lbi_fit_hottest_launch(kernel))
        return LB_NOT_RECORDED;
    for (size_t i = 0; i < kernel->launch_count; i++)
        if (lbi_fit_is_unfit(kernel, bounds, &kernel->launches[i]))
            count++;
    return count;
}

const struct launch *lbi_fit_hottest_launch(const struct lb_kernel *kernel)
{
    const struct launch *hottest = NULL;

    for (size_t i = 0; i < kernel->launch_count; i++) {
        const struct launch *launch = &kernel->launches[i];
        if (launch->threads == 0)
            continue;
        if (!hottest || launch->ns > hottest->ns ||
            (launch->ns == hottest->ns && launch->count > hottest->count))
            hottest = launch;
    }
    return hottest;
}

bool lbi_fit_occupancy_at(const char *arch, const struct resources *resources, uint32_t threads,
                          uint32_t dynamic_shared, struct lb_occupancy *occupancy)
{
    const uint64_t shared = (uint64_t)resources->shared_bytes + dynamic_shared;
    const struct lb_resources block = {.size = sizeof block,
                                       .threads = threads,
                                       .registers = resources->registers,
                                       .shared_bytes = (uint32_t)smaller(shared, UINT32_MAX),
                                       .barriers = recorded_or_zero(resources->barriers),
                                       .scalar_registers =
                                           recorded_or_zero(resources->scalar_registers),
                                       .wave_size = recorded_or_zero(resources->wave_size),
                                       .cu_mode = resources->cu_mode};

    if (resources->registers == LB_NOT_RECORDED || resources->shared_bytes == LB_NOT_RECORDED)
        return false;
    *occupancy = (struct lb_occupancy){.size = sizeof *occupancy};
    return lb_occupancy_compute(arch, &block, occupancy) == LB_OK;
}

bool lbi_fit_occupancy(const struct lb_kernel *kernel, const struct bound bounds[KEY_COUNT],
                       struct lb_occupancy *occupancy)
{
    const struct launch *launch = lbi_fit_hottest_launch(kernel);
    const uint32_t threads =
        launch ? launch->threads : (uint32_t)smaller(lbi_bounds_threads(bounds), MAX_BLOCK_THREADS);
    const uint32_t dynamic_shared = launch ? kernel_dynamic_shared(kernel, launch) : 0;

    if (!lbi_fit_occupancy_at(kernel->module->arch, &kernel->resources, threads, dynamic_shared,
                              occupancy))
        return false;
    if (occupancy->blocks > 0 && launch && bounds_refuse(bounds, launch)) {
        occupancy->blocks = occupancy->waves = occupancy->percent = 0;
        occupancy->limit = "bound";
    }
    return true;
}

uint32_t lbi_fit_waves_of_group(const struct lb_kernel *kernel, uint64_t threads)
{
    const struct amdgpu_limits *gpu = lbi_fit_amdgpu(kernel);
    const uint64_t at_once = (uint64_t)simds_of_group(gpu, &kernel->resources) * gpu->wave_size;

    return (uint32_t)(round_up(larger(threads, 1), at_once) / at_once);
}

uint32_t lbi_fit_vgprs_for_waves(const struct lb_kernel *kernel, uint32_t waves)
{
    const struct amdgpu_limits *gpu = lbi_fit_amdgpu(kernel);

    if (!gpu || waves == 0 || waves > gpu->waves)
        return LB_NOT_RECORDED;
    return gpu->vgprs / waves / gpu->vgpr_step * gpu->vgpr_step;
}

static uint32_t waves_without_registers(const struct lb_kernel *kernel, uint64_t threads)
{
    const struct lb_resources group = {.size = sizeof group,
                                       .threads =
                                           (uint32_t)smaller(larger(threads, 1), MAX_BLOCK_THREADS),
                                       .shared_bytes = kernel->resources.shared_bytes,
                                       .wave_size = kernel->resources.wave_size,
                                       .cu_mode = kernel->resources.cu_mode};
    struct lb_occupancy occupancy = {.size = sizeof occupancy};

    if (lb_occupancy_compute(kernel->module->arch, &group, &occupancy) != LB_OK)
        return LB_NOT_RECORDED;
    return occupancy.waves;
}

/* LLVM's getOccupancyWithWorkGroupSizes likewise looks at the two ends of the range. */
uint32_t lbi_fit_most_waves(const struct lb_kernel *kernel, uint64_t least_threads,
                            uint64_t most_threads)
{
    if (!lbi_fit_amdgpu(kernel) || kernel->resources.shared_bytes == LB_NOT_RECORDED)
        return LB_NOT_RECORDED;
    return (uint32_t)larger(waves_without_registers(kernel, least_threads),
                            waves_without_registers(kernel, most_threads));
}
