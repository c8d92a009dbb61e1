/* One kernel on its way through a run. A format fills in what the input declares,
 * the policy decides, and the format splices according to `action`. */
#ifndef LB_MODEL_KERNEL_H
#define LB_MODEL_KERNEL_H

#include "model/arch.h"
#include "model/bounds.h"
#include "model/names.h"

enum format { FORMAT_PTX, FORMAT_CUBIN, FORMAT_AMDGPU, FORMAT_AMDGPU_ASM, FORMAT_IR };

/* What the kernels of one module share. */
struct module {
    enum format format;
    char arch[64];
    struct nvidia_arch target; /* NVIDIA only */
    uint32_t isa;              /* PTX only: .version, times 100 */
    bool is_v2;                /* AMDGPU only: code object v2, whose flat limit is optional */
};

/* How a value was written. */
enum form {
    FORM_PLAIN,
    FORM_OLD_NAME, /* .maxnctapersm */
    FORM_SHORT,    /* an AMDGPU size of fewer than three values */
    FORM_EMPTY,    /* an AMDGPU size of none */
    FORM_INVALID,
    FORM_UNKNOWN /* a macro argument */
};

static inline bool form_has_value(enum form form)
{
    return form != FORM_INVALID && form != FORM_UNKNOWN;
}

struct declaration {
    struct bound value;
    enum form form;
    struct lb_location place;
};

struct declared {
    size_t count;
    struct declaration last; /* the one that ptxas obeys */
    bool disputed;
    struct declaration other; /* where disputed: one with another value */
};

enum action {
    ACTION_KEEP,
    ACTION_WRITE, /* leave one declaration, with the value in `after` */
    ACTION_REMOVE
};

/* A header directive that is no bound, but depends on one. */
struct marker {
    bool present;
    struct lb_location place;
};

struct lb_kernel {
    const struct module *module;
    struct names *names;
    struct lb_location place;

    bool name_is_unknown; /* it holds a macro argument */
    struct declared declared[KEY_COUNT];
    struct marker explicit_cluster, blocks_are_clusters;
    uint32_t register_cap;         /* cubin only: the cap that ptxas worked under */
    struct lb_resources resources; /* AMDGPU only; `wave_size` is 0 where there are none */

    bool selected;
    struct bound after[KEY_COUNT];
    enum action action[KEY_COUNT];
    struct lb_location origin[KEY_COUNT]; /* the rule or IR that asked for `after`, if any */
    bool add_explicit_cluster;
};

void lbi_kernel_declare(struct lb_kernel *kernel, enum lb_key key, struct declaration declaration);
/* Declares an AMDGPU value of `count` integers; `values` holds the first three. */
void lbi_kernel_declare_values(struct lb_kernel *kernel, enum lb_key key, const uint64_t *values,
                               size_t count, bool is_list, struct lb_location place);

static inline enum lb_vendor kernel_vendor(const struct lb_kernel *kernel)
{
    return kernel->module->format <= FORMAT_CUBIN ? LB_NVIDIA : LB_AMD;
}

static inline const char *kernel_key(const struct lb_kernel *kernel, enum lb_key key)
{
    return lbi_key_spelling(key, kernel_vendor(kernel));
}

static inline const char *kernel_label(const struct lb_kernel *kernel)
{
    return lbi_names_label(kernel->names);
}

static inline struct bound kernel_before(const struct lb_kernel *kernel, enum lb_key key)
{
    const struct bound value = kernel->declared[key].last.value;
    return bound_is_set(value) ? value : bound_none();
}

/* Where `key` is declared, or else where the kernel is. */
static inline struct lb_location kernel_place(const struct lb_kernel *kernel, enum lb_key key)
{
    return kernel->declared[key].count > 0 ? kernel->declared[key].last.place : kernel->place;
}

/* The threads per block that `bounds` allow; 0 where they say nothing. */
uint64_t lbi_bounds_threads(const struct bound bounds[KEY_COUNT]);

#endif
