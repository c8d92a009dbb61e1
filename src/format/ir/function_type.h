/* Spells a function's type as LLVM did before its pointers became opaque. */
#ifndef LB_FORMAT_IR_FUNCTION_TYPE_H
#define LB_FORMAT_IR_FUNCTION_TYPE_H

#include "format/ir/module.h"

/* Appends "void (float*, i32)*" for the kernel whose parameter list `lexer` stands before. */
void lbi_ir_append_function_pointer_type(struct buf *out, struct ir_lexer lexer);

#endif
