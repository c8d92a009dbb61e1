/* A figure is given only if it is the one that the kernel will run with.
 *
 * In a linked cubin, a kernel's registers, stack, shared memory and barriers already cover its
 * callees. Spills are listed with the code section that holds them, so those of callees are added.
 *
 * In an unlinked one (-rdc), every figure leaves the callees out: a kernel of 24 registers may have
 * 254 once it is linked. Even a callee in the same file may be replaced by another definition. So
 * only a kernel that calls nothing has figures there. */
#include "format/cubin/figures.h"

#include <stdlib.h>

#include "format/cubin/code.h"

/* ptxas 12.4 lists no spills, and 12.6 does. */
enum { FIRST_VERSION_WITH_SPILLS = 126 };

/* The driver reserves shared memory from sm_80 on, but only from sm_90 is it laid out in the
 * section, and only once the cubin is linked. A kernel that needs none may have no section. */
enum { FIRST_SM_WITH_RESERVE_IN_SECTION = 90, RESERVED_SHARED_BYTES = 1024 };

/* A record's size has 16 bits, and a spill takes 8 bytes. ptxas lets the size wrap, and writes only
 * that much of the list: of 11,224 spills, the first 3,032. */
enum { SPILLS_PER_WRAP = 8192 };

/* Before sm_70, ptxas sets this much aside where it cannot tell how deep the calls go. */
enum { RETURN_STACK_OF_RECURSION = 0x600 };

/* Whether a wrap's worth of spills could lie behind the last one that is listed. */
static bool may_have_wrapped(const struct figures *figures, const struct function *function)
{
    enum { OLD_INSTRUCTION_SIZE = 8 };
    const struct slice rest = slice_from(function->code, function->last_spill);

    if (rest.length / OLD_INSTRUCTION_SIZE < SPILLS_PER_WRAP)
        return false;
    if (figures->sm < FIRST_SM_WITH_KNOWN_CODE)
        return true;
    return lbi_cubin_code_count_possible_spills(rest) >= SPILLS_PER_WRAP;
}

static uint32_t own_spills(const struct figures *figures, const struct function *function)
{
    if (!function->has_spill_list)
        return function->version >= FIRST_VERSION_WITH_SPILLS ? 0 : LB_NOT_RECORDED;
    if (function->has_unknown_annotation || may_have_wrapped(figures, function))
        return LB_NOT_RECORDED;
    return function->spills;
}

static uint32_t spills_with_callees(const struct figures *figures, const struct function *kernel,
                                    struct callees callees)
{
    uint64_t sum = own_spills(figures, kernel);

    if (!figures->any_callee_spills)
        return (uint32_t)sum;
    if (callees.has_indirect_call || !callees.is_complete)
        return LB_NOT_RECORDED;
    for (size_t i = 0; i < callees.count; i++)
        sum += figures->call_costs[callees.symbols[i]].spills;
    /* One term that is not recorded takes the sum there too. */
    return (uint32_t)smaller(sum, LB_NOT_RECORDED);
}

/* A function that is called through the ABI saves registers in its frame. ptxas -v counts those as
 * spills, but the list leaves them out. An inner function has the ABI if it is called by pointer.
 */
static bool may_save_registers(const struct figures *figures, const struct function *kernel,
                               struct callees callees)
{
    if (callees.has_indirect_call && kernel->has_stack && kernel->stack_bytes > kernel->frame_bytes)
        return true;
    if (kernel->inner_frame_bytes > 0 &&
        (figures->sm < FIRST_SM_WITH_KNOWN_CODE || lbi_cubin_code_calls_by_pointer(kernel->code)))
        return true;
    for (size_t i = 0; i < callees.count; i++) {
        const struct function *callee = &figures->functions.by_symbol[callees.symbols[i]];
        if (is_device_function(callee) && callee->frame_bytes > 0)
            return true;
    }
    return false;
}

static bool calls_alloca_user(const struct figures *figures, struct callees callees)
{
    for (size_t i = 0; i < callees.count; i++)
        if (figures->call_costs[callees.symbols[i]].has_alloca)
            return true;
    return false;
}

/* ptxas 12.4 marks the stack of recursion and of alloca as dynamic. From 12.6 on, a whole program
 * has only the fixed part in its record, and so the rest has to show in another way. Under
 * recursion, that part leaves out the frames of the inner functions. */
static bool outgrows_stack(const struct figures *figures, const struct function *kernel,
                           uint32_t bytes)
{
    if (kernel->inner_frame_bytes > bytes)
        return true;
    if (figures->sm < FIRST_SM_WITH_KNOWN_CODE)
        return kernel->inner_frame_bytes > 0 &&
               kernel->return_stack_bytes == RETURN_STACK_OF_RECURSION;
    if (bytes == 0 && lbi_cubin_code_stores_to_stack(kernel->code))
        return true;
    /* Code with no stack need not keep a stack pointer, and then its register tells nothing. */
    if (bytes == 0 && !lbi_cubin_code_loads_stack_pointer(kernel->code))
        return false;
    const struct stack_use own =
        lbi_cubin_code_stack_use(slice_head(kernel->code, kernel->own_code_length));
    const struct stack_use inner =
        lbi_cubin_code_stack_use(slice_from(kernel->code, kernel->own_code_length));
    return own.has_alloca || inner.has_alloca ||
           (uint64_t)own.largest_frame + inner.largest_frame > bytes;
}

static uint32_t stack_bytes(const struct figures *figures, const struct function *kernel,
                            struct callees callees)
{
    uint32_t bytes = LB_NOT_RECORDED;

