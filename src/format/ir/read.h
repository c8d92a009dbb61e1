/* Reads a module of textual IR. */
#ifndef LB_FORMAT_IR_READ_H
#define LB_FORMAT_IR_READ_H

#include "format/ir/module.h"

/* Takes all three steps. Free the module whether or not this succeeds.
 * Conflicts are reported for the kernels that `rules` select, unless it is NULL. */
bool lbi_ir_read(struct ir_module *module, struct lb_ctx *ctx, const struct lb_rules *rules,
                 struct lb_location file, struct slice text);

/* 1. Finds the functions, their calls and properties, and the metadata tuples. */
bool lbi_ir_outline(struct ir_module *module, struct slice text);
/* 2. Turns each way of stating a bound into a statement. */
bool lbi_ir_collect_statements(struct ir_module *module);
/* 3. Gives each kernel its settings. */
bool lbi_ir_resolve(struct ir_module *module, const struct lb_rules *rules);

#endif
