#include "format/cubin/code.h"

enum { INSTRUCTION_SIZE = 16 };

/* The three bits above these say which kinds of operand the instruction has. */
enum { OPERATION_MASK = 0x1ff };
enum { OPERATION_LDL = 0x183, OPERATION_LDS = 0x184, OPERATION_STL = 0x187, OPERATION_STS = 0x188 };

static unsigned operation_at(struct slice code, size_t offset)
{
    return (unsigned)(code.data[offset] | code.data[offset + 1] << 8) & OPERATION_MASK;
}

bool lbi_cubin_code_stores_to_stack(struct slice code)
{
    for (size_t at = 0; at + INSTRUCTION_SIZE <= code.length; at += INSTRUCTION_SIZE)
        if (operation_at(code, at) == OPERATION_STL)
            return true;
    return false;
}

size_t lbi_cubin_code_count_possible_spills(struct slice code)
{
    size_t count = 0;

    for (size_t at = 0; at + INSTRUCTION_SIZE <= code.length; at += INSTRUCTION_SIZE) {
        const unsigned operation = operation_at(code, at);
        if (operation == OPERATION_LDL || operation == OPERATION_STL ||
            operation == OPERATION_LDS || operation == OPERATION_STS)
            count++;
    }
    return count;
}
