/* Makes the modules ready to compile, once it is settled which kernels are tuned. */
#include "programs/tune/tuner.h"

void modules_take_kernels(struct tuner *tuner)
{
    struct tuned_kernel *kept = BUF_ITEMS(tuner->kernels, struct tuned_kernel);
    size_t count = 0;

    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels) {
        struct module *module = kernel->module;
        if (!kernel->is_chosen) {
            lbi_buf_free(&kernel->stated);
            continue;
        }
        kept[count] = *kernel;
        kept[count].original.kernel = &kept[count];
        if (module->kernel_count == 0)
            module->kernels = &kept[count];
        lbi_table_put(&module->by_symbol, slice_of(kernel->symbol), module->kernel_count++);
        count++;
    }
    tuner->kernels.length = count * sizeof *kept;
    if (count > 0)
        labels_find_overloads(&kept->label, count, sizeof *kept);
}

static bool open_in_back_end(struct tuner *tuner, struct module *module)
{
    kept_choose_compiler(tuner, module);
    if (!module->compiler && module->back_end == &clang_back_end &&
        !clang_find_writer(tuner, module))
        return false;
    if (!module->compiler)
        module->compiler = options_compiler(tuner, module->back_end);
    module->calls = must(lb_calls_read(tuner->quiet, module->text.data, module->text.length));
    if (tuner->arch)
        lb_gpu_describe(tuner->arch, &module->gpu);
    for (size_t i = 0; i < module->kernel_count; i++) {
        struct tuned_kernel *kernel = &module->kernels[i];
        kernel->reach.size = sizeof kernel->reach;
        lb_calls_reach(module->calls, kernel->symbol, &kernel->reach);
    }
    return module->compiler && module->back_end->open_module(tuner, module);
}

static void warn_of_unknown_callees(struct tuner *tuner)
{
    FOR_EACH_ITEM (const struct tuned_kernel, kernel, tuner->kernels)
        if (kernel->caveats[CAVEAT_CALLEES] && !kernel->need.knows_callees)
            report(&tuner->reporter, LB_WARNING, "relocatable", kernel->module->file,
                   "the figures of '%.200s' leave out functions that it calls, which are known "
                   "only once it is linked",
                   kernel_title(kernel));
}

/* By time, then by count, then as the inputs have them. */
static int compare_by_time(const void *left, const void *right)
{
    const struct tuned_kernel *a = *(struct tuned_kernel *const *)left;
    const struct tuned_kernel *b = *(struct tuned_kernel *const *)right;

    if (a->ns != b->ns)
        return compare_numbers(b->ns, a->ns);
    if (a->launch_count != b->launch_count)
        return compare_numbers(b->launch_count, a->launch_count);
    if (kernel_has_launches(a) != kernel_has_launches(b))
        return kernel_has_launches(a) ? -1 : 1;
    return compare_numbers((uintptr_t)a, (uintptr_t)b);
}

bool modules_open(struct tuner *tuner, struct lb_rules *rules)
{
    for (struct module *module = tuner->modules; module; module = module->next)
        if (module->kernel_count > 0 && !open_in_back_end(tuner, module))
            return false;
    need_read_links(tuner, rules);
    warn_of_unknown_callees(tuner);
    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
        lbi_buf_append(&tuner->by_time, (const void *)&kernel, sizeof(struct tuned_kernel *));
    lbi_buf_sort(&tuner->by_time, sizeof(struct tuned_kernel *), compare_by_time);
    return true;
}
