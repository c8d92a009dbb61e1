/* Requests, repairs and findings that concern a whole module, and not one kernel's bounds. */
#ifndef LB_RUN_MODULE_H
#define LB_RUN_MODULE_H

#include "run/run.h"

/* The .version to write in place of `isa`. */
uint32_t lbi_module_choose_isa(struct run *run, uint32_t isa, struct lb_location at);
/* The architecture to write in place of `target`. */
const struct nvidia_arch *
lbi_module_choose_target(struct run *run, const struct nvidia_arch *target, struct lb_location at);
/* For a module that names no GPU: gives it the one that the caller named, if there is just one. */
void lbi_module_assume_arch(const struct lb_rules *rules, struct module *module);
/* `what` names bytes that ptxas refuses and that mean nothing. */
void lbi_module_drop_stray_bytes(struct run *run, struct lb_location at, const char *what);
/* An AMDGPU kernel that no metadata describes. Returns whether that was reported. */
bool lbi_module_check_missing_note(struct run *run, struct slice symbol);

#endif
