/* Cubins. These are ELF files in which ptxas records each kernel's bounds as attributes:
 *
 *     e_flags         the architecture, and in ABI 7 (CUDA 12) whether it has the "a" of sm_90a
 *     .nv.compat      records about the whole file; in ABI 8 (CUDA 13), the "a" is one of them
 *     .symtab         a kernel is a defined STT_FUNC with SYMBOL_IS_KERNEL in st_other
 *     .nv.info.NAME   records about the kernel NAME
 *
 * Records lie end to end. Each is a struct record_header, and in FORMAT_SIZED a payload, padded to
 * 4 bytes. The payload of a bound is a 32-bit word for each dimension. Integers are little-endian.
 * model/keys.def has the attribute of each key.
 *
 * NVIDIA does not document this. It was found by assembling PTX with each directive, and comparing
 * the cubin's bytes with the EIATTR_ attributes that cuobjdump -elf prints. */
#include "format/cubin/cubin.h"

#include <stdio.h>

#include "format/elf/field.h"
#include "format/elf/symbols.h"

enum { SECTION_CUDA_INFO = 0x70000000, SECTION_CUDA_COMPAT = 0x70000086 };
enum { SYMBOL_IS_KERNEL = 0x10 };

#define KERNEL_INFO_PREFIX ".nv.info."

struct record_header {
    uint8_t format;    /* 0: from FIRST_FORMAT to FORMAT_SIZED */
    uint8_t attribute; /* 1 */
    uint16_t value;    /* 2: in FORMAT_SIZED, the size of the payload */
};

enum { FIRST_FORMAT = 1, FORMAT_SIZED = 4, WORD_SIZE = 4 };

/* The attribute of .nv.compat that is not 0 for an architecture like sm_90a. */
enum { ATTRIBUTE_ARCH_SPECIFIC = 0x09 };

/* Where e_flags has the architecture, by EI_ABIVERSION. */
struct flags_layout {
    unsigned sm_shift; /* the number takes 8 bits from here */
    uint32_t arch_specific;
};

static const struct flags_layout flags_up_to_abi_7 = {.sm_shift = 0, .arch_specific = 0x800};
static const struct flags_layout flags_from_abi_8 = {.sm_shift = 8, .arch_specific = 0x8};

struct record {
    uint8_t attribute;
    uint16_t value;
    struct slice payload;
    size_t end; /* within the section */
    struct lb_location place;
};

struct cubin {
    struct run *run;
    struct object elf;
    struct module module;
    struct table info_sections; /* a kernel's name -> the index of its .nv.info.NAME */
};

/* The record at `start` of `bytes`, which are those of `section`. */
static bool read_record(const struct cubin *cubin, size_t section, struct slice bytes, size_t start,
                        struct record *record)
{
    const struct slice header = slice_from(bytes, start);
    const uint64_t format = FIELD_READ(header, struct record_header, format);

    record->attribute = (uint8_t)FIELD_READ(header, struct record_header, attribute);
    record->value = (uint16_t)FIELD_READ(header, struct record_header, value);
    record->place = at_offset(cubin->elf.file, cubin->elf.sections[section].sh_offset + start);

    const size_t payload_size = format == FORMAT_SIZED ? record->value : 0;
    if (format < FIRST_FORMAT || format > FORMAT_SIZED ||
        !slice_cut(header, sizeof(struct record_header), payload_size, &record->payload)) {
        const struct slice name = lbi_object_section_name(&cubin->elf, section);
        return diag_fail(cubin->run->ctx, DIAG_MALFORMED, record->place,
                         "a record in %.*s is damaged", SLICE_ARGS(name));
    }
    record->end = start + sizeof(struct record_header) + round_up(payload_size, WORD_SIZE);
    return true;
}

/* Sets *is_specific if .nv.compat says so, and else leaves it. */
static bool read_compatibility(struct cubin *cubin, bool *is_specific)
{
    const size_t section = lbi_object_find_section(&cubin->elf, SECTION_CUDA_COMPAT);
    struct slice bytes;
    struct record record;

    if (section == SHN_UNDEF)
        return true;
    if (!lbi_object_take_section(&cubin->elf, section, &bytes))
        return false;
    for (size_t at = 0; at < bytes.length; at = record.end) {
        if (!read_record(cubin, section, bytes, at, &record))
            return false;
        if (record.attribute == ATTRIBUTE_ARCH_SPECIFIC && record.value != 0)
            *is_specific = true;
    }
    return true;
}

static bool read_arch(struct cubin *cubin)
{
    const Elf64_Ehdr *header = &cubin->elf.header;
    const struct flags_layout layout =
        header->e_ident[EI_ABIVERSION] >= 8 ? flags_from_abi_8 : flags_up_to_abi_7;
    const uint32_t sm = (header->e_flags >> layout.sm_shift) & UINT8_MAX;
    bool is_specific = (header->e_flags & layout.arch_specific) != 0;

    if (!read_compatibility(cubin, &is_specific))
        return false;
    (void)snprintf(cubin->module.arch, sizeof cubin->module.arch, "sm_%" PRIu32 "%s", sm,
                   is_specific ? "a" : "");
    if (!lbi_nvidia_arch_parse(slice_of(cubin->module.arch), &cubin->module.target))
        return diag_fail(cubin->run->ctx, DIAG_MALFORMED, cubin->elf.file,
                         "the cubin names no architecture");
    return true;
}

