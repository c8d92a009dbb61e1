/* A kernel's value for a key is the one that resolve.c gave it, from all forms and all callees. The
 * source promised that value, so the policy must respect it. But llc reads only a few forms, and
 * only on the kernel itself. A value that llc would lose is declared as FORM_DROPPED, so that a
 * request for it still writes it. */
#include "format/ir/declare.h"

static struct setting resolved_for(const struct ir_module *ir, const struct ir_kernel *resolved,
                                   enum lb_key key, enum aspect aspect)
{
    const struct setting *settings = settings_in(&ir->settings, resolved->settings);

    for (size_t i = 0; i < resolved->settings.count; i++)
        if (settings[i].key == key && settings[i].aspect == aspect)
            return settings[i];
    return setting_none();
}

/* Of two native statements llc takes one, so they must all agree. */
static bool llc_reads(const struct ir_module *ir, const struct ir_function *function,
                      const struct module *module, struct setting resolved)
{
    const struct ir_statement *statements = BUF_ITEMS(ir->statements, struct ir_statement);
    bool is_stated = false;

    for (size_t i = function->last_statement; i != NO_INDEX; i = statements[i].previous) {
        const struct setting *setting = &statements[i].setting;
        if (setting->key != resolved.key || setting->aspect != ASPECT_VALUE ||
            !ir_form_is_native(statements[i].form, module))
            continue;
        if (!bound_equal(setting->value, resolved.value))
            return false;
        is_stated = true;
    }
    return is_stated;
}

/* The value stays the resolved one: a callee may supply what an empty node lacks. */
static struct setting with_short_form(const struct ir_module *ir,
                                      const struct ir_function *function, enum lb_key key,
                                      struct setting setting)
{
    const struct ir_short_size *sizes = BUF_ITEMS(ir->short_sizes, struct ir_short_size);

    for (size_t i = function->last_short_size; i != NO_INDEX; i = sizes[i].previous) {
        if (sizes[i].key == key) {
            setting.form = bound_is_set(setting.value) ? FORM_SHORT : FORM_EMPTY;
            setting.place = ir_place(ir, sizes[i].name);
            break;
        }
    }
    return setting;
}

/* Where a required size replaces the maximum, one that llc drops is in nobody's way. */
static bool is_superseded(const struct ir_module *ir, const struct ir_kernel *resolved,
                          const struct module *module, struct setting setting)
{
    const struct key_row *row = lbi_key(setting.key);

    return module->vendor == LB_NVIDIA && setting.form == FORM_DROPPED &&
           row->role == ROLE_MAXIMUM &&
           resolved_for(ir, resolved, row->partner, ASPECT_VALUE).verb == VERB_SET;
}

static void declare_key(const struct ir_module *ir, const struct ir_function *function,
                        struct lb_kernel *kernel, enum lb_key key)
{
    const struct ir_kernel *resolved = &BUF_ITEMS(ir->kernels, struct ir_kernel)[function->kernel];
    const struct spelling *spelling = kernel_spelling(kernel, key);
    struct setting setting = resolved_for(ir, resolved, key, ASPECT_VALUE);

    if (setting.verb == VERB_SET && !llc_reads(ir, function, kernel->module, setting))
        setting.form = FORM_DROPPED;
    if (setting.verb == VERB_NONE && spelling->default_value > 0)
        setting = setting_make(key, bound_count(spelling->default_value), SOURCE_IR, kernel->place);
    if (spelling->conditions & AS_PRODUCT)
        setting.value = bound_count(lbi_bound_product(setting.value));
    if (kernel->module->vendor == LB_AMD)
        setting = with_short_form(ir, function, key, setting);
    if (is_superseded(ir, resolved, kernel->module, setting))
        return;
    if (bound_is_set(setting.value) || setting.form == FORM_EMPTY)
        lbi_kernel_declare(kernel, key, setting.value, setting.form, setting.place);
}

void lbi_ir_declare(const struct ir_module *ir, const struct ir_function *function,
                    struct lb_kernel *kernel)
{
    const struct ir_kernel *resolved = &BUF_ITEMS(ir->kernels, struct ir_kernel)[function->kernel];
    const struct setting grid =
        resolved_for(ir, resolved, LB_REQUIRED_CLUSTER_BLOCKS, ASPECT_BLOCKS_ARE_CLUSTERS);

    if (resolved->has_conflict) {
        lbi_kernel_declare(kernel, LB_MAX_THREADS, bound_none(), FORM_CONFLICTING, kernel->place);
        lbi_kernel_declare(kernel, LB_REQUIRED_THREADS, bound_none(), FORM_CONFLICTING,
                           kernel->place);
        return;
    }
    FOR_EACH_KEY (key)
        if (kernel_spelling(kernel, key)->name)
            declare_key(ir, function, kernel, key);
    kernel->least_threads = resolved_for(ir, resolved, LB_MAX_THREADS, ASPECT_LEAST);
    kernel->each_dimension = resolved_for(ir, resolved, LB_MAX_THREADS, ASPECT_EACH_DIMENSION);
    kernel->blocks_are_clusters = (struct flag_directive){grid.verb == VERB_SET, grid.place};
    if (function->callee != NO_INDEX)
        kernel->callee = ir_function_at(ir, function->callee)->name;
}
