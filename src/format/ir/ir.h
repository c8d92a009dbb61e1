/* Textual LLVM IR as an input to list, check and repair. As a source of bounds it is read by
 * lb_rules_read_ir. */
#ifndef LB_FORMAT_IR_IR_H
#define LB_FORMAT_IR_IR_H

#include "base/splice.h"
#include "run/run.h"

bool lbi_ir_recognise(struct slice text);
bool lbi_ir_is_bitcode(struct slice bytes);
/* Pads short size metadata, which would cost an AMDGPU module its whole note. */
bool lbi_ir_repair(struct run *run, struct slice text, struct splice *splice);

#endif
