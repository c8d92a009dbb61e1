/* Where a cubin keeps the figures of a function:
 *
 *     .text.NAME       sh_info has its symbol in bits 0 to 23, and before sm_90 its registers above
 *                      them. In ABI 7, sh_flags has its barriers from bit 20
 *     .nv.shared.NAME  its size is the static shared memory; sh_info is the .text.NAME
 *     .nv.info         registers, frame and stack: each a record of two words, symbol and value
 *     .nv.info.NAME    ptxas's version, the spills, and in ABI 8 the barriers; sh_info as above
 *
 * NVIDIA does not document this. It was found by comparing the cubins of ptxas and nvlink 12.0 to
 * 13.2 with their -v logs, and with cuobjdump -elf, whose names the attributes have here. */
#include "format/cubin/functions.h"

#include <stdlib.h>

#include "format/elf/field.h"

enum {
    ATTRIBUTE_FRAME_SIZE = 0x11,
    ATTRIBUTE_MIN_STACK_SIZE = 0x12,
    ATTRIBUTE_CRS_STACK_SIZE = 0x1e,
    ATTRIBUTE_REGCOUNT = 0x2f,
    ATTRIBUTE_NUM_BARRIERS = 0x4c,
    ATTRIBUTE_ANNOTATIONS = 0x55
};

enum { CODE_SYMBOL_MASK = 0xffffff, CODE_REGISTERS_SHIFT = 24 };
enum { CODE_BARRIERS_SHIFT = 20, CODE_BARRIERS_MASK = 0x1f };
enum { SYMBOL_IS_SHARED = 0x40 }; /* in st_other */

/* The payload of ATTRIBUTE_ANNOTATIONS is a list of these, in the order of the code. */
struct annotation {
    uint32_t kind;   /* 0 */
    uint32_t offset; /* 4: of an instruction in .text.NAME */
};

enum { ANNOTATION_SPILL_OR_REFILL = 1 };

static bool is_code(const Elf64_Shdr *section)
{
    return section->sh_type == SHT_PROGBITS && (section->sh_flags & SHF_EXECINSTR) != 0;
}

/* The function whose .text.NAME that is, or STN_UNDEF. */
static size_t owner_of(const struct functions *functions, size_t section)
{
    const struct object *elf = functions->elf;

    if (section >= elf->section_count || !is_code(&elf->sections[section]))
        return STN_UNDEF;
    const size_t symbol = elf->sections[section].sh_info & CODE_SYMBOL_MASK;
    return symbol < functions->symbols->count ? symbol : STN_UNDEF;
}

static bool read_code(struct functions *functions, size_t section)
{
    const Elf64_Shdr *header = &functions->elf->sections[section];
    const size_t owner = owner_of(functions, section);
    struct slice code;

    if (owner == STN_UNDEF)
        return true;
    if (!lbi_object_take_section(functions->elf, section, &code))
        return false;
    const Elf64_Sym symbol = lbi_symbols_get(functions->symbols, owner);
    const uint32_t registers = header->sh_info >> CODE_REGISTERS_SHIFT;
    functions->by_symbol[owner] = (struct function){
        .code_section = (uint32_t)section,
        .code = code,
        .own_code_length = code.length,
        .is_kernel = cubin_symbol_is_kernel(&symbol),
        .has_registers = registers > 0,
        .registers = registers,
        .barriers = (uint32_t)(header->sh_flags >> CODE_BARRIERS_SHIFT) & CODE_BARRIERS_MASK};
    return true;
}

static void add_frame(struct functions *functions, size_t symbol, uint32_t bytes)
{
    struct function *function = &functions->by_symbol[symbol];

    function->has_frame = true;
    function->frame_bytes = bytes;
    if (function->code_section != SHN_UNDEF)
        return;

    const Elf64_Sym inner = lbi_symbols_get(functions->symbols, symbol);
    const size_t owner = owner_of(functions, inner.st_shndx);
    if (owner == STN_UNDEF)
        return;
    struct function *outer = &functions->by_symbol[owner];
    outer->inner_frame_bytes = (uint32_t)larger(outer->inner_frame_bytes, bytes);
    outer->own_code_length = (size_t)smaller(outer->own_code_length, inner.st_value);
}

