/* How many bytes a value of a type takes, at least. */
#ifndef LB_FORMAT_IR_TYPE_SIZE_H
#define LB_FORMAT_IR_TYPE_SIZE_H

#include "format/ir/module.h"

/* `lexer` stands before the type. 0 for one that cannot be read. */
uint32_t lbi_ir_type_size(const struct ir_module *module, struct ir_lexer lexer);

#endif
