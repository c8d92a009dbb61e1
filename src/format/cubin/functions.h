/* What a cubin records about each of its functions, kernels and device functions alike. These are
 * the facts as they stand in the file; figures.h makes a kernel's resources of them. */
#ifndef LB_FORMAT_CUBIN_FUNCTIONS_H
#define LB_FORMAT_CUBIN_FUNCTIONS_H

#include "format/cubin/record.h"
#include "format/elf/symbols.h"

/* A figure that the cubin knows to have no fixed value. */
#define FIGURE_IS_DYNAMIC UINT32_MAX

/* A function that is compiled into the code section of the kernel that calls it is an inner one.
 * ptxas does that with the callees of a whole program, unless it is asked for debug code. */
struct function {
    uint32_t code_section; /* its own .text.NAME, or SHN_UNDEF */
    struct slice code;
    size_t own_code_length; /* its inner functions follow that much */
    bool is_kernel;
    bool has_registers, has_frame, has_stack;
    uint32_t registers, frame_bytes, stack_bytes;
    uint32_t inner_frame_bytes; /* the largest frame among its inner functions */
    uint32_t barriers;
    uint32_t return_stack_bytes; /* what a warp needs for its calls and branches, before sm_70 */
    bool has_shared_section;
    bool names_dynamic_shared; /* known only until it is linked */
    uint64_t shared_bytes;     /* the size of its .nv.shared.NAME */
    bool uses_unplaced_shared; /* it names a shared variable that the linker has yet to place */
    uint32_t version;          /* of the ptxas that compiled it: 126 for 12.6, or 0 */
    bool has_spill_list, has_unknown_annotation;
    uint32_t spills;     /* as many as are listed */
    uint32_t last_spill; /* the offset in its code of the last of them */
    struct slice spill_list;
};

struct functions {
    struct object *elf;
    const struct symbol_table *symbols;
    struct function *by_symbol; /* an entry for every symbol; all zero for those of other kinds */
};

/* Reads all but the kernels' own .nv.info.NAME. Free `functions` whether or not this succeeds. */
bool lbi_cubin_functions_read(struct functions *functions, struct object *elf,
                              const struct symbol_table *symbols);
/* Takes in one record from the .nv.info.NAME of the function with that symbol. */
bool lbi_cubin_functions_add(struct functions *functions, size_t symbol,
                             const struct record *record);
void lbi_cubin_functions_free(struct functions *functions);

size_t lbi_cubin_function_listed_spills(const struct function *function);
/* In the function's code section. */
uint32_t lbi_cubin_function_spill_offset(const struct function *function, size_t index);

/* A callee with no code is one that the driver supplies, such as vprintf. */
static inline bool is_device_function(const struct function *function)
{
    return function->code_section != SHN_UNDEF && !function->is_kernel;
}

static inline bool cubin_symbol_is_kernel(const Elf64_Sym *symbol)
{
    enum { SYMBOL_IS_KERNEL = 0x10 };

    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && (symbol->st_other & SYMBOL_IS_KERNEL) &&
           symbol->st_shndx != SHN_UNDEF;
}

/* ptxas writes ET_EXEC for a whole program, and nvlink for what it has linked. */
static inline bool cubin_is_linked(const struct object *elf)
{
    return elf->header.e_type == ET_EXEC;
}

#endif
