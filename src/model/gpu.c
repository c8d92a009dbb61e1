/* The public calls that describe a GPU, and say which code it takes. */
#include <stdio.h>

#include "base/sized.h"
#include "model/arch.h"
#include "model/arch_list.h"

/* The most VGPRs that one wave can address, with its AGPRs, and the smallest unit of allocation. */
enum { MOST_VGPRS_AND_AGPRS = 512, VGPR_STEP = 4 };

static bool describe(const char *arch, struct lb_gpu *gpu, struct nvidia_arch *nvidia)
{
    struct arch_name clean;

    *nvidia = (struct nvidia_arch){0};
    if (!arch || !lbi_arch_clean(lbi_text_trim(slice_of(arch)), &clean))
        return false;
    const struct slice name = slice_of(clean.text);
    if (lbi_nvidia_arch_parse(name, nvidia)) {
        *gpu = (struct lb_gpu){.vendor = LB_NVIDIA,
                               .has_limits = nvidia->limits != NULL,
                               .number = nvidia->sm,
                               .suffix = nvidia->suffix};
        (void)snprintf(gpu->name, sizeof gpu->name, "sm_%" PRIu32 "%.1s", nvidia->sm, &gpu->suffix);
        return true;
    }
    *gpu = (struct lb_gpu){.vendor = LB_AMD,
                           .has_limits = lbi_amdgpu_limits_find(name, 32) != NULL ||
                                         lbi_amdgpu_limits_find(name, 64) != NULL};
    (void)snprintf(gpu->name, sizeof gpu->name, "%.31s", clean.text);
    return true;
}

enum lb_status lb_gpu_describe(const char *arch, struct lb_gpu *gpu)
{
    struct lb_gpu found;
    struct nvidia_arch nvidia;

    if (!describe(arch, &found, &nvidia))
        return LB_ERR_USAGE;
    return sized_write(gpu, &found, sizeof found) ? LB_OK : LB_ERR_USAGE;
}

/* CUDA C++ Programming Guide, "Binary Compatibility". */
static bool runs_cubin(const struct nvidia_arch *gpu, const struct nvidia_arch *cubin)
{
    if (cubin->suffix == 'a')
        return cubin->sm == gpu->sm;
    return cubin->sm / 10 == gpu->sm / 10 && cubin->sm <= gpu->sm;
}

static bool takes(const char *gpu_name, const char *code_name,
                  bool (*nvidia_takes)(const struct nvidia_arch *, const struct nvidia_arch *))
{
    struct lb_gpu gpu;
    struct lb_gpu code;
    struct nvidia_arch nvidia_gpu;
    struct nvidia_arch nvidia_code;

    if (!describe(gpu_name, &gpu, &nvidia_gpu) || !describe(code_name, &code, &nvidia_code))
        return false;
    if (gpu.vendor == LB_NVIDIA && code.vendor == LB_NVIDIA)
        return nvidia_takes(&nvidia_gpu, &nvidia_code);
    return strcmp(gpu.name, code.name) == 0;
}

int lb_gpu_runs(const char *gpu, const char *arch)
{
    return takes(gpu, arch, runs_cubin);
}

int lb_gpu_compiles(const char *gpu, const char *target)
{
    return takes(gpu, target, lbi_nvidia_arch_accepts);
}

uint32_t lb_gpu_registers(const char *gpu, const struct lb_resources *resources, uint32_t blocks)
{
    struct lb_resources use;
    struct lb_occupancy occupancy = {.size = sizeof occupancy};

    if (!gpu || !sized_read(&use, sizeof use, resources))
        return 0;
    const bool is_nvidia = arch_has_nvidia_prefix(slice_of(gpu));
    const uint32_t step = is_nvidia ? REGISTER_STEP : VGPR_STEP;
    use.size = sizeof use;
    use.registers = is_nvidia ? MAX_THREAD_REGISTERS : MOST_VGPRS_AND_AGPRS;
    for (; use.registers > 0; use.registers = (use.registers - 1) / step * step) {
        if (lb_occupancy_compute(gpu, &use, &occupancy) != LB_OK)
            return 0;
        if (occupancy.blocks >= blocks)
            break;
    }
    return use.registers;
}
