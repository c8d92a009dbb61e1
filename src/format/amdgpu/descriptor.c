/* The layout and the encodings are those of "Kernel Descriptor" in LLVM's AMDGPUUsage. */
#include "format/amdgpu/descriptor.h"

#include "base/text.h"
#include "format/elf/field.h"
#include "model/fit.h"

/* kernel_descriptor_t of llvm/Support/AMDHSAKernelDescriptor.h. */
struct kernel_descriptor {
    uint32_t group_segment_fixed_size;      /*  0 */
    uint32_t private_segment_fixed_size;    /*  4 */
    uint32_t kernarg_size;                  /*  8 */
    uint8_t reserved0[4];                   /* 12 */
    uint64_t kernel_code_entry_byte_offset; /* 16 */
    uint8_t reserved1[20];                  /* 24 */
    uint32_t compute_pgm_rsrc3;             /* 44 */
    uint32_t compute_pgm_rsrc1;             /* 48 */
    uint32_t compute_pgm_rsrc2;             /* 52 */
    uint16_t kernel_code_properties;        /* 56: has PROPERTY_USES_DYNAMIC_STACK */
    uint8_t reserved2[6];                   /* 58 */
};

/* The two counts are of blocks, less one. */
enum { RSRC1_VGPRS = 0x3f, RSRC1_SGPRS_SHIFT = 6, RSRC1_SGPRS = 0xf, RSRC1_WGP_MODE = 1 << 29 };
enum { PROPERTY_USES_DYNAMIC_STACK = 1 << 11 };
enum { SGPRS_PER_BLOCK = 8 };

bool lbi_descriptor_read(struct descriptor *descriptor, struct slice bytes)
{
    if (bytes.length < sizeof(struct kernel_descriptor))
        return false;
    const uint32_t rsrc1 = (uint32_t)FIELD_READ(bytes, struct kernel_descriptor, compute_pgm_rsrc1);
    const uint64_t properties = FIELD_READ(bytes, struct kernel_descriptor, kernel_code_properties);

    descriptor->mode = rsrc1 & RSRC1_WGP_MODE ? MODE_WGP : MODE_CU;
    descriptor->has_dynamic_stack = (properties & PROPERTY_USES_DYNAMIC_STACK) != 0;
    descriptor->vgpr_blocks = (rsrc1 & RSRC1_VGPRS) + 1;
    descriptor->sgpr_blocks = (rsrc1 >> RSRC1_SGPRS_SHIFT & RSRC1_SGPRS) + 1;
    return descriptor->has_dynamic_stack ||
           FIELD_READ(bytes, struct kernel_descriptor, private_segment_fixed_size) > 0;
}

/* A call is s_swappc_b64 with the return address in s[30:31], as the calling convention has it. Its
 * low byte names the target. Instructions differ in length, so a constant can pass for one; that
 * only makes a figure unknown. */
bool lbi_descriptor_code_may_call(struct slice arch, struct slice code)
{
    static const struct {
        const char *generation;
        uint32_t instruction;
    } calls[] = {{"gfx6", 0xbe9e2100},  {"gfx7", 0xbe9e2100},  {"gfx8", 0xbe9e1e00},
                 {"gfx9", 0xbe9e1e00},  {"gfx10", 0xbe9e2100}, {"gfx11", 0xbe9e4900},
                 {"gfx12", 0xbe9e4900}, {"gfx13", 0xbe9e2100}};
    const uint32_t target_bits = 0xff;

    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (!slice_starts(arch, calls[i].generation))
            continue;
        for (size_t at = 0; at < code.length; at += sizeof(uint32_t))
            if ((slice_le(code, at, sizeof(uint32_t)) & ~target_bits) == calls[i].instruction)
                return true;
        return false;
    }
    return true;
}

/* The DS format, of which only the opcode's place differs between generations. Below it is the bit
 * for GDS. A constant can pass for one here too, and then an audit asks for a size it need not. */
bool lbi_descriptor_code_reads_lds(struct slice arch, struct slice code)
{
    enum { FORMAT_SHIFT = 26, FORMAT_DS = 0x36 };
    /* ds_read_b32 to ds_read_u16; the three of b64; b96 and b128. */
    static const uint8_t loads[] = {54, 55, 56, 57, 58, 59, 60, 118, 119, 120, 254, 255};
    const unsigned shift = slice_starts(arch, "gfx8") || slice_starts(arch, "gfx9") ? 17 : 18;

    for (size_t at = 0; at < code.length; at += sizeof(uint32_t)) {
        const uint64_t word = slice_le(code, at, sizeof(uint32_t));
        if (word >> FORMAT_SHIFT == FORMAT_DS && (word >> (shift - 1) & 1) == 0 &&
            memchr(loads, (uint8_t)(word >> shift), sizeof loads))
            return true;
    }
    return false;
}

