/* Turns a kernel's decision into edits of the IR. */
#ifndef LB_FORMAT_IR_WRITE_H
#define LB_FORMAT_IR_WRITE_H

#include "base/splice.h"
#include "format/ir/module.h"
#include "model/kernel.h"

struct ir_writer {
    const struct ir_module *ir;
    struct slice text;
    struct splice *splice;
    const char *line_end;
    bool reads_nvvm_attributes;
    uint64_t next_node, next_group;
    struct buf appendix; /* new groups and nodes, for the end of the module */
};

struct ir_writer lbi_ir_writer_new(const struct ir_module *ir, struct slice text,
                                   struct splice *splice);
/* Whether the decision does more to the key than pad a short size, or remove an empty one. */
bool lbi_ir_replaces(const struct lb_kernel *kernel, enum lb_key key);
void lbi_ir_write_kernel(struct ir_writer *writer, const struct ir_function *function,
                         const struct lb_kernel *kernel);
/* Adds the appendix to the splice, and frees the writer. */
void lbi_ir_writer_finish(struct ir_writer *writer);

#endif
