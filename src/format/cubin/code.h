/* The little that is read from machine code, to tell when a record understates. */
#ifndef LB_FORMAT_CUBIN_CODE_H
#define LB_FORMAT_CUBIN_CODE_H

#include "base/slice.h"

enum { FIRST_SM_WITH_KNOWN_CODE = 70 };

/* How a stretch of code lowers the stack pointer. */
struct stack_use {
    uint32_t largest_frame; /* by a constant */
    bool has_alloca;        /* by an amount from a register */
};

struct stack_use lbi_cubin_code_stack_use(struct slice code);
bool lbi_cubin_code_stores_to_stack(struct slice code);
/* To an inner function, which the call graph does not show. */
bool lbi_cubin_code_calls_by_pointer(struct slice code);
/* Whether any instruction is one for shared memory, or takes a generic address. */
bool lbi_cubin_code_may_address_shared(struct slice code);
/* Whether a kernel starts by setting up its stack pointer. */
bool lbi_cubin_code_loads_stack_pointer(struct slice code);
/* Counts the instructions of the kinds that spill and refill: the loads and stores of local memory,
 * and of shared memory, where ptxas 13 spills if it is asked to. */
size_t lbi_cubin_code_count_possible_spills(struct slice code);

#endif
