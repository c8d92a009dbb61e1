/* What a kernel's descriptor and code add to its metadata. The runtime reads the metadata, but the
 * GPU obeys the descriptor. Private to amdgpu/. */
#ifndef LB_FORMAT_AMDGPU_DESCRIPTOR_H
#define LB_FORMAT_AMDGPU_DESCRIPTOR_H

#include "model/kernel.h"

/* Whether a kernel's groups share a work-group processor, or keep to one of its two CUs. */
enum group_mode { MODE_UNSTATED, MODE_WGP, MODE_CU };

/* All zero, it adds nothing. */
struct descriptor {
    enum group_mode mode;
    bool has_dynamic_stack;
    /* An object counts registers in blocks, and assembly one by one. */
    uint32_t vgpr_blocks, sgpr_blocks;
    uint32_t next_free_vgpr, next_free_sgpr;
    bool omits_vcc, omits_flat_scratch, omits_xnack_mask; /* beyond next_free_sgpr */
    bool may_call, reads_lds;
};

/* Reads the bytes that NAME.kd points at. Returns whether they show a stack. */
bool lbi_descriptor_read(struct descriptor *descriptor, struct slice bytes);
/* Whether machine code for `arch` may call a function. */
bool lbi_descriptor_code_may_call(struct slice arch, struct slice code);
/* Whether it has an instruction that loads from LDS. */
bool lbi_descriptor_code_reads_lds(struct slice arch, struct slice code);
/* Corrects kernel->resources, which hold what the metadata says. */
void lbi_descriptor_apply(const struct descriptor *descriptor, struct lb_kernel *kernel);

#endif
