/* What IR shows of the GPU that a kernel is for, and of what the kernel will need there. */
#ifndef LB_FORMAT_IR_TARGET_H
#define LB_FORMAT_IR_TARGET_H

#include "format/ir/module.h"
#include "model/kernel.h"

/* Sets the module's arch and target to those of the function. They are empty if nothing names one.
 */
void lbi_ir_name_gpu(const struct ir_module *ir, const struct ir_function *function,
                     struct module *module);
/* For AMDGPU: the size of a wave, the CU mode, and a lower bound of the static LDS. */
void lbi_ir_declare_resources(const struct ir_module *ir, size_t function,
                              struct lb_kernel *kernel);
struct ir_target lbi_ir_target_of(const struct ir_module *ir, const struct ir_function *function);

#endif