static bool add_file_record(struct functions *functions, const struct record *record)
{
    const size_t symbol = record_word(record, 0);
    const uint32_t value = record_word(record, 1);

    if (record->attribute != ATTRIBUTE_REGCOUNT && record->attribute != ATTRIBUTE_FRAME_SIZE &&
        record->attribute != ATTRIBUTE_MIN_STACK_SIZE)
        return true;
    if (record->payload.length < (size_t)2 * WORD_SIZE)
        return lbi_cubin_record_fail(functions->elf, record, "is too short for its figure");
    if (symbol >= functions->symbols->count)
        return lbi_cubin_record_fail(functions->elf, record, "names a symbol that does not exist");

    struct function *function = &functions->by_symbol[symbol];
    if (record->attribute == ATTRIBUTE_REGCOUNT) {
        function->has_registers = true;
        function->registers = value;
    } else if (record->attribute == ATTRIBUTE_FRAME_SIZE) {
        add_frame(functions, symbol, value);
    } else {
        /* ptxas 12.4 writes two, of which one leaves out what is called through a pointer. */
        function->has_stack = true;
        function->stack_bytes = (uint32_t)larger(function->stack_bytes, value);
    }
    return true;
}

static bool add_annotations(const struct functions *functions, struct function *function,
                            const struct record *record)
{
    function->has_spill_list = true;
    for (size_t at = 0; at < record->payload.length; at += sizeof(struct annotation)) {
        const struct slice entry = slice_from(record->payload, at);
        /* Another kind may have another size, so nothing behind it can be read. */
        if (entry.length >= WORD_SIZE &&
            FIELD_READ(entry, struct annotation, kind) != ANNOTATION_SPILL_OR_REFILL) {
            function->has_unknown_annotation = true;
            return true;
        }
        if (entry.length < sizeof(struct annotation))
            return lbi_cubin_record_fail(functions->elf, record, "ends in the middle of a spill");
        function->last_spill = (uint32_t)FIELD_READ(entry, struct annotation, offset);
        function->spills++;
    }
    function->spill_list = record->payload;
    return true;
}

size_t lbi_cubin_function_listed_spills(const struct function *function)
{
    return function->spill_list.length / sizeof(struct annotation);
}

uint32_t lbi_cubin_function_spill_offset(const struct function *function, size_t index)
{
    const struct slice entry = slice_from(function->spill_list, index * sizeof(struct annotation));

    return (uint32_t)FIELD_READ(entry, struct annotation, offset);
}

bool lbi_cubin_functions_add(struct functions *functions, size_t symbol,
                             const struct record *record)
{
    struct function *function = &functions->by_symbol[symbol];

    switch (record->attribute) {
    case ATTRIBUTE_CUDA_API_VERSION:
        function->version = record_word(record, 0);
        return true;
    case ATTRIBUTE_CRS_STACK_SIZE:
        function->return_stack_bytes = record_word(record, 0);
        return true;
    case ATTRIBUTE_NUM_BARRIERS:
        if (record->payload.length > 0)
            return lbi_cubin_record_fail(functions->elf, record, "has a list for a count");
        function->barriers = record->value;
        return true;
    case ATTRIBUTE_ANNOTATIONS:
        return add_annotations(functions, function, record);
    default:
        return true;
    }
}

/* `owner` is STN_UNDEF for .nv.info. */
static bool read_function_records(struct functions *functions, size_t section, size_t owner)
{
    struct slice bytes;
    struct record record;

    if (!lbi_object_take_section(functions->elf, section, &bytes))
        return false;
    for (size_t at = 0; at < bytes.length; at = record.end) {
        if (!lbi_cubin_record_read(functions->elf, section, bytes, at, &record))
            return false;
        const bool ok = owner == STN_UNDEF ? add_file_record(functions, &record)
                                           : lbi_cubin_functions_add(functions, owner, &record);
        if (!ok)
            return false;
    }
    return true;
}

