/* Textual LLVM IR as an input to list, check and repair. */
#ifndef LB_FORMAT_IR_REPAIR_H
#define LB_FORMAT_IR_REPAIR_H

#include "base/splice.h"
#include "run/run.h"

/* Pads short size metadata, which would cost an AMDGPU module its whole note. */
bool lbi_ir_repair(struct run *run, struct module module, struct slice text, struct splice *splice);

#endif
