/* How many waves of a kernel a GPU holds at once, and what stops it holding more. */
#include "base/sized.h"
#include "model/arch.h"
#include "model/bounds.h"

struct tightest {
    uint64_t value;
    const char *cause;
};

/* Of equal limits, the first named is the cause. */
static void limit_to(struct tightest *tightest, uint64_t value, const char *cause)
{
    if (value < tightest->value)
        *tightest = (struct tightest){value, cause};
}

static uint64_t divide_up(uint64_t value, uint64_t divisor)
{
    return round_up(value, divisor) / divisor;
}

/* To the nearest, and a half up. */
static uint32_t percent_of(uint64_t waves, uint64_t slots)
{
    return (uint32_t)((200 * waves + slots) / (2 * slots));
}

static uint64_t blocks_by_registers(const struct nvidia_limits *gpu, const struct lb_resources *use)
{
    if (use->registers > lbi_nvidia_registers_that_fit(gpu, use->threads, 1))
        return 0;
    const uint64_t per_warp = round_up(use->registers, REGISTER_STEP) * WARP_THREADS;
    return gpu->sm_regs / gpu->partitions / per_warp * gpu->partitions /
           divide_up(use->threads, WARP_THREADS);
}

static struct lb_occupancy nvidia_occupancy(const struct nvidia_limits *gpu,
                                            const struct lb_resources *use)
{
    const uint64_t warps = divide_up(use->threads, WARP_THREADS);
    const uint64_t shared = round_up((uint64_t)use->shared_bytes + gpu->reserved, gpu->shared_step);
    const uint32_t max_warps = gpu->threads / WARP_THREADS;
    struct tightest blocks = {use->threads > MAX_BLOCK_THREADS ? 0 : max_warps / warps, "warps"};

    limit_to(&blocks, gpu->blocks, "blocks");
    if (use->registers > 0)
        limit_to(&blocks, blocks_by_registers(gpu, use), "registers");
    if (use->shared_bytes > gpu->block_kb * 1024)
        limit_to(&blocks, 0, "shared memory");
    else if (shared > 0)
        limit_to(&blocks, (uint64_t)gpu->shared_kb * 1024 / shared, "shared memory");
    if (gpu->barriers > 0 && use->barriers > 0)
        limit_to(&blocks, gpu->barriers / use->barriers, "barriers");
    return (struct lb_occupancy){.blocks = (uint32_t)blocks.value,
                                 .waves = (uint32_t)(blocks.value * warps),
                                 .max_waves = max_warps,
                                 .limit = blocks.cause,
                                 .percent = percent_of(blocks.value * warps, max_warps)};
}

static uint64_t waves_by_vgprs(const struct amdgpu_limits *gpu, uint32_t vgprs)
{
    return gpu->vgprs / round_up(larger(vgprs, 1), gpu->vgpr_step);
}

static uint64_t waves_by_sgprs(const struct amdgpu_limits *gpu, uint32_t sgprs)
{
    if (gpu->sgprs == 0)
        return gpu->waves;
    return gpu->sgprs / (round_up(sgprs, gpu->sgpr_step) + TRAP_HANDLER_SGPRS);
}

/* A group is resident whole or not at all, so wave slots that no further group can fill stay empty.
 * HIP counts so too, in ihipOccupancyMaxActiveBlocksPerMultiprocessor of clr's hip_platform.cpp.
 * The compiler's "Occupancy" does not, but the limit of each resource is the one that LLVM 23 has.
 */
static struct lb_occupancy amdgpu_occupancy(const struct amdgpu_limits *gpu,
                                            const struct lb_resources *use)
{
    const uint32_t divisor = gpu->has_wgp && use->cu_mode ? 2 : 1;
    const uint64_t simds = gpu->simds / divisor;
    const uint64_t slots = gpu->waves * simds;
    const uint64_t group_waves = divide_up(use->threads, gpu->wave_size);
    const uint64_t most = slots / group_waves;
    struct tightest groups = {most, most * group_waves < slots ? "group size" : "waves"};

    if (use->threads > MAX_BLOCK_THREADS)
        limit_to(&groups, 0, "group size");
    if (group_waves > 1)
        limit_to(&groups, gpu->barriers / divisor, "barriers");
    if (use->shared_bytes > amdgpu_group_lds(gpu))
        limit_to(&groups, 0, "LDS");
    else if (use->shared_bytes > 0)
        limit_to(&groups, gpu->lds / divisor / round_up(use->shared_bytes, gpu->lds_step), "LDS");
    /* These come last, since a compiler rounds the registers up to what the rest allows. */
    limit_to(&groups, waves_by_vgprs(gpu, use->registers) * simds / group_waves, "VGPRs");
    limit_to(&groups, waves_by_sgprs(gpu, use->scalar_registers) * simds / group_waves, "SGPRs");

    const uint64_t waves = groups.value * group_waves;
    return (struct lb_occupancy){.blocks = (uint32_t)groups.value,
                                 .waves = (uint32_t)divide_up(waves, simds),
                                 .max_waves = gpu->waves,
                                 .limit = groups.cause,
                                 .percent = percent_of(waves, slots)};
}

enum lb_status lb_occupancy_compute(const char *arch, const struct lb_resources *resources,
                                    struct lb_occupancy *occupancy)
{
    struct lb_resources use;
    struct lb_occupancy result;
    struct nvidia_arch nvidia;

    if (!arch || !sized_read(&use, sizeof use, resources) || use.threads == 0)
        return LB_ERR_USAGE;
    const struct amdgpu_limits *amdgpu = lbi_amdgpu_limits_find(slice_of(arch), use.wave_size);
    if (amdgpu)
        result = amdgpu_occupancy(amdgpu, &use);
    else if (lbi_nvidia_arch_parse(slice_of(arch), &nvidia) && nvidia.limits)
        result = nvidia_occupancy(nvidia.limits, &use);
    else
        return LB_ERR_USAGE;
    result.threads = use.threads;
    result.shared_bytes = use.shared_bytes;
    return sized_write(occupancy, &result, sizeof result) ? LB_OK : LB_ERR_USAGE;
}
