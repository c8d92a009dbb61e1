/* Takes a module of PTX or IR to the reader of its calls. */
#include "format/ir/ir.h"
#include "format/ir/tokens.h"
#include "format/ptx/ptx.h"

struct lb_calls *lb_calls_read(struct lb_ctx *ctx, const void *text, size_t length)
{
    const struct slice module = slice_make(text, length);

    if (!ctx || !text)
        return NULL;
    ctx_start_call(ctx);
    struct lb_calls *calls = lbi_calls_new(ctx);
    if (!calls)
        return NULL;
    if (lbi_ptx_recognise(module))
        lbi_ptx_read_calls(calls, module);
    else if (lbi_ir_recognise(module))
        lbi_ir_read_calls(calls, module);
    else
        diag_report(ctx, AS_FATAL, DIAG_USAGE, at_nowhere(), "only PTX and LLVM IR show calls");
    if (ctx->status == LB_OK)
        return calls;
    lb_calls_free(calls);
    return NULL;
}
