#include "model/arch.h"

#include "base/text.h"

static const struct nvidia_limits nvidia_table[] = {
#include "nvidia-targets.inc"
};

static const struct amdgpu_limits amdgpu_table[] = {
#include "amdgpu-targets.inc"
};

struct slice lbi_arch_without_suffix(struct slice name)
{
    if (slice_starts(name, "gfx"))
        return slice_range(name, 0, slice_find(name, 0, ':'));
    if (name.length > 0 && is_letter(name.data[name.length - 1]))
        name.length--;
    return name;
}

bool lbi_nvidia_arch_parse(struct slice name, struct nvidia_arch *arch)
{
    const bool is_virtual = slice_starts(name, "compute_");
    const struct slice plain = lbi_arch_without_suffix(name);
    uint64_t sm = 0;

    if (!arch_has_nvidia_prefix(name) || name.length >= sizeof arch->name ||
        !lbi_text_digits(slice_from(plain, slice_find(plain, 0, '_') + 1), 10, &sm) || sm == 0 ||
        sm > 9999)
        return false;
    *arch = (struct nvidia_arch){
        .sm = (uint32_t)sm, .suffix = (char)slice_at(name, plain.length), .is_virtual = is_virtual};
    memcpy(arch->name, name.data, name.length);
    for (size_t i = 0; i < COUNT_OF(nvidia_table); i++)
        if (nvidia_table[i].sm == sm)
            arch->limits = &nvidia_table[i];
    return true;
}

uint32_t lbi_nvidia_arch_isa(const struct nvidia_arch *arch)
{
    if (!arch->limits)
        return 0;
    switch (arch->suffix) {
    case 0:
        return arch->limits->isa;
    case 'a':
        return arch->limits->isa_a;
    case 'f':
        return arch->limits->isa_f;
    default:
        return 0;
    }
}

bool lbi_nvidia_arch_accepts(const struct nvidia_arch *arch, const struct nvidia_arch *target)
{
    /* CUDA 13 renamed sm_101 to sm_110. */
    const uint32_t sm = target->sm == 101 && arch->sm == 110 ? 110 : target->sm;

    if (target->suffix == 'a')
        return arch->sm == sm && arch->suffix == 'a';
    if (target->suffix == 'f' && (arch->sm / 10 != sm / 10 || (sm == 101) != (arch->sm == 101)))
        return false;
    return arch->sm >= sm;
}

uint32_t lbi_nvidia_blocks_that_fit(const struct nvidia_limits *limits, uint64_t threads)
{
    if (threads == 0 || threads > limits->threads)
        return 0;
    return (uint32_t)smaller(limits->blocks, limits->threads / round_up(threads, WARP_THREADS));
}

/* ptxas deals warps to four partitions of the register file, on every target. */
static uint64_t registers_in_file(uint32_t file, uint64_t warps)
{
    return file / (WARP_THREADS * round_up(warps, 4)) / REGISTER_STEP * REGISTER_STEP;
}

uint32_t lbi_nvidia_registers_that_fit(const struct nvidia_limits *limits, uint64_t threads,
                                       uint32_t blocks)
{
    const uint64_t warps = round_up(threads, WARP_THREADS) / WARP_THREADS;
    const uint64_t fit = smaller(registers_in_file(limits->sm_regs, warps * blocks),
                                 registers_in_file(limits->block_regs, warps));
    return (uint32_t)smaller(fit, MAX_THREAD_REGISTERS);
}

const struct amdgpu_limits *lbi_amdgpu_limits_find(struct slice name, uint32_t wave_size)
{
    const struct slice plain = lbi_arch_without_suffix(name);
    /* This runs for every kernel, and a comparison of a fixed length needs no call. */
    char padded[sizeof amdgpu_table[0].name] = "";

    if (plain.length == 0 || plain.length >= sizeof padded)
        return NULL;
    memcpy(padded, plain.data, plain.length);
    for (size_t i = 0; i < COUNT_OF(amdgpu_table); i++)
        if (amdgpu_table[i].wave_size == wave_size &&
            memcmp(padded, amdgpu_table[i].name, sizeof padded) == 0)
            return &amdgpu_table[i];
    return NULL;
}

const char *lbi_amdgpu_arch_name(uint32_t mach)
{
    for (size_t i = 0; i < COUNT_OF(amdgpu_table); i++)
        if (amdgpu_table[i].mach == mach)
            return amdgpu_table[i].name;
    return "";
}
