/* Cubins. These are ELF files in which ptxas records each kernel's bounds as attributes:
 *
 *     e_flags         the architecture, and in ABI 7 (CUDA 12) whether it has the "a" of sm_90a
 *     .nv.compat      records about the whole file; in ABI 8 (CUDA 13), the "a" is one of them
 *     .symtab         a kernel is a defined STT_FUNC with SYMBOL_IS_KERNEL in st_other
 *     .nv.info.NAME   records about the kernel NAME
 *     the PTX target  in ABI 7, bits 16 to 23 of e_flags; in ABI 8, a struct cuda_note
 *
 * record.h has the layout of a record. The payload of a bound is a 32-bit word for each dimension,
 * and model/keys.def has the attribute of each key. figures.h reads what the compiler made of them.
 *
 * NVIDIA does not document this. It was found by assembling PTX with each directive, and comparing
 * the cubin's bytes with the EIATTR_ attributes that cuobjdump -elf prints. */
#include "format/cubin/cubin.h"

#include <stdio.h>

#include "base/text.h"
#include "format/cubin/links.h"
#include "format/cubin/spill_lines.h"
#include "format/elf/field.h"
#include "format/elf/notes.h"
#include "policy/extern_callee.h"

/* The payload of the note in .note.nv.cuinfo, which CUDA 12.8 and 12.9 call .note.nv.cuver. */
struct cuda_note {
    uint16_t version;    /* 0 */
    uint16_t virtual_sm; /* 2: the number in the PTX's .target */
};

#define NOTE_OWNER "NVIDIA Corp"
enum { NOTE_CUDA_INFORMATION = 1000 };
enum { ABI_7_VIRTUAL_SM_SHIFT = 16 };

/* The attribute of .nv.compat that is not 0 for an architecture like sm_90a. */
enum { ATTRIBUTE_ARCH_SPECIFIC = 0x09 };

/* Where e_flags has the architecture, by EI_ABIVERSION. */
struct flags_layout {
    unsigned sm_shift; /* the number takes 8 bits from here */
    uint32_t arch_specific;
};

static const struct flags_layout flags_up_to_abi_7 = {.sm_shift = 0, .arch_specific = 0x800};
static const struct flags_layout flags_from_abi_8 = {.sm_shift = 8, .arch_specific = 0x8};

struct cubin {
    struct run *run;
    struct object elf;
    struct module module;
    struct table info_sections; /* a kernel's name -> the index of its .nv.info.NAME */
    struct siblings siblings;
    struct figures figures;
    struct links links;
    struct spill_lines spill_lines;
    uint32_t register_option;
};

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
        if (!lbi_cubin_record_read(&cubin->elf, section, bytes, at, &record))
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

/* Sets *sm if the section has the note, and else leaves it. */
static bool read_virtual_sm(struct cubin *cubin, size_t section, uint32_t *sm)
{
    struct note_section notes;
    struct note note;

    if (!lbi_notes_open(&notes, &cubin->elf, section))
        return false;
    for (size_t at = 0; at < notes.bytes.length; at = note.end) {
        if (!lbi_notes_read(&notes, at, &note))
            return false;
        if (note.type == NOTE_CUDA_INFORMATION && slice_is(note.owner, NOTE_OWNER))
            *sm = (uint32_t)FIELD_READ(note.payload, struct cuda_note, virtual_sm);
    }
    return true;
}

static bool holds_cuda_note(const struct object *elf, size_t section)
{
    if (elf->sections[section].sh_type != SHT_NOTE)
        return false;
    const struct slice name = lbi_object_section_name(elf, section);
    return slice_is(name, ".note.nv.cuinfo") || slice_is(name, ".note.nv.cuver");
}

static bool read_source_target(struct cubin *cubin)
{
    const struct object *elf = &cubin->elf;
    uint32_t sm = 0;

    if (elf->header.e_ident[EI_ABIVERSION] < 8)
        sm = (elf->header.e_flags >> ABI_7_VIRTUAL_SM_SHIFT) & UINT8_MAX;
    for (size_t i = 1; i < elf->section_count; i++) {
        if (!holds_cuda_note(elf, i))
            continue;
        if (!read_virtual_sm(cubin, i, &sm))
            return false;
    }
    /* PTX from before a family cannot have been written for it. */
    const bool is_for_family =
        cubin->module.is_for_family && sm / 10 == cubin->module.target.sm / 10;
    if (sm != 0)
        (void)snprintf(cubin->module.source_target, sizeof cubin->module.source_target,
                       "sm_%" PRIu32 "%s", sm, is_for_family ? "f" : "");
    return true;
}

