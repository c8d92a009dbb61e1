/* IR as the input: shows its kernels to the policy, writes the decisions, and reads the result
 * back. */
#include "format/ir/ir.h"

#include "base/text.h"
#include "format/ir/declare.h"
#include "format/ir/read.h"
#include "format/ir/target.h"
#include "format/ir/write.h"

/* What the edited text must say about one kernel. */
struct intent {
    size_t function;
    struct bound after[KEY_COUNT];
    bool changes[KEY_COUNT];
};

struct ir_edit {
    struct run *run;
    struct ir_module ir;
    struct module module;
    struct ir_writer writer;
    struct buf intents;
};

/* Host IR names the GPU too, in the code that it embeds, so only its triple counts. */
bool lbi_ir_confirm(struct slice head)
{
    struct slice triple = slice_from(head, lbi_text_search(head, 0, "target triple"));

    if (triple.length == 0)
        return lbi_text_contains(head, "amdgpu_kernel") || lbi_text_contains(head, "ptx_kernel") ||
               lbi_text_contains(head, "!nvvm.annotations");
    triple = slice_from(triple, slice_find(triple, 0, '"') + 1);
    return slice_starts(triple, "nvptx") || slice_starts(triple, "amdg");
}

/* Without a triple, llc's -mtriple decides, and the kernels show which one is meant. SPIR is no
 * GPU's yet; it is read as AMDGPU's, since its short sizes would cost that target its note. */
static enum lb_vendor vendor_of(const struct ir_module *ir, enum lb_vendor expected)
{
    if (slice_starts(ir->triple, "nvptx"))
        return LB_NVIDIA;
    if (slice_starts(ir->triple, "amdg") || slice_starts(ir->triple, "spir"))
        return LB_AMD;
    if (ir->triple.length > 0)
        return LB_ANY_VENDOR;
    if (ir->kernel_vendor != LB_ANY_VENDOR)
        return ir->kernel_vendor;
    return expected == LB_NVIDIA ? LB_NVIDIA : LB_AMD;
}

static bool check_vendor(const struct ir_edit *edit)
{
    const struct ir_module *ir = &edit->ir;
    const enum lb_vendor expected = edit->run->options.vendor;
    const bool is_nvidia = edit->module.vendor == LB_NVIDIA;
    const bool is_spir = slice_starts(ir->triple, "spir");

    if (edit->module.vendor == LB_ANY_VENDOR)
        return diag_fail(ir->ctx, DIAG_WRONG_FORMAT, ir->file,
                         "this is LLVM IR for %.*s, which is no GPU that has launch bounds",
                         SLICE_ARGS(ir->triple));
    if (is_spir && (expected == LB_NVIDIA ||
                    (edit->run->writing && lbi_rules_ask_for_edits(edit->run->rules)))) {
        lbi_diag_begin(ir->ctx, expected == LB_NVIDIA ? AS_FATAL : AS_ERROR,
                       expected == LB_NVIDIA ? DIAG_WRONG_FORMAT : DIAG_READ_ONLY, ir->file,
                       "this is SPIR, which is for no GPU yet; compile it, then edit the output");
        lbi_diag_remedy(ir->ctx, REMEDY_READ_IR, "");
        return diag_end_false(ir->ctx);
    }
    if (expected != LB_ANY_VENDOR && expected != edit->module.vendor) {
        lbi_diag_begin(ir->ctx, AS_FATAL, DIAG_WRONG_FORMAT, ir->file,
                       "the input is LLVM IR for %s", is_nvidia ? "NVIDIA" : "AMD");
        lbi_diag_remedy(ir->ctx, is_nvidia ? REMEDY_NVIDIA_INPUT : REMEDY_AMD_INPUT, "");
        return diag_end_false(ir->ctx);
    }
    if (edit->run->rules->target.sm > 0)
        return diag_fail(ir->ctx, DIAG_USAGE, ir->file,
                         "IR has no .target to change; llc's -mcpu sets it");
    return true;
}

static void describe_module(struct ir_edit *edit)
{
    struct module *module = &edit->module;

    module->vendor = vendor_of(&edit->ir, edit->run->options.vendor);
    module->dialect = module->vendor == LB_NVIDIA ? DIALECT_NVPTX_IR : DIALECT_AMDGPU_IR;
    module->is_optimised_ir = edit->ir.is_optimised;
}

static void note_intent(struct ir_edit *edit, size_t function, const struct lb_kernel *kernel)
{
    struct intent intent = {.function = function};
    bool changes_any = false;

    FOR_EACH_KEY (key) {
        intent.after[key] = kernel->decision.after[key];
        intent.changes[key] = lbi_ir_replaces(kernel, key);
        changes_any = changes_any || intent.changes[key];
    }
    if (changes_any)
        lbi_buf_append(&edit->intents, &intent, sizeof intent);
}

static bool edit_kernel(struct ir_edit *edit, size_t index)
{
    const struct ir_function *function = ir_function_at(&edit->ir, index);
    struct lb_kernel kernel;

    lbi_ir_name_gpu(&edit->ir, function, &edit->module);
    if (!lbi_run_start_kernel(edit->run, &kernel, &edit->module, function->name,
                              at_line(edit->ir.file, function->line, function->column)))
        return false;
    lbi_ir_declare(&edit->ir, function, &kernel);
    if (edit->module.vendor == LB_AMD)
        lbi_ir_declare_resources(&edit->ir, index, &kernel);
    if (!lbi_run_decide(edit->run, &kernel))
        return false;
    lbi_ir_write_kernel(&edit->writer, function, &kernel);
    note_intent(edit, index, &kernel);
    return ctx_can_go_on(edit->ir.ctx);
}