    if (kernel->has_stack)
        bytes = kernel->stack_bytes;
    else if (kernel->has_frame && !cubin_is_linked(figures->functions.elf))
        bytes = kernel->frame_bytes;
    if (bytes == FIGURE_IS_DYNAMIC || outgrows_stack(figures, kernel, bytes) ||
        calls_alloca_user(figures, callees))
        return LB_NOT_RECORDED;
    return bytes;
}

static uint32_t shared_bytes(const struct figures *figures, const struct function *kernel)
{
    const bool holds_reserve = cubin_is_linked(figures->functions.elf) &&
                               figures->sm >= FIRST_SM_WITH_RESERVE_IN_SECTION &&
                               kernel->shared_bytes > 0;
    const uint64_t reserved = holds_reserve ? RESERVED_SHARED_BYTES : 0;

    if (kernel->uses_unplaced_shared || kernel->shared_bytes < reserved)
        return LB_NOT_RECORDED;
    return (uint32_t)smaller(kernel->shared_bytes - reserved, LB_NOT_RECORDED);
}

static bool calls_nothing(struct callees callees)
{
    return callees.is_complete && callees.count == 0 && !callees.has_indirect_call;
}

/* Once it is linked, dynamic shared memory shows only as a section with nothing static in it. ptxas
 * gives one to all kernels of the module, so the code has to tell which of them use it. Beside
 * static shared memory it leaves no trace. */
static bool uses_dynamic_shared(const struct figures *figures, const struct function *kernel,
                                struct callees callees)
{
    if (!cubin_is_linked(figures->functions.elf))
        return kernel->names_dynamic_shared;
    if (!kernel->has_shared_section || shared_bytes(figures, kernel) != 0)
        return false;
    return figures->sm < FIRST_SM_WITH_KNOWN_CODE || callees.count > 0 ||
           callees.has_indirect_call || lbi_cubin_code_may_address_shared(kernel->code);
}

/* The locals of an inner function without the ABI lie in the kernel's frame, and so do the
 * arguments of a call such as printf. */
static enum stack_content stack_content(const struct function *kernel, struct callees callees,
                                        const struct resources *resources)
{
    if (resources->noted_spills != 0 || resources->stack_bytes == 0 || !kernel->has_frame)
        return STACK_UNTOLD;
    if (resources->spills == 0 && calls_nothing(callees))
        return STACK_OF_LOCALS;
    if (kernel->frame_bytes == 0 && resources->stack_bytes != LB_NOT_RECORDED)
        return STACK_OF_CALLS;
    return STACK_OF_LOCALS_OR_CALLS;
}

struct resources lbi_cubin_figures_of(struct figures *figures, size_t symbol)
{
    const struct function *kernel = &figures->functions.by_symbol[symbol];
    const struct callees callees = lbi_cubin_calls_walk(&figures->calls, symbol);
    struct resources resources = resources_none();

    figures->kernel = kernel;
    figures->callees = callees;
    if (!cubin_is_linked(figures->functions.elf) && !calls_nothing(callees))
        return resources;
    if (kernel->has_registers)
        resources.registers = kernel->registers;
    for (size_t i = 0; i < callees.count; i++)
        resources.callee_registers = (uint32_t)larger(
            resources.callee_registers, figures->functions.by_symbol[callees.symbols[i]].registers);
    resources.stack_bytes = stack_bytes(figures, kernel, callees);
    /* For the rest, finding nothing means 0, which holds only if we know where to look. */
    if (kernel->code_section == SHN_UNDEF)
        return resources;
    resources.shared_bytes = shared_bytes(figures, kernel);
    resources.spills = spills_with_callees(figures, kernel, callees);
    resources.noted_spills = resources.spills;
    /* A recursive function saves registers too, and leaves the stack with no size. */
    if (resources.spills == 0 && (may_save_registers(figures, kernel, callees) ||
                                  (kernel->own_code_length < kernel->code.length &&
                                   resources.stack_bytes == LB_NOT_RECORDED)))
        resources.spills = LB_NOT_RECORDED;
    resources.stack_content = stack_content(kernel, callees, &resources);
    resources.barriers = kernel->barriers;
    resources.uses_dynamic_shared = uses_dynamic_shared(figures, kernel, callees);
    return resources;
}

/* Once for each function, since many kernels may call it. */
static bool find_call_costs(struct figures *figures)
{
    const size_t count = figures->functions.symbols->count;

    figures->call_costs =
        lbi_ctx_allocate(figures->functions.elf->ctx, count, sizeof *figures->call_costs);
    if (!figures->call_costs)
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct function *function = &figures->functions.by_symbol[i];
        struct call_cost *cost = &figures->call_costs[i];
        if (!is_device_function(function))
            continue;
        cost->spills = own_spills(figures, function);
        if (cost->spills > 0)
            figures->any_callee_spills = true;
        if (figures->sm >= FIRST_SM_WITH_KNOWN_CODE)
            cost->has_alloca = lbi_cubin_code_stack_use(function->code).has_alloca;
    }
    return true;
}

bool lbi_cubin_figures_read(struct figures *figures, struct object *elf,
                            const struct symbol_table *symbols, uint32_t sm)
{
    *figures = (struct figures){.sm = sm};
    if (!lbi_cubin_functions_read(&figures->functions, elf, symbols))
        return false;
    if (!find_call_costs(figures))
        return false;
    return lbi_cubin_calls_read(&figures->calls, elf, symbols);
}

void lbi_cubin_figures_free(struct figures *figures)
{
    lbi_cubin_functions_free(&figures->functions);
    lbi_cubin_calls_free(&figures->calls);
    free(figures->call_costs);
}
