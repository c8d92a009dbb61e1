/* Findings and repairs that concern a module, or a kernel's body, and not its declared bounds. */
#ifndef LB_POLICY_MODULE_H
#define LB_POLICY_MODULE_H

#include "run/run.h"

/* The setmaxnreg instructions of one body. */
struct register_changes {
    bool present;
    struct lb_location first;
    uint64_t largest_increase, largest_decrease;
    struct lb_location decrease_place;
};

/* The .version to write in place of `isa`. */
uint32_t lbi_module_choose_isa(struct run *run, uint32_t isa, struct lb_location at);
/* The architecture to write in place of `target`. */
const struct nvidia_arch *
lbi_module_choose_target(struct run *run, const struct nvidia_arch *target, struct lb_location at);
void lbi_module_check_target(struct run *run, const struct module *module, struct lb_location at);
/* `what` names bytes that ptxas refuses and that mean nothing. */
void lbi_module_drop_stray_bytes(struct run *run, struct lb_location at, const char *what);
/* An AMDGPU kernel that no metadata describes. Returns whether that was reported. */
bool lbi_module_check_missing_note(struct run *run, struct slice symbol);
void lbi_body_check_register_changes(struct run *run, const struct lb_kernel *kernel,
                                     const struct register_changes *changes);

#endif
