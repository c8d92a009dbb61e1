#include "policy/ptxas.h"

const struct nvidia_arch *lbi_ptxas_next_arch(const struct target *target,
                                              const struct lb_kernel *kernel, size_t *cursor)
{
    const struct module *module = kernel->module;

    if (target->arch_count == 0 || module->has_machine_code) {
        const bool is_first = *cursor == 0;
        *cursor = 1;
        return is_first && module->target.limits ? &module->target : NULL;
    }
    while (*cursor < target->arch_count) {
        const struct nvidia_arch *arch = &target->arches[(*cursor)++];
        /* For compute_NN, ptxas only parses. */
        if (arch->limits && !arch->is_virtual)
            return arch;
    }
    return NULL;
}

uint32_t lbi_ptxas_clamp_blocks(const struct nvidia_limits *limits, uint64_t threads,
                                uint32_t blocks)
{
    const uint32_t fit = limits ? lbi_nvidia_blocks_that_fit(limits, threads) : 0;

    return fit > 0 ? (uint32_t)smaller(blocks, fit) : blocks;
}

/* A thread bound caps the registers so that one block fits an SM, or .minnctapersm blocks if that
 * many can fit at all. .maxnreg takes the place of the first of these caps, even if it is higher,
 * but not of the second. */
struct register_allowance lbi_ptxas_register_allowance(const struct nvidia_limits *limits,
                                                       const struct bound bounds[KEY_COUNT])
{
    const uint64_t threads = lbi_bounds_threads(bounds);
    const uint32_t min_blocks = bounds[LB_MIN_BLOCKS].dim[0];
    const uint32_t max_registers = bounds[LB_MAX_REGISTERS].dim[0];
    const uint32_t most_blocks = lbi_nvidia_blocks_that_fit(limits, threads);
    const bool obeys_min_blocks = min_blocks > 0 && min_blocks <= most_blocks;
    const bool obeys_max_registers = max_registers > 0 && max_registers <= MAX_THREAD_REGISTERS;
    uint32_t cap = MAX_THREAD_REGISTERS;

    if (obeys_max_registers)
        cap = (uint32_t)larger(max_registers, limits->min_regs);
    else if (most_blocks > 0)
        cap = lbi_nvidia_registers_that_fit(limits, threads, 1);
    if (obeys_min_blocks)
        cap = (uint32_t)smaller(cap, lbi_nvidia_registers_that_fit(limits, threads, min_blocks));
    return (struct register_allowance){cap, obeys_min_blocks || obeys_max_registers};
}
