/* Shows what IR says about one kernel as that kernel's declarations. */
#ifndef LB_FORMAT_IR_DECLARE_H
#define LB_FORMAT_IR_DECLARE_H

#include "format/ir/module.h"
#include "model/kernel.h"

void lbi_ir_declare(const struct ir_module *ir, const struct ir_function *function,
                    struct lb_kernel *kernel);

/* Whether llc, for the module's GPU, reads this form. */
static inline bool ir_form_is_native(const struct ir_form *form, const struct module *module)
{
    return (form->traits & (module->vendor == LB_NVIDIA ? IR_NVPTX_READS : IR_AMDGPU_READS)) != 0;
}

#endif