/* Until it is linked, a function's .nv.shared.NAME holds only the variables that no other function
 * can name. The others, and the alignment of dynamic shared memory, are added by the linker. */
static bool is_unplaced_shared(const struct functions *functions, const struct function *function,
                               const Elf64_Sym *symbol)
{
    const struct object *elf = functions->elf;

    if (!(symbol->st_other & SYMBOL_IS_SHARED))
        return false;
    if (symbol_is_in_a_section(elf, symbol))
        return elf->sections[symbol->st_shndx].sh_info != function->code_section;
    return symbol->st_size > 0 || function->shared_bytes > 0;
}

static bool read_relocations(struct functions *functions, size_t section, struct function *function)
{
    const bool has_addends = functions->elf->sections[section].sh_type == SHT_RELA;
    const size_t entry_size = has_addends ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    struct slice bytes;

    if (!lbi_object_take_section(functions->elf, section, &bytes))
        return false;
    for (size_t at = 0; at < bytes.length; at += entry_size) {
        const uint64_t index = ELF64_R_SYM(FIELD_READ(slice_from(bytes, at), Elf64_Rel, r_info));
        if (index >= functions->symbols->count)
            return diag_fail(
                functions->elf->ctx, DIAG_MALFORMED,
                at_offset(functions->elf->file, functions->elf->sections[section].sh_offset + at),
                "a relocation names a symbol that does not exist");
        const Elf64_Sym symbol = lbi_symbols_get(functions->symbols, index);
        if (is_unplaced_shared(functions, function, &symbol))
            function->uses_unplaced_shared = true;
        if ((symbol.st_other & SYMBOL_IS_SHARED) && symbol.st_shndx == SHN_UNDEF &&
            symbol.st_size == 0)
            function->names_dynamic_shared = true;
    }
    return true;
}

static void read_shared_header(struct functions *functions, size_t section)
{
    const Elf64_Shdr *header = &functions->elf->sections[section];

    if (header->sh_type != SHT_NOBITS && header->sh_type != SECTION_CUDA_SHARED)
        return;
    const size_t owner = owner_of(functions, header->sh_info);
    if (owner == STN_UNDEF ||
        !slice_starts(lbi_object_section_name(functions->elf, section), ".nv.shared."))
        return;
    functions->by_symbol[owner].has_shared_section = true;
    functions->by_symbol[owner].shared_bytes = header->sh_size;
}

static bool read_contents(struct functions *functions, size_t section)
{
    const struct object *elf = functions->elf;
    const uint32_t type = elf->sections[section].sh_type;
    const size_t owner = owner_of(functions, elf->sections[section].sh_info);

    if (owner == STN_UNDEF) {
        if (type == SECTION_CUDA_INFO &&
            slice_is(lbi_object_section_name(elf, section), ".nv.info"))
            return read_function_records(functions, section, STN_UNDEF);
        return true;
    }
    struct function *function = &functions->by_symbol[owner];
    if (type == SECTION_CUDA_INFO && !function->is_kernel)
        return read_function_records(functions, section, owner);
    if ((type == SHT_REL || type == SHT_RELA) && function->is_kernel && !cubin_is_linked(elf))
        return read_relocations(functions, section, function);
    return true;
}

bool lbi_cubin_functions_read(struct functions *functions, struct object *elf,
                              const struct symbol_table *symbols)
{
    *functions = (struct functions){.elf = elf, .symbols = symbols};
    functions->by_symbol = lbi_ctx_allocate(elf->ctx, symbols->count, sizeof(struct function));
    if (!functions->by_symbol)
        return false;
    /* Each pass needs what the one before has found, and sections come in any order. */
    for (size_t i = 1; i < elf->section_count; i++)
        if (!read_code(functions, i))
            return false;
    for (size_t i = 1; i < elf->section_count; i++)
        read_shared_header(functions, i);
    for (size_t i = 1; i < elf->section_count; i++)
        if (!read_contents(functions, i))
            return false;
    return true;
}

void lbi_cubin_functions_free(struct functions *functions)
{
    free(functions->by_symbol);
}