static void declare_bound(struct lb_kernel *kernel, enum lb_key key, const struct record *record)
{
    const size_t width = lbi_key_width(key, DIALECT_CUBIN);
    struct bound value = bound_count(1);

    if (record->payload.length < width * WORD_SIZE)
        return;
    for (size_t i = 0; i < width; i++)
        value.dim[i] = (uint32_t)slice_le(record->payload, i * WORD_SIZE, WORD_SIZE);
    lbi_kernel_declare(kernel, key, value, FORM_PLAIN, record->place);
}

/* Most records are about other things than bounds, and match no key. */
static void declare(struct lb_kernel *kernel, const struct record *record)
{
    FOR_EACH_KEY (key) {
        const struct spelling *spelling = key_spelling(key, DIALECT_CUBIN);
        if (!spelling->name || spelling->record != record->attribute)
            continue;
        if (spelling->conditions & AS_REGISTER_CAP)
            kernel->register_cap = record->value;
        else
            declare_bound(kernel, key, record);
    }
}

static bool read_bounds(struct cubin *cubin, size_t section, struct lb_kernel *kernel)
{
    struct slice bytes;
    struct record record;

    if (!lbi_object_take_section(&cubin->elf, section, &bytes))
        return false;
    for (size_t at = 0; at < bytes.length; at = record.end) {
        if (!read_record(cubin, section, bytes, at, &record))
            return false;
        declare(kernel, &record);
    }
    return true;
}

static bool read_kernel(struct cubin *cubin, struct slice name)
{
    const size_t section = lbi_table_get(&cubin->info_sections, name);
    struct lb_kernel kernel;

    if (!lbi_run_start_kernel(cubin->run, &kernel, &cubin->module, name, cubin->elf.file))
        return false;
    kernel.register_cap = MAX_THREAD_REGISTERS;
    if (section != NO_INDEX) {
        if (!read_bounds(cubin, section, &kernel))
            return false;
    }
    return lbi_run_decide(cubin->run, &kernel);
}

static bool index_info_sections(struct cubin *cubin)
{
    const struct object *elf = &cubin->elf;

    for (size_t i = 1; i < elf->section_count; i++) {
        if (elf->sections[i].sh_type != SECTION_CUDA_INFO)
            continue;
        const struct slice name = lbi_object_section_name(elf, i);
        if (!slice_starts(name, KERNEL_INFO_PREFIX))
            continue;
        if (!lbi_table_put(&cubin->info_sections, slice_from(name, strlen(KERNEL_INFO_PREFIX)), i))
            return false;
    }
    return true;
}

static bool is_kernel(const Elf64_Sym *symbol)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && (symbol->st_other & SYMBOL_IS_KERNEL) &&
           symbol->st_shndx != SHN_UNDEF;
}

static bool read_kernels(struct cubin *cubin)
{
    struct symbol_table symbols;

    if (!lbi_symbols_open(&symbols, &cubin->elf, SHT_SYMTAB))
        return false;
    if (symbols.section == SHN_UNDEF)
        return diag_fail(cubin->elf.ctx, DIAG_MALFORMED, cubin->elf.file,
                         "the cubin has no symbol table");
    /* Without the sections' names, every kernel would seem to have no bounds. */
    if (!lbi_object_check_strings(&cubin->elf, cubin->elf.names_section))
        return false;
    if (!index_info_sections(cubin))
        return false;
    for (size_t i = 0; i < symbols.count; i++) {
        const Elf64_Sym symbol = lbi_symbols_get(&symbols, i);
        if (!is_kernel(&symbol))
            continue;
        if (!read_kernel(cubin, lbi_symbols_name(&symbols, &symbol)))
            return false;
    }
    return true;
}

static bool inspect(struct cubin *cubin)
{
    const uint8_t *ident = cubin->elf.header.e_ident;

    if (ident[EI_CLASS] == ELFCLASS32)
        return diag_fail(cubin->elf.ctx, DIAG_UNSUPPORTED, cubin->elf.file,
                         "this is a 32-bit cubin, an old format that is not read; use the PTX that "
                         "it was assembled from, or a 64-bit build");
    if (ident[EI_DATA] != ELFDATA2LSB)
        return diag_fail(cubin->elf.ctx, DIAG_UNSUPPORTED, cubin->elf.file,
                         "only 64-bit little-endian GPU code is supported");
    if (!read_arch(cubin))
        return false;
    return read_kernels(cubin);
}

bool lbi_cubin_recognise(struct slice bytes)
{
    return lbi_object_is_for_machine(bytes, MACHINE_CUDA);
}

bool lbi_cubin_inspect(struct run *run, struct module module, struct slice image,
                       struct splice *splice)
{
    (void)splice;
    struct cubin cubin = {.run = run, .module = module, .info_sections = {.ctx = run->ctx}};
    bool ok = lbi_object_open(&cubin.elf, run->ctx, run->file, image);

    if (ok)
        ok = inspect(&cubin);
    lbi_table_free(&cubin.info_sections);
    lbi_object_close(&cubin.elf);
    return ok;
}
