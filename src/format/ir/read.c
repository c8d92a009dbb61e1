#include "format/ir/read.h"

bool lbi_ir_read(struct ir_module *module, struct lb_ctx *ctx, const struct lb_rules *rules,
                 struct lb_location file, struct slice text)
{
    *module = lbi_ir_module_new(ctx, file);
    if (!lbi_ir_outline(module, text) || !lbi_ir_collect_statements(module))
        return false;
    return lbi_ir_resolve(module, rules);
}
