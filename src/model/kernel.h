/* One kernel on its way through a run. A format fills in what the input declares, the policy
 * decides, and the format splices according to the decision. */
#ifndef LB_MODEL_KERNEL_H
#define LB_MODEL_KERNEL_H

#include "model/arch.h"
#include "model/launch.h"
#include "model/names.h"
#include "model/requests.h"
#include "model/resources.h"
#include "model/setting.h"
#include "model/siblings.h"

/* What the kernels of one module share. */
struct module {
    const char *format; /* as lb_kernel_format gives it */
    enum lb_vendor vendor;
    enum dialect dialect;
    bool is_optimised_ir;  /* its bounds have been folded in, and copied to callees */
    bool has_machine_code; /* registers are allocated, so a new bound cannot change the code */

    char arch[64];
    struct nvidia_arch target; /* NVIDIA only */
    uint32_t isa;              /* PTX only: .version, as 100 * major + minor */
    /* Cubin only: the .target of the PTX that it was assembled from, such as "sm_80". A cubin does
     * not record that target's suffix, but a fatbin shows an f. Empty if it records nothing. */
    char source_target[16];
    bool is_for_family; /* cubin only: its fatbin says that it is for a target such as sm_100f */
};

static inline bool module_is_ir(const struct module *module)
{
    return module->dialect == DIALECT_NVPTX_IR || module->dialect == DIALECT_AMDGPU_IR;
}

/* What a rule's arch is matched with. For NVIDIA that is the PTX target, since the PTX is what a
 * rule edits. Only sm_90a assembles to sm_90a, so where the numbers agree the cubin's name is the
 * target's. */
static inline const char *module_rule_arch(const struct module *module)
{
    const bool is_own_target = slice_equal(lbi_arch_without_suffix(slice_of(module->arch)),
                                           slice_of(module->source_target));
    return module->source_target[0] == '\0' || is_own_target ? module->arch : module->source_target;
}

struct gpu_name {
    char text[sizeof((struct module){0}).arch + 1];
};

/* Its arch as ptxas was given it, with the f that only a fatbin shows. */
struct gpu_name lbi_module_gpu_name(const struct module *module);

/* All that the input says about one key. */
struct declarations {
    size_t count;
    struct setting last; /* the one that ptxas obeys */
    bool disagree;
    struct setting other; /* if they disagree: one with another value */
};

/* A PTX directive without operands that is no bound, but depends on one. */
struct flag_directive {
    bool present;
    struct lb_location place;
};

enum action {
    ACTION_KEEP,
    ACTION_WRITE, /* leave one declaration, with the value in `after` */
    ACTION_REMOVE
};

/* What the policy returns. A refused kernel keeps what it has. */
struct decision {
    struct bound after[KEY_COUNT];
    enum action action[KEY_COUNT];
    struct lb_location asked_at[KEY_COUNT]; /* the rule or IR behind `after`, if there is one */
    bool add_explicit_cluster;
    bool is_refused;
};

/* How a format finds the source lines of the current kernel's spills. It reports its failures. */
struct spill_finder {
    enum lb_status (*find)(void *format, struct lb_stack_use *use); /* NULL if it cannot */
    void *format;
};

struct lb_kernel {
    const struct module *module;
    struct names *names;
    struct siblings *siblings; /* in a binary; otherwise NULL */
    struct lb_location place;

    bool name_is_unknown; /* it holds a macro argument */
    bool is_openmp;       /* its thread bound is also in its kernel environment */
    struct declarations declared[KEY_COUNT];
    struct flag_directive explicit_cluster, blocks_are_clusters;
    bool assumes_full_groups; /* AMDGPU only: the grid must be a multiple of the group size */
    uint32_t register_cap;    /* cubin only: the cap that ptxas worked under */
    struct resources resources;
    struct spill_finder spill_finder;
    /* IR only. */
    struct setting least_threads, each_dimension; /* see enum aspect */
    struct slice callee; /* the symbol of a function in the module that it calls, if there is one */

    bool selected;
    const struct requests *requests; /* NULL once the caller has seen the kernel */
    const struct launch *launches;   /* those of all the rules that match */
    size_t launch_count;
    struct decision decision;
};

/* clang and flang both name a target region so, through LLVM's OpenMPIRBuilder. The name is all
 * that every format has. */
static inline bool symbol_is_openmp(struct slice symbol)
{
    return slice_starts(symbol, "__omp_offloading_");
}

void lbi_kernel_declare(struct lb_kernel *kernel, enum lb_key key, struct bound value,
                        enum form form, struct lb_location place);
/* Declares an AMDGPU value of `count` integers; `values` holds the first three. */
void lbi_kernel_declare_values(struct lb_kernel *kernel, enum lb_key key, const uint64_t *values,
                               size_t count, bool is_list, struct lb_location place);

static inline const struct spelling *kernel_spelling(const struct lb_kernel *kernel,
                                                     enum lb_key key)
{
    return key_spelling(key, kernel->module->dialect);
}

/* The key's name in a message. */
static inline const char *kernel_key(const struct lb_kernel *kernel, enum lb_key key)
{
    return lbi_key_for_vendor(key, kernel->module->vendor)->name;
}

/* The kernel's name in a message. In text the message's line tells overloads apart. A binary has
 * no lines, so there the parameters do, as in a linker's messages. */
static inline const char *kernel_label(const struct lb_kernel *kernel)
{
    if (kernel->place.line == 0)
        return lbi_siblings_label(kernel->siblings, kernel->names);
    return lbi_names_label(kernel->names);
}

static inline struct bound kernel_before(const struct lb_kernel *kernel, enum lb_key key)
{
    const struct bound value = kernel->declared[key].last.value;
    return bound_is_set(value) ? value : bound_none();
}

static inline struct bound kernel_bound_at(const struct lb_kernel *kernel, enum lb_stage stage,
                                           enum lb_key key)
{
    return stage == LB_BEFORE ? kernel_before(kernel, key) : kernel->decision.after[key];
}

struct kernel_bounds {
    struct bound of[KEY_COUNT];
};

static inline struct kernel_bounds kernel_bounds_at(const struct lb_kernel *kernel,
                                                    enum lb_stage stage)
{
    struct kernel_bounds bounds;

    FOR_EACH_KEY (key)
        bounds.of[key] = kernel_bound_at(kernel, stage, key);
    return bounds;
}

static inline bool kernel_has_unknown(const struct lb_kernel *kernel, enum lb_key key)
{
    return form_is_unknown(kernel->declared[key].last.form);
}

/* What the launch adds to the kernel's static shared memory; 0 if it does not say. */
static inline uint32_t kernel_dynamic_shared(const struct lb_kernel *kernel,
                                             const struct launch *launch)
{
    const uint32_t static_bytes = recorded_or_zero(kernel->resources.shared_bytes);
    return launch->shared > static_bytes ? launch->shared - static_bytes : launch->dynamic_shared;
}

/* Where `key` is declared, or else where the kernel is. */
static inline struct lb_location kernel_place(const struct lb_kernel *kernel, enum lb_key key)
{
    return kernel->declared[key].count > 0 ? kernel->declared[key].last.place : kernel->place;
}

enum lb_status lbi_kernel_stack_use(const struct lb_kernel *kernel, struct lb_stack_use *use);

/* The threads per block that `bounds` allow; 0 where they say nothing. */
uint64_t lbi_bounds_threads(const struct bound bounds[KEY_COUNT]);

static inline uint64_t kernel_threads_before(const struct lb_kernel *kernel)
{
    return lbi_bounds_threads(kernel_bounds_at(kernel, LB_BEFORE).of);
}

#endif
