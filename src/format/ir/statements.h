/* Step 2 of reading IR: turns each way of stating a bound into a statement. */
#ifndef LB_FORMAT_IR_STATEMENTS_H
#define LB_FORMAT_IR_STATEMENTS_H

#include "format/ir/module.h"

bool lbi_ir_collect_statements(struct ir_module *module);

#endif
