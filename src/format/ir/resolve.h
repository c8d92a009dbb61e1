/* Step 3 of reading IR: gives each kernel its settings. */
#ifndef LB_FORMAT_IR_RESOLVE_H
#define LB_FORMAT_IR_RESOLVE_H

#include "format/ir/module.h"

/* Conflicts are reported for the kernels that `rules` select, unless it is NULL. */
bool lbi_ir_resolve(struct ir_module *module, const struct lb_rules *rules);

#endif
