#include "model/kernel.h"

#include "base/sized.h"

void lbi_kernel_declare(struct lb_kernel *kernel, enum lb_key key, struct declaration declaration)
{
    struct declared *declared = &kernel->declared[key];

    /* Values that could not be read cannot be shown to be equal. */
    if (declared->count++ > 0 &&
        (!bound_equal(declared->last.value, declaration.value) ||
         !form_has_value(declared->last.form) || !form_has_value(declaration.form))) {
        declared->disputed = true;
        declared->other = declared->last;
    }
    declared->last = declaration;
}

void lbi_kernel_declare_values(struct lb_kernel *kernel, enum lb_key key, const uint64_t *values,
                               size_t count, bool is_list, struct lb_location place)
{
    const bool is_size = key != LB_MAX_THREADS;
    struct declaration declaration = {bound_count(1), FORM_PLAIN, place};
    bool valid = is_size ? count <= 3 : count == 1 && !is_list;
    size_t zeros = 0;

    for (size_t i = 0; valid && i < count; i++) {
        valid = values[i] <= UINT32_MAX;
        zeros += values[i] == 0;
        declaration.value.dim[i] = (uint32_t)values[i];
    }
    if (!valid || (zeros > 0 && (zeros < count || !is_size)))
        declaration.form = FORM_INVALID;
    else if (is_size && count < 3)
        declaration.form = zeros == count ? FORM_EMPTY : FORM_SHORT;
    if (!valid || zeros > 0 || count == 0)
        declaration.value = bound_none();
    lbi_kernel_declare(kernel, key, declaration);
}

uint64_t lbi_bounds_threads(const struct bound bounds[KEY_COUNT])
{
    return lbi_bound_product(
        bounds[bound_is_set(bounds[LB_REQUIRED_THREADS]) ? LB_REQUIRED_THREADS : LB_MAX_THREADS]);
}

const char *lb_kernel_symbol(const struct lb_kernel *kernel)
{
    return lbi_buf_string(&kernel->names->symbol);
}

const char *lb_kernel_name(struct lb_kernel *kernel)
{
    lbi_names_demangle(kernel->names);
    return lbi_buf_string(&kernel->names->full);
}

const char *lb_kernel_format(const struct lb_kernel *kernel)
{
    static const char *const names[] = {
        [FORMAT_PTX] = "ptx",       [FORMAT_CUBIN] = "cubin",
        [FORMAT_AMDGPU] = "amdgpu", [FORMAT_AMDGPU_ASM] = "amdgpu-asm",
        [FORMAT_IR] = "llvm-ir",
    };
    return names[kernel->module->format];
}

const char *lb_kernel_arch(const struct lb_kernel *kernel)
{
    return kernel->module->arch;
}

const struct lb_location *lb_kernel_location(const struct lb_kernel *kernel)
{
    return &kernel->place;
}

static struct bound bound_at(const struct lb_kernel *kernel, enum lb_stage stage, enum lb_key key)
{
    return stage == LB_BEFORE ? kernel_before(kernel, key) : kernel->after[key];
}

enum lb_presence lb_kernel_bound(const struct lb_kernel *kernel, enum lb_stage stage,
                                 enum lb_key key, uint32_t value[3])
{
    memset(value, 0, sizeof(struct bound));
    if (!lb_key_name(key))
        return LB_ABSENT;
    if (kernel->declared[key].last.form == FORM_UNKNOWN &&
        (stage == LB_BEFORE || kernel->action[key] == ACTION_KEEP))
        return LB_UNKNOWN;
    const struct bound bound = bound_at(kernel, stage, key);
    memcpy(value, bound.dim, sizeof bound.dim);
    return bound_is_set(bound) ? LB_PRESENT : LB_ABSENT;
}

enum lb_status lb_kernel_resources(const struct lb_kernel *kernel, enum lb_stage stage,
                                   struct lb_resources *resources)
{
    struct lb_resources found = kernel->resources;
    struct bound bounds[KEY_COUNT];

    FOR_EACH_KEY (key)
        bounds[key] = bound_at(kernel, stage, key);
    found.threads = (uint32_t)smaller(lbi_bounds_threads(bounds), UINT32_MAX);
    return found.wave_size > 0 && sized_write(resources, &found, sizeof found) ? LB_OK
                                                                               : LB_ERR_USAGE;
}
