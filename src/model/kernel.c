#include "model/kernel.h"

#include <stdio.h>

void lbi_kernel_declare(struct lb_kernel *kernel, enum lb_key key, struct bound value,
                        enum form form, struct lb_location place)
{
    struct declarations *declared = &kernel->declared[key];
    /* Values that could not be read cannot be shown to be equal. */
    const bool repeats_last = form_has_value(form) && form_has_value(declared->last.form) &&
                              bound_equal(value, declared->last.value);

    if (declared->count > 0 && !repeats_last) {
        declared->disagree = true;
        declared->other = declared->last;
    }
    declared->count++;
    declared->last = setting_make(key, value, SOURCE_INPUT, place);
    declared->last.form = form;
}

static bool are_all_from(const uint64_t *values, size_t count, uint64_t least, uint64_t most)
{
    for (size_t i = 0; i < count; i++)
        if (values[i] < least || values[i] > most)
            return false;
    return true;
}

void lbi_kernel_declare_values(struct lb_kernel *kernel, enum lb_key key, const uint64_t *values,
                               size_t count, bool is_list, struct lb_location place)
{
    const size_t width = lbi_key_width(key, kernel->module->dialect);
    const bool is_one_number = count == 1 && !is_list;
    const bool has_shape = width == 1 ? is_one_number : count <= width;
    struct bound value = bound_count(1);

    if (has_shape && width > 1 && are_all_from(values, count, 0, 0)) {
        /* The runtimes take 0,0,0 for no size at all. */
        lbi_kernel_declare(kernel, key, bound_none(), count == width ? FORM_PLAIN : FORM_EMPTY,
                           place);
    } else if (has_shape && are_all_from(values, count, 1, UINT32_MAX)) {
        for (size_t i = 0; i < count; i++)
            value.dim[i] = (uint32_t)values[i];
        lbi_kernel_declare(kernel, key, value, count == width ? FORM_PLAIN : FORM_SHORT, place);
    } else {
        lbi_kernel_declare(kernel, key, bound_none(), FORM_INVALID, place);
    }
}

uint64_t lbi_bounds_threads(const struct bound bounds[KEY_COUNT])
{
    return lbi_bound_product(
        bounds[bound_is_set(bounds[LB_REQUIRED_THREADS]) ? LB_REQUIRED_THREADS : LB_MAX_THREADS]);
}

const char *lb_kernel_symbol(const struct lb_kernel *kernel)
{
    return kernel ? lbi_buf_string(&kernel->names->symbol) : NULL;
}

const char *lb_kernel_name(struct lb_kernel *kernel)
{
    if (!kernel)
        return NULL;
    lbi_names_demangle(kernel->names);
    return lbi_buf_string(&kernel->names->full);
}

const char *lb_kernel_signature(struct lb_kernel *kernel)
{
    return kernel ? (const char *)lbi_names_get(kernel->names, NAME_SIGNATURE).data : NULL;
}

const char *lb_kernel_format(const struct lb_kernel *kernel)
{
    return kernel ? kernel->module->format : NULL;
}

const char *lb_kernel_arch(const struct lb_kernel *kernel)
{
    return kernel ? kernel->module->arch : NULL;
}

const char *lb_kernel_rule_arch(const struct lb_kernel *kernel)
{
    return kernel ? module_rule_arch(kernel->module) : NULL;
}

const struct lb_location *lb_kernel_location(const struct lb_kernel *kernel)
{
    return kernel ? &kernel->place : NULL;
}

enum lb_presence lb_kernel_bound(const struct lb_kernel *kernel, enum lb_stage stage,
                                 enum lb_key key, uint32_t value[3])
{
    if (!value)
        return LB_ABSENT;
    memset(value, 0, sizeof(struct bound));
    if (!kernel || !lb_key_name(key))
        return LB_ABSENT;
    if (kernel_has_unknown(kernel, key) &&
        (stage == LB_BEFORE || kernel->decision.action[key] == ACTION_KEEP))
        return LB_UNKNOWN;
    const struct bound bound = kernel_bound_at(kernel, stage, key);
    memcpy(value, bound.dim, sizeof bound.dim);
    return bound_is_set(bound) ? LB_PRESENT : LB_ABSENT;
}

struct gpu_name lbi_module_gpu_name(const struct module *module)
{
    struct gpu_name name;

    (void)snprintf(name.text, sizeof name.text, "%s%s", module->arch,
                   module->is_for_family && module->target.suffix == 0 ? "f" : "");
    return name;
}