/* 0 if the note has none. */
static uint32_t register_option_in(struct slice payload)
{
    const struct slice rest = lbi_text_after(payload, "-maxrregcount ");
    uint64_t value = 0;

    if (!lbi_text_digits(slice_head(rest, slice_find(rest, 0, ' ')), 10, &value))
        return 0;
    return (uint32_t)smaller(value, UINT32_MAX);
}

/* After nvlink there is a tool note for each object, and nothing says which kernel came from which,
 * so they have to agree. */
static bool read_register_option(struct cubin *cubin)
{
    const size_t section = lbi_object_find_named(&cubin->elf, TOOL_NOTES);
    struct note_section notes;
    struct note note;
    bool is_first = true;

    if (section == SHN_UNDEF || cubin->elf.sections[section].sh_type != SHT_NOTE)
        return true;
    if (!lbi_notes_open(&notes, &cubin->elf, section))
        return false;
    for (size_t at = 0; at < notes.bytes.length; at = note.end) {
        if (!lbi_notes_read(&notes, at, &note))
            return false;
        if (!lbi_text_contains(note.payload, "ptxas"))
            continue;
        const uint32_t option = register_option_in(note.payload);
        cubin->register_option = is_first || option == cubin->register_option ? option : 0;
        is_first = false;
    }
    return true;
}

static void declare_bound(struct lb_kernel *kernel, enum lb_key key, const struct record *record)
{
    const size_t width = lbi_key_width(key, DIALECT_CUBIN);
    struct bound value = bound_count(1);

    if (record->payload.length < width * WORD_SIZE)
        return;
    for (size_t i = 0; i < width; i++)
        value.dim[i] = record_word(record, i);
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

static bool read_records(struct cubin *cubin, size_t section, size_t symbol,
                         struct lb_kernel *kernel)
{
    struct slice bytes;
    struct record record;

    if (!lbi_object_take_section(&cubin->elf, section, &bytes))
        return false;
    for (size_t at = 0; at < bytes.length; at = record.end) {
        if (!lbi_cubin_record_read(&cubin->elf, section, bytes, at, &record))
            return false;
        declare(kernel, &record);
        if (!lbi_cubin_functions_add(&cubin->figures.functions, symbol, &record))
            return false;
    }
    return true;
}

static enum lb_status find_spill_lines(void *format, struct lb_stack_use *use)
{
    struct cubin *cubin = format;
    const struct lb_ctx *ctx = cubin->run->ctx;

    if (ctx_can_go_on(ctx) && lbi_cubin_spill_lines_find(&cubin->spill_lines, &cubin->figures, use))
        return LB_OK;
    return ctx->status;
}

static bool read_kernel(struct cubin *cubin, size_t symbol, struct slice name)
{
    const size_t section = lbi_table_get(&cubin->info_sections, name);
    struct lb_kernel kernel;

    if (!lbi_run_start_kernel(cubin->run, &kernel, &cubin->module, name, cubin->elf.file))
        return false;
    cubin->siblings.symbols = &cubin->info_sections;
    kernel.siblings = &cubin->siblings;
    kernel.register_cap = MAX_THREAD_REGISTERS;
    if (section != NO_INDEX) {
        if (!read_records(cubin, section, symbol, &kernel))
            return false;
    }
    kernel.resources = lbi_cubin_figures_of(&cubin->figures, symbol);
    kernel.resources.register_option = cubin->register_option;
    kernel.spill_finder = (struct spill_finder){find_spill_lines, cubin};
    return lbi_run_decide(cubin->run, &kernel) &&
           lbi_cubin_links_add_kernel(&cubin->links, symbol, &kernel);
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
    if (!read_source_target(cubin) || !read_register_option(cubin))
        return false;
    if (!lbi_cubin_figures_read(&cubin->figures, &cubin->elf, &symbols, cubin->module.target.sm))
        return false;
    if (!cubin_is_linked(&cubin->elf) && !cubin->run->rehearsal &&
        (lbi_extern_callee_is_wanted(cubin->run->ctx) ||
         (cubin->run->options.flags & LB_FOR_TUNING))) {
        if (!lbi_cubin_links_open(&cubin->links, cubin->run->rules->linkage, &cubin->figures))
            return false;
    }
    for (size_t i = 0; i < symbols.count; i++) {
        const Elf64_Sym symbol = lbi_symbols_get(&symbols, i);
        if (!cubin_symbol_is_kernel(&symbol))
            continue;
        if (!read_kernel(cubin, i, lbi_symbols_name(&symbols, &symbol)))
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
    lbi_cubin_spill_lines_free(&cubin.spill_lines);
    lbi_cubin_links_free(&cubin.links);
    lbi_cubin_figures_free(&cubin.figures);
    lbi_table_free(&cubin.info_sections);
    lbi_siblings_free(&cubin.siblings);
    lbi_object_close(&cubin.elf);
    return ok;
}
