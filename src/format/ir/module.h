/* What a module of IR says about bounds.
 *
 * libLLVM cannot do this reading: each version refuses the IR of later ones, and rewrites that of
 * earlier ones as it loads. So the text is read here, as LLVM's LangRef describes it, and only as
 * far as bounds need. Three steps fill in this struct: outline.c, statements.c and resolve.c. */
#ifndef LB_FORMAT_IR_MODULE_H
#define LB_FORMAT_IR_MODULE_H

#include "format/ir/tokens.h"
#include "rules/rules.h"

/* The attributes "target-cpu" and "target-features". */
struct ir_target {
    struct slice cpu, features;
    bool limits_registers; /* "amdgpu-num-vgpr" or "amdgpu-num-sgpr" stands beside them */
};

/* Its statements, short sizes and annotations are each a chain, from the last back to NO_INDEX.
 * An alias or a variable in LDS is one too: to use it counts as a call. */
struct ir_function {
    struct slice name;
    bool is_defined, is_declared, is_internal, is_kernel;
    /* Of its name, where it is defined. */
    uint32_t line, column;
    size_t name_start, name_end;

    struct ir_target target; /* as its own line states it */
    struct slice group;      /* the number of its attribute group, if it has one */

    size_t first_call, call_count; /* in ir_module.calls */
    size_t callee;                 /* a defined function that it calls, or NO_INDEX */
    /* From version 21, clang puts an OpenCL kernel's code in a function that other kernels can
     * call, and which has a copy of the kernel's bounds. NO_INDEX if the kernel calls no such body.
     */
    size_t body;
    bool has_other_callers; /* than the kernel whose body it is */

    uint32_t lds_bytes;                /* of a variable */
    bool is_dynamic_lds;               /* a variable whose size the launch gives */
    size_t reached_from, next_reached; /* for the walk in target.c */

    size_t last_statement, last_short_size, last_annotation;
    size_t annotation_end; /* the closing brace of a node of !nvvm.annotations for it, or 0 */
    size_t kernel;         /* in ir_module.kernels */
};

/* A form, and the key that it states. */
struct keyed_form {
    const struct ir_form *form; /* NULL for a name that says nothing about bounds */
    enum lb_key key;
};

/* One `attributes #N = { ... }`. LLVM joins several with the same number. */
struct ir_group {
    struct ir_lexer attributes; /* stands after the brace */
    size_t last_property;       /* of all parts so far, or NO_INDEX */
    struct ir_target target;    /* the same */
    size_t previous;
};

/* `%name = type ...` */
struct ir_type {
    struct ir_lexer definition;
    bool is_read;
    uint32_t size;
};

/* `, !"key", i32 value` */
struct ir_annotation {
    struct keyed_form stated;
    size_t start, end;
    size_t previous;
};

struct ir_call {
    size_t caller, callee;
};

/* `"key"="value"`, `!key !node` or `#group`, on a function or in a group. */
struct ir_property {
    size_t function; /* NO_INDEX in a group */
    struct ir_token key;
    struct ir_lexer value; /* stands before it */
    size_t next_in_group;
};

/* One bound, as one place states it. */
struct ir_statement {
    size_t function;
    struct setting setting;
    const struct ir_form *form;
    size_t previous;
};

/* A size in function metadata with fewer than three values. */
struct ir_short_size {
    size_t function;
    enum lb_key key;
    struct bound value; /* padded; none if the node is empty */
    struct slice type;
    struct ir_token name;
    size_t node_start, node_end;
    size_t previous;
};

struct ir_module {
    struct lb_ctx *ctx;
    struct lb_location file;
    struct arena strings;
    struct slice triple;
    struct slice cpu;    /* the last "target-cpu" of any function */
    bool counts_any_use; /* of a global as a call, such as taking its address */

    /* From lbi_ir_outline. */
    struct buf functions; /* struct ir_function */
    struct table function_index;
    struct buf calls;         /* struct ir_call */
    struct buf properties;    /* struct ir_property */
    struct buf groups;        /* struct ir_group */
    struct table group_index; /* number -> its last part */
    struct buf tuples;        /* struct ir_lexer: each stands after its "!{" */
    struct table tuple_index;
    struct buf types; /* struct ir_type */
    struct table type_index;
    struct buf annotation_lists; /* struct ir_lexer: !nvvm.annotations may be stated in parts */
    uint64_t next_node_number, next_group_number;
    enum lb_vendor kernel_vendor; /* by the way in which kernels are marked */
    bool is_optimised, has_opaque_pointers, has_lds;
    struct ir_token old_opencl_list; /* !opencl.kernels, if there is one */

    /* From lbi_ir_collect_statements. */
    struct buf statements;  /* struct ir_statement */
    struct buf short_sizes; /* struct ir_short_size */
    struct buf annotations; /* struct ir_annotation */

    /* From lbi_ir_resolve: one for each defined kernel, in the order of `functions`. */
    struct buf kernels;  /* struct ir_kernel */
    struct buf settings; /* struct setting: those of the kernels */
};

struct ir_module lbi_ir_module_new(struct lb_ctx *ctx, struct lb_location file);
void lbi_ir_module_free(struct ir_module *module);

/* The last part of the group `number`, and the part before one; or NULL. */
const struct ir_group *lbi_ir_group(const struct ir_module *module, struct slice number);
const struct ir_group *lbi_ir_earlier_group(const struct ir_module *module,
                                            const struct ir_group *part);
/* The form of the attribute or attachment `name`. */
struct keyed_form lbi_ir_form_of(struct ir_token name);
/* The function that a global names, added if it is new. NO_INDEX when out of memory. */
size_t lbi_ir_function_named(struct ir_module *module, struct ir_token global);

static inline struct ir_function *ir_function_at(const struct ir_module *module, size_t index)
{
    return &BUF_ITEMS(module->functions, struct ir_function)[index];
}

static inline bool ir_is_defined_kernel(const struct ir_function *function)
{
    return function->is_kernel && function->is_defined;
}

static inline struct lb_location ir_place(const struct ir_module *module, struct ir_token token)
{
    return at_line(module->file, token.line, token.column);
}

#endif