static bool is_as_intended(const struct ir_edit *edit, const struct ir_module *edited,
                           const struct intent *intent)
{
    struct lb_kernel kernel = {.module = &edit->module};

    if (intent->function >= BUF_COUNT(edited->functions, struct ir_function) ||
        !ir_is_defined_kernel(ir_function_at(edited, intent->function)))
        return false;
    lbi_ir_declare(edited, ir_function_at(edited, intent->function), &kernel);
    FOR_EACH_KEY (key) {
        const bool is_dropped = kernel.declared[key].last.form == FORM_DROPPED;
        if (is_dropped && !intent->changes[key])
            continue;
        if (is_dropped || kernel_has_unknown(&kernel, key) ||
            !bound_equal(kernel_before(&kernel, key), intent->after[key]))
            return false;
    }
    return true;
}

static void refuse_kernel(const struct ir_edit *edit, size_t index)
{
    const struct ir_function *function = ir_function_at(&edit->ir, index);
    struct run *run = edit->run;

    lbi_names_set(&run->names, function->name);
    diag_report(
        run->ctx, AS_FATAL, DIAG_UNSUPPORTED,
        at_line(edit->ir.file, function->line, function->column),
        "cannot edit '%s' so that it reads back as asked; if a function that it calls states "
        "another bound, change that in the source",
        lbi_names_label(&run->names));
}

/* A bound can come from several places, so the result is read again before it is used. */
static void verify(const struct ir_edit *edit, struct slice edited)
{
    const struct intent *intents = BUF_ITEMS(edit->intents, struct intent);
    struct lb_ctx *silent = lb_ctx_new(NULL, NULL);
    struct ir_module again = {0};
    const bool is_read = silent && lbi_ir_read(&again, silent, NULL, edit->ir.file, edited);

    if (!silent || silent->status == LB_ERR_MEMORY)
        lbi_diag_no_memory(edit->ir.ctx);
    for (size_t i = 0; i < BUF_COUNT(edit->intents, struct intent) && ctx_can_go_on(edit->ir.ctx);
         i++)
        if (!is_read || !is_as_intended(edit, &again, &intents[i]))
            refuse_kernel(edit, intents[i].function);
    lbi_ir_module_free(&again);
    lb_ctx_free(silent);
}

static void edit_module(struct ir_edit *edit, struct slice text, struct splice *splice)
{
    struct lb_ctx *ctx = edit->ir.ctx;
    struct splice edits = lbi_splice_new(ctx, edit->ir.file);
    struct buf edited = buf_new(ctx);

    edit->writer = lbi_ir_writer_new(&edit->ir, text, &edits);
    for (size_t i = 0; i < BUF_COUNT(edit->ir.functions, struct ir_function); i++)
        if (ir_is_defined_kernel(ir_function_at(&edit->ir, i)) && !edit_kernel(edit, i))
            break;
    lbi_ir_writer_finish(&edit->writer);
    const bool has_changes = edit->intents.length > 0 || !splice_is_empty(&edits);
    if (ctx->status == LB_OK && has_changes && lbi_splice_to_buf(&edits, text, &edited)) {
        verify(edit, buf_slice(&edited));
        lbi_splice_zero_copy(splice, 0, text.length, buf_slice(&edited));
    }
    lbi_splice_keep(splice, &edited);
    lbi_splice_free(&edits);
}

bool lbi_ir_rewrite(struct run *run, struct module module, struct slice text, struct splice *splice)
{
    struct ir_edit edit = {.run = run, .module = module, .intents = buf_new(run->ctx)};
    bool ok = lbi_ir_read(&edit.ir, run->ctx, run->rules, run->file, text);

    if (ok) {
        describe_module(&edit);
        ok = check_vendor(&edit);
    }
    if (ok)
        edit_module(&edit, text, splice);
    lbi_ir_module_free(&edit.ir);
    lbi_buf_free(&edit.intents);
    return ok && ctx_can_go_on(run->ctx);
}

static void add_global(struct lb_calls *calls, const struct ir_module *ir,
                       const struct ir_function *function)
{
    const size_t index = lbi_calls_add(calls, function->name);

    if (index == NO_INDEX)
        return;
    struct global *global = calls_at(calls, index);
    /* An intrinsic becomes instructions of its caller. */
    global->is_function =
        function->is_defined || (function->is_declared && !slice_starts(function->name, "llvm."));
    global->is_defined = function->is_defined;
    global->is_local = function->is_internal;
    global->is_dynamic_shared = function->is_dynamic_lds;
    global->has_register_limit = lbi_ir_target_of(ir, function).limits_registers;
}

/* Both lists number the globals alike. */
void lbi_ir_read_calls(struct lb_calls *calls, struct slice text)
{
    struct ir_module ir = lbi_ir_module_new(calls->ctx, at_nowhere());

    ir.counts_any_use = true;
    lbi_ir_outline(&ir, text);
    for (size_t i = 0; i < BUF_COUNT(ir.functions, struct ir_function); i++)
        add_global(calls, &ir, ir_function_at(&ir, i));
    for (size_t i = 0; i < BUF_COUNT(ir.calls, struct ir_call) && ctx_can_go_on(ir.ctx); i++) {
        const struct ir_call call = BUF_ITEMS(ir.calls, struct ir_call)[i];
        lbi_calls_add_use(calls, call.caller, call.callee);
        if (calls_at(calls, call.callee)->is_function)
            calls_at(calls, call.caller)->has_call = true;
    }
    lbi_ir_module_free(&ir);
}
