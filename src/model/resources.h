/* What the compiler made of a kernel, as its file records it. */
#ifndef LB_MODEL_RESOURCES_H
#define LB_MODEL_RESOURCES_H

#include <stdbool.h>

#include "launchbounds.h"

/* What the stack is for, in a kernel that has one and lists no spills. */
enum stack_content {
    STACK_UNTOLD, /* any other kernel */
    STACK_OF_LOCALS,
    STACK_OF_CALLS,
    STACK_OF_LOCALS_OR_CALLS
};

/* Any figure may be LB_NOT_RECORDED. */
struct resources {
    uint32_t registers;        /* per thread; VGPRs on AMDGPU */
    uint32_t scalar_registers; /* AMDGPU only */
    uint32_t shared_bytes;     /* static, without what the driver reserves; LDS on AMDGPU */
    uint32_t stack_bytes;      /* per thread, callees included; not recorded if it is dynamic */
    uint32_t spills;           /* spill and refill instructions in a cubin; VGPRs on AMDGPU */
    uint32_t scalar_spills;    /* AMDGPU only */
    uint32_t accumulator_registers; /* AMDGPU only: AGPRs */
    uint32_t barriers;              /* NVIDIA only */
    uint32_t wave_size;             /* AMDGPU only */
    uint32_t cu_mode;               /* AMDGPU only: 1 in CU mode, and otherwise 0 */
    /* As the file lists them. Those of spills may leave out some in called functions, and
     * an AMDGPU descriptor may allocate more registers. */
    uint32_t noted_registers, noted_scalar_registers, noted_spills, noted_scalar_spills;
    uint32_t
        callee_registers; /* cubin only: the most of any callee that has code of its own, or 0 */
    uint32_t register_option; /* cubin only: the -maxrregcount that ptxas 13 says it had, or 0 */
    bool uses_dynamic_shared; /* the file shows that the code addresses memory that a launch adds */
    enum stack_content stack_content;
};

static inline struct resources resources_none(void)
{
    return (struct resources){.registers = LB_NOT_RECORDED,
                              .scalar_registers = LB_NOT_RECORDED,
                              .shared_bytes = LB_NOT_RECORDED,
                              .stack_bytes = LB_NOT_RECORDED,
                              .spills = LB_NOT_RECORDED,
                              .scalar_spills = LB_NOT_RECORDED,
                              .accumulator_registers = LB_NOT_RECORDED,
                              .barriers = LB_NOT_RECORDED,
                              .wave_size = LB_NOT_RECORDED,
                              .noted_registers = LB_NOT_RECORDED,
                              .noted_scalar_registers = LB_NOT_RECORDED,
                              .noted_spills = LB_NOT_RECORDED,
                              .noted_scalar_spills = LB_NOT_RECORDED};
}

static inline uint32_t recorded_or_zero(uint32_t figure)
{
    return figure == LB_NOT_RECORDED ? 0 : figure;
}

#endif