/* VCC, the XNACK mask and FLAT_SCRATCH lie above the numbered SGPRs in this order, so each brings
 * those below it. The assembler reserves all that the target has, unless it is told not to. */
static uint32_t special_sgprs(const struct descriptor *descriptor, struct slice arch)
{
    const bool has_xnack =
        slice_starts(arch, "gfx9") || slice_starts(arch, "gfx801") || slice_starts(arch, "gfx810");

    if (!descriptor->omits_flat_scratch && !slice_starts(arch, "gfx6"))
        return slice_starts(arch, "gfx7") ? 4 : 6;
    if (!descriptor->omits_xnack_mask && has_xnack && !lbi_text_contains(arch, "xnack-"))
        return 4;
    return descriptor->omits_vcc ? 0 : 2;
}

/* The descriptor's count is rounded up, so the metadata's is the better one wherever the GPU would
 * allocate as many for it. */
static uint32_t standing_count(uint32_t noted, uint64_t described, uint32_t step)
{
    if (noted == LB_NOT_RECORDED || round_up(described, step) <= round_up(larger(noted, 1), step))
        return noted;
    return (uint32_t)smaller(described, LB_NOT_RECORDED);
}

/* Hand-written metadata may leave the AGPRs out, and a compiler raises the descriptor's counts to
 * enforce a maximum of waves. */
static void apply_registers(const struct descriptor *descriptor, const struct amdgpu_limits *gpu,
                            struct lb_kernel *kernel)
{
    struct resources *resources = &kernel->resources;
    const uint64_t vgprs = descriptor->vgpr_blocks > 0
                               ? (uint64_t)descriptor->vgpr_blocks * gpu->vgpr_block
                               : round_up(descriptor->next_free_vgpr, gpu->vgpr_block);
    uint64_t sgprs = (uint64_t)descriptor->sgpr_blocks * SGPRS_PER_BLOCK;

    resources->registers = standing_count(resources->registers, vgprs, gpu->vgpr_step);
    if (gpu->sgprs == 0)
        return;
    if (descriptor->next_free_sgpr > 0)
        sgprs = round_up((uint64_t)descriptor->next_free_sgpr +
                             special_sgprs(descriptor, slice_of(kernel->module->arch)),
                         SGPRS_PER_BLOCK);
    resources->scalar_registers =
        standing_count(resources->scalar_registers, sgprs, gpu->sgpr_step);
}

/* The file has one size for the kernel's frame and those of its callees. */
static enum stack_content stack_content(const struct descriptor *descriptor,
                                        const struct resources *noted)
{
    const bool has_stack =
        descriptor->has_dynamic_stack || recorded_or_zero(noted->stack_bytes) > 0;

    if (!has_stack || noted->spills != 0 || noted->scalar_spills != 0)
        return STACK_UNTOLD;
    return descriptor->may_call ? STACK_OF_LOCALS_OR_CALLS : STACK_OF_LOCALS;
}

void lbi_descriptor_apply(const struct descriptor *descriptor, struct lb_kernel *kernel)
{
    struct resources *resources = &kernel->resources;
    const struct amdgpu_limits *gpu = lbi_fit_amdgpu(kernel);

    resources->noted_registers = resources->registers;
    resources->noted_scalar_registers = resources->scalar_registers;
    resources->noted_spills = resources->spills;
    resources->noted_scalar_spills = resources->scalar_spills;
    resources->stack_content = stack_content(descriptor, resources);
    /* The fixed size is then only a part of the stack. */
    if (descriptor->has_dynamic_stack)
        resources->stack_bytes = LB_NOT_RECORDED;
    /* Nothing records a called function's spills. They need a stack: even one that spills only
     * SGPRs must save the VGPR that takes them. */
    if (descriptor->may_call && resources->stack_bytes != 0)
        resources->spills = resources->scalar_spills = LB_NOT_RECORDED;
    /* The metadata shows it only for a kernel that takes hidden arguments, and only from v5 on. */
    if (descriptor->reads_lds && resources->shared_bytes == 0)
        resources->uses_dynamic_shared = true;
    if (!gpu)
        return;
    /* The metadata has the mode only from v5 on. For gfx13, LLVM 23 clears the descriptor's bit
     * even in the code that it makes for a WGP, which is its default. */
    if (gpu->has_wgp && descriptor->mode != MODE_UNSTATED &&
        !slice_starts(slice_of(gpu->name), "gfx13"))
        resources->cu_mode = descriptor->mode == MODE_CU;
    apply_registers(descriptor, gpu, kernel);
}
