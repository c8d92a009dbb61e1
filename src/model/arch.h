/* Architectures and their limits. The tables in data/ explain each column. */
#ifndef LB_MODEL_ARCH_H
#define LB_MODEL_ARCH_H

#include "base/slice.h"

/* These hold on every NVIDIA GPU in the table. */
enum {
    WARP_THREADS = 32,
    MAX_BLOCK_DEPTH = 64,
    MAX_THREAD_REGISTERS = 255,
    REGISTER_STEP = 8,
    FIRST_CLUSTER_SM = 90
};

/* An ISA is a PTX .version as 100 * major + minor, so 7.8 is 708. These print one. */
#define ISA_FORMAT "%" PRIu32 ".%" PRIu32
#define ISA_ARGS(isa) (isa) / 100, (isa) % 100

struct nvidia_limits {
    uint32_t sm, threads, blocks, sm_regs, block_regs, partitions, min_regs, isa, isa_a, isa_f,
        cluster;
    uint32_t shared_kb, block_kb, reserved, shared_step, barriers;
};

struct nvidia_arch {
    char name[24];
    uint32_t sm; /* 0: no architecture */
    char suffix; /* 'a', 'f' or 0 */
    bool is_virtual;
    const struct nvidia_limits *limits; /* NULL where the table has no row */
};

static inline bool arch_has_nvidia_prefix(struct slice name)
{
    return slice_starts(name, "sm_") || slice_starts(name, "compute_");
}

/* Reads "sm_90a" or "compute_90". */
bool lbi_nvidia_arch_parse(struct slice name, struct nvidia_arch *arch);
/* The oldest ISA that knows `arch`; 0 if that is unknown. */
uint32_t lbi_nvidia_arch_isa(const struct nvidia_arch *arch);
/* Whether ptxas assembles PTX for `target` when given `arch`. */
bool lbi_nvidia_arch_accepts(const struct nvidia_arch *arch, const struct nvidia_arch *target);
/* The largest .minnctapersm that ptxas honours for blocks of `threads`. */
uint32_t lbi_nvidia_blocks_that_fit(const struct nvidia_limits *limits, uint64_t threads);
/* The most registers per thread with which `blocks` blocks of `threads` fit one SM. */
uint32_t lbi_nvidia_registers_that_fit(const struct nvidia_limits *limits, uint64_t threads,
                                       uint32_t blocks);

struct amdgpu_limits {
    char name[20]; /* padded with NULs */
    uint32_t mach, wave_size, vgprs, vgpr_step, vgpr_block, sgprs, sgpr_step, waves, simds, lds,
        lds_step, barriers, has_wgp;
};

/* Under HSA every wave is also given these, for the trap handler. */
enum { TRAP_HANDLER_SGPRS = 16 };

/* A WGP has the LDS of its two CUs, but one group can address only one CU's worth. */
static inline uint32_t amdgpu_group_lds(const struct amdgpu_limits *gpu)
{
    return gpu->has_wgp ? gpu->lds / 2 : gpu->lds;
}

/* `name` may carry features, as in "gfx90a:xnack-". NULL where the table has no row. */
const struct amdgpu_limits *lbi_amdgpu_limits_find(struct slice name, uint32_t wave_size);
/* Empty where the table has no row. */
const char *lbi_amdgpu_arch_name(uint32_t mach);

/* "sm_90" for "sm_90a", and "gfx90a" for "gfx90a:xnack-". */
struct slice lbi_arch_without_suffix(struct slice name);

#endif
