/* Step 1 of reading IR: finds the functions, their calls and properties, and the metadata tuples.
 */
#ifndef LB_FORMAT_IR_OUTLINE_H
#define LB_FORMAT_IR_OUTLINE_H

#include "format/ir/module.h"

bool lbi_ir_outline(struct ir_module *module, struct slice text);

#endif
