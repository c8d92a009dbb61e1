/* What the compiler made of a kernel, as its file records it. */
#ifndef LB_MODEL_RESOURCES_H
#define LB_MODEL_RESOURCES_H

#include "launchbounds.h"

/* Any figure may be LB_NOT_RECORDED. */
struct resources {
    uint32_t registers;        /* per thread; VGPRs on AMDGPU */
    uint32_t scalar_registers; /* AMDGPU only */
    uint32_t shared_bytes;     /* static, without what the driver reserves; LDS on AMDGPU */
    uint32_t stack_bytes;      /* per thread, callees included; not recorded if it is dynamic */
    uint32_t spills;           /* spill and refill instructions in a cubin; VGPRs on AMDGPU */
    uint32_t barriers;         /* NVIDIA only */
    uint32_t wave_size;        /* AMDGPU only */
    uint32_t cu_mode;          /* AMDGPU only: 1 in CU mode, and otherwise 0 */
};

static inline struct resources resources_none(void)
{
    return (struct resources){.registers = LB_NOT_RECORDED,
                              .scalar_registers = LB_NOT_RECORDED,
                              .shared_bytes = LB_NOT_RECORDED,
                              .stack_bytes = LB_NOT_RECORDED,
                              .spills = LB_NOT_RECORDED,
                              .barriers = LB_NOT_RECORDED,
                              .wave_size = LB_NOT_RECORDED};
}

static inline uint32_t recorded_or_zero(uint32_t figure)
{
    return figure == LB_NOT_RECORDED ? 0 : figure;
}

#endif
