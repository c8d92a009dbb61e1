/* IR as the input: shows its kernels to the policy, and pads short sizes. */
#include <stdio.h>

#include "format/ir/read.h"
#include "format/ir/repair.h"

struct repairer {
    struct run *run;
    struct ir_module ir;
    struct module module;
    struct slice text;
    struct splice *splice;
    struct buf new_nodes;
    size_t kernels_done;
};

static int compare_short_sizes(const void *left, const void *right)
{
    const struct ir_short_size *a = left;
    const struct ir_short_size *b = right;
    return a->function != b->function ? compare_numbers(a->function, b->function)
                                      : compare_numbers(a->node_start, b->node_start);
}

/* Other attachments may share the node, so the padded size gets one of its own. */
static void pad(struct repairer *repairer, const struct ir_short_size *size)
{
    const size_t second_line =
        (size_t)smaller(slice_find(repairer->text, 0, '\n') + 1, repairer->text.length);

    if (!bound_is_set(size->value)) {
        const bool follows_blank = is_blank(repairer->text.data[size->name.start - 1]);
        lbi_splice_replace(repairer->splice, size->name.start - (follows_blank ? 1 : 0),
                           size->node_end);
        return;
    }
    const uint64_t number = repairer->ir.next_node_number++;
    lbi_buf_printf(lbi_splice_replace(repairer->splice, size->node_start, size->node_end),
                   "!%" PRIu64, number);
    if (repairer->new_nodes.length == 0 && !slice_ends(repairer->text, "\n"))
        lbi_buf_append_text(&repairer->new_nodes, lbi_text_line_end(repairer->text, second_line));
    lbi_buf_printf(&repairer->new_nodes, "!%" PRIu64 " = !{", number);
    for (size_t i = 0; i < 3; i++)
        lbi_buf_printf(&repairer->new_nodes, "%s%.*s %" PRIu32, i > 0 ? ", " : "",
                       SLICE_ARGS(size->type), size->value.dim[i]);
    lbi_buf_printf(&repairer->new_nodes, "}%s", lbi_text_line_end(repairer->text, second_line));
}

static struct setting stated_for(const struct repairer *repairer, const struct ir_kernel *resolved,
                                 enum lb_key key)
{
    const struct setting *settings = settings_in(&repairer->ir.settings, resolved->settings);

    for (size_t i = 0; i < resolved->settings.count; i++)
        if (settings[i].key == key && settings[i].aspect == ASPECT_VALUE)
            return settings[i];
    return setting_none();
}

static void declare_bounds(const struct repairer *repairer, struct lb_kernel *kernel,
                           const struct ir_kernel *resolved, const struct ir_short_size *sizes,
                           size_t count)
{
    if (resolved->has_conflict) {
        lbi_kernel_declare(kernel, LB_MAX_THREADS, bound_none(), FORM_CONFLICTING, kernel->place);
        lbi_kernel_declare(kernel, LB_REQUIRED_THREADS, bound_none(), FORM_CONFLICTING,
                           kernel->place);
        return;
    }
    FOR_EACH_KEY (key) {
        const struct spelling *spelling = kernel_spelling(kernel, key);
        struct setting stated = stated_for(repairer, resolved, key);
        if (stated.verb == VERB_NONE && spelling->default_value > 0)
            stated =
                setting_make(key, bound_count(spelling->default_value), SOURCE_IR, kernel->place);
        if (spelling->conditions & AS_PRODUCT)
            stated.value = bound_count(lbi_bound_product(stated.value));
        /* The value stays the resolved one: a callee may supply what an empty node lacks. */
        for (size_t i = 0; i < count; i++) {
            if (sizes[i].key != key)
                continue;
            stated.form = bound_is_set(stated.value) ? FORM_SHORT : FORM_EMPTY;
            stated.place = ir_place(&repairer->ir, sizes[i].name);
        }
        if (spelling->name && (bound_is_set(stated.value) || stated.form == FORM_EMPTY))
            lbi_kernel_declare(kernel, key, stated.value, stated.form, stated.place);
    }
}

static bool repair_kernel(struct repairer *repairer, size_t index,
                          const struct ir_short_size *sizes, size_t count)
{
    const struct ir_function *function = ir_function_at(&repairer->ir, index);
    struct lb_kernel kernel;

    if (!lbi_run_start_kernel(repairer->run, &kernel, &repairer->module, function->name,
                              at_line(repairer->ir.file, function->line, function->column)))
        return false;
    declare_bounds(repairer, &kernel,
                   &BUF_ITEMS(repairer->ir.kernels, struct ir_kernel)[repairer->kernels_done++],
                   sizes, count);
    if (!lbi_run_decide(repairer->run, &kernel))
        return false;
    for (size_t i = 0; i < count; i++)
        if (kernel.decision.action[sizes[i].key] != ACTION_KEEP)
            pad(repairer, &sizes[i]);
    return true;
}

/* Without a triple, llc's -mtriple decides. SPIR is finished for a GPU later. */
static bool may_become_amdgpu(struct slice triple)
{
    return triple.length == 0 || slice_starts(triple, "amdg") || slice_starts(triple, "spir");
}

static bool repair_kernels(struct repairer *repairer)
{
    struct ir_module *ir = &repairer->ir;
    const size_t size_count = BUF_COUNT(ir->short_sizes, struct ir_short_size);
    const struct ir_short_size *sizes = BUF_ITEMS(ir->short_sizes, struct ir_short_size);

    if (slice_starts(ir->triple, "nvptx")) {
        lbi_diag_begin(ir->ctx, AS_FATAL, DIAG_WRONG_FORMAT, ir->file,
                       "this is LLVM IR for NVIDIA; compile it with llc");
        lbi_diag_remedy(ir->ctx, REMEDY_READ_NVIDIA_IR, "");
        return diag_end_false(ir->ctx);
    }
    if (!may_become_amdgpu(ir->triple))
        return diag_fail(ir->ctx, DIAG_WRONG_FORMAT, ir->file,
                         "this is LLVM IR for %.*s, which is no GPU that has launch bounds",
                         SLICE_ARGS(ir->triple));
    (void)snprintf(repairer->module.arch, sizeof repairer->module.arch, "%.*s",
                   SLICE_ARGS(ir->cpu));
    lbi_buf_sort(&ir->short_sizes, sizeof *sizes, compare_short_sizes);
    for (size_t i = 0, next = 0; i < BUF_COUNT(ir->functions, struct ir_function); i++) {
        const size_t first = next;
        while (next < size_count && sizes[next].function == i)
            next++;
        if (ir_is_defined_kernel(ir_function_at(ir, i)) &&
            !repair_kernel(repairer, i, next > first ? &sizes[first] : NULL, next - first))
            return false;
    }
    return repairer->new_nodes.length == 0 ||
           lbi_buf_append_slice(
               lbi_splice_replace(repairer->splice, repairer->text.length, repairer->text.length),
               buf_slice(&repairer->new_nodes));
}

bool lbi_ir_repair(struct run *run, struct module module, struct slice text, struct splice *splice)
{
    struct repairer repairer = {.run = run,
                                .module = module,
                                .text = text,
                                .splice = splice,
                                .new_nodes = buf_new(run->ctx)};
    const bool ok =
        lbi_ir_read(&repairer.ir, run->rules, run->file, text) && repair_kernels(&repairer);

    lbi_ir_module_free(&repairer.ir);
    lbi_buf_free(&repairer.new_nodes);
    return ok;
}
