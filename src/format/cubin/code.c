/* From sm_70 on, an instruction is 16 bytes. NVIDIA does not document them; these fields were found
 * by comparing the text and the bytes that cuobjdump -sass prints, for sm_75 to sm_120.
 *
 * The stack pointer is R1, and the stack grows down:
 *
 *     LDC R1, c[0x0][0x28]          a kernel's first instruction; or a MOV
 *     IADD3 R1, R1, -0x100, RZ      a frame of 256 bytes; or VIADD R1, R1, 0xffffff00
 *     IADD3 R1, R1, -R4, RZ         alloca; or IMAD.IADD R1, R1, 0x1, -R4
 *     IMAD.MOV.U32 R1, RZ, RZ, R3   a move, as when a function returns */
#include "format/cubin/code.h"

#include "format/elf/field.h"

struct instruction {
    uint16_t opcode;     /* 0: the operation, and above it the form of the operands */
    uint8_t destination; /* 2: a register, in arithmetic */
    uint8_t source;      /* 3: the first one, likewise */
    uint32_t immediate;  /* 4: in FORM_IMMEDIATE */
    uint64_t rest;       /* 8 */
};

enum { OPERATION_MASK = 0x1ff, FORM_MASK = 0xe00, FORM_REGISTER = 0x200, FORM_IMMEDIATE = 0x800 };

enum {
    OPERATION_IADD3 = 0x010,
    OPERATION_IMAD = 0x024,
    OPERATION_IADD = 0x035,
    OPERATION_VIADD = 0x036,
    OPERATION_LDSM = 0x03b,
    OPERATION_STSM = 0x044,
    OPERATION_CALL_REL = 0x144,
    OPERATION_LD = 0x180,
    OPERATION_LDL = 0x183,
    OPERATION_LDS = 0x184,
    OPERATION_ST = 0x185,
    OPERATION_STL = 0x187,
    OPERATION_STS = 0x188,
    OPERATION_ATOM = 0x18a,
    OPERATION_ATOM_CAS = 0x18b,
    OPERATION_ATOMS = 0x18c,
    OPERATION_ATOMS_CAS = 0x18d,
    OPERATION_LDGSTS = 0x1ae,
    OPERATION_SYNCS_EXCH = 0x1b2 /* sets up the barrier of a bulk copy */
};

enum { STACK_POINTER = 1, ZERO_REGISTER = 255 };

static size_t instruction_count(struct slice code)
{
    return code.length / sizeof(struct instruction);
}

static struct slice instruction_at(struct slice code, size_t index)
{
    return slice_make(code.data + index * sizeof(struct instruction), sizeof(struct instruction));
}

static uint64_t operation_of(struct slice instruction)
{
    return FIELD_READ(instruction, struct instruction, opcode) & OPERATION_MASK;
}

static bool is_addition(uint64_t operation)
{
    return operation == OPERATION_IADD3 || operation == OPERATION_IADD ||
           operation == OPERATION_VIADD;
}

/* `instruction` has the stack pointer where a destination would be, and is no move. */
static void note_stack_change(struct stack_use *use, struct slice instruction)
{
    const uint64_t operation = operation_of(instruction);
    const uint64_t form = FIELD_READ(instruction, struct instruction, opcode) & FORM_MASK;
    const uint32_t addend = (uint32_t)FIELD_READ(instruction, struct instruction, immediate);
    const bool is_negative = addend > INT32_MAX;

    if (operation == OPERATION_IMAD || (is_addition(operation) && form != FORM_IMMEDIATE))
        use->has_alloca = true;
    else if (is_addition(operation) && is_negative)
        use->largest_frame = (uint32_t)larger(use->largest_frame, 0U - addend);
}

struct stack_use lbi_cubin_code_stack_use(struct slice code)
{
    struct stack_use use = {0};

    for (size_t i = 0; i < instruction_count(code); i++) {
        const struct slice instruction = instruction_at(code, i);
        if (FIELD_READ(instruction, struct instruction, destination) == STACK_POINTER &&
            FIELD_READ(instruction, struct instruction, source) != ZERO_REGISTER)
            note_stack_change(&use, instruction);
    }
    return use;
}

bool lbi_cubin_code_loads_stack_pointer(struct slice code)
{
    if (instruction_count(code) == 0)
        return false;
    return FIELD_READ(instruction_at(code, 0), struct instruction, destination) == STACK_POINTER;
}

bool lbi_cubin_code_stores_to_stack(struct slice code)
{
    for (size_t i = 0; i < instruction_count(code); i++)
        if (operation_of(instruction_at(code, i)) == OPERATION_STL)
            return true;
    return false;
}

bool lbi_cubin_code_calls_by_pointer(struct slice code)
{
    for (size_t i = 0; i < instruction_count(code); i++) {
        const uint64_t opcode = FIELD_READ(instruction_at(code, i), struct instruction, opcode);
        if ((opcode & (FORM_MASK | OPERATION_MASK)) == (FORM_REGISTER | OPERATION_CALL_REL))
            return true;
    }
    return false;
}

bool lbi_cubin_code_may_address_shared(struct slice code)
{
    for (size_t i = 0; i < instruction_count(code); i++) {
        switch (operation_of(instruction_at(code, i))) {
        case OPERATION_LD:
        case OPERATION_ST:
        case OPERATION_ATOM:
        case OPERATION_ATOM_CAS:
        case OPERATION_LDS:
        case OPERATION_STS:
        case OPERATION_ATOMS:
        case OPERATION_ATOMS_CAS:
        case OPERATION_LDSM:
        case OPERATION_STSM:
        case OPERATION_LDGSTS:
        case OPERATION_SYNCS_EXCH:
            return true;
        default:
            break;
        }
    }
    return false;
}

size_t lbi_cubin_code_count_possible_spills(struct slice code)
{
    size_t count = 0;

    for (size_t i = 0; i < instruction_count(code); i++) {
        const uint64_t operation = operation_of(instruction_at(code, i));
        if (operation == OPERATION_LDL || operation == OPERATION_STL ||
            operation == OPERATION_LDS || operation == OPERATION_STS)
            count++;
    }
    return count;
}
