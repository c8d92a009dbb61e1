/* Textual LLVM IR, for NVPTX or AMDGPU, as a row of the table of formats. */
#ifndef LB_FORMAT_IR_IR_H
#define LB_FORMAT_IR_IR_H

#include "base/splice.h"
#include "model/calls.h"
#include "run/run.h"

bool lbi_ir_confirm(struct slice head);
/* The IR itself says which vendor it is for. */
bool lbi_ir_rewrite(struct run *run, struct module module, struct slice text,
                    struct splice *splice);
void lbi_ir_read_calls(struct lb_calls *calls, struct slice text);

#endif
