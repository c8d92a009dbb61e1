/* AMDGPU code objects. These are ELF files whose launch bounds are in metadata notes:
 *
 *     code object   EI_ABIVERSION   the note's owner, type   payload       a kernel's symbol
 *     v2            0               "AMD", 10                YAML          has type 10
 *     v3 to v6      1 to 4          "AMDGPU", 32             MessagePack   is named NAME.kd
 *
 * A linked object has one such note for each object that went into it. This file finds them, has
 * their payloads edited (metadata.h), and rebuilds each section in which one changes. elf/resize.h
 * then fits the new sections into the file. The symbols show the kernels that no note describes.
 * The constants are those of LLVM's llvm/include/llvm/BinaryFormat/ELF.h. */
#include "format/amdgpu/code_object.h"

#include <stdio.h>

#include "base/limit.h"
#include "base/text.h"
#include "format/amdgpu/metadata.h"
#include "format/elf/field.h"
#include "format/elf/notes.h"
#include "format/elf/resize.h"
#include "format/elf/symbols.h"

enum { OSABI_HSA = 64, OSABI_PAL = 65 };
enum { ABI_VERSION_V4 = 2 };
enum { NOTE_V2_ISA_VERSION = 3, NOTE_V2_METADATA = 10, NOTE_METADATA = 32 };
enum { SYMBOL_V2_KERNEL = 10 };

#define DESCRIPTOR_SUFFIX ".kd"

/* e_flags. The features have these values from v4 on; others mean "any" or "not supported". */
enum {
    FLAGS_PROCESSOR = 0xFF,
    FLAGS_XNACK = 0x300,
    XNACK_OFF = 0x200,
    XNACK_ON = 0x300,
    FLAGS_SRAMECC = 0xC00,
    SRAMECC_OFF = 0x800,
    SRAMECC_ON = 0xC00
};

/* The start of the payload of NOTE_V2_ISA_VERSION, which comgr calls amdgpu_hsa_note_isa_t. */
struct isa_version {
    uint16_t vendor_name_size, architecture_name_size; /* 0, 2 */
    uint32_t major, minor, stepping;                   /* 4, 8, 12 */
};

struct code_object {
    struct object elf;
    struct metadata metadata;
    struct buf changes; /* struct new_section */
    bool has_reported_missing_metadata;
    struct table to_search; /* the names of the kernels whose code has something to tell */
    bool looks_for_lds;
};

/* ---- The architecture ---- */

static const char *sramecc_suffix(uint32_t flags)
{
    if ((flags & FLAGS_SRAMECC) == SRAMECC_ON)
        return ":sramecc+";
    return (flags & FLAGS_SRAMECC) == SRAMECC_OFF ? ":sramecc-" : "";
}

static const char *xnack_suffix(uint32_t flags)
{
    if ((flags & FLAGS_XNACK) == XNACK_ON)
        return ":xnack+";
    return (flags & FLAGS_XNACK) == XNACK_OFF ? ":xnack-" : "";
}

/* Spells it as a target id does. A processor that our table lacks is left for the notes to name. */
static void name_arch_from_flags(struct code_object *code)
{
    const Elf64_Ehdr *header = &code->elf.header;
    const char *processor = lbi_amdgpu_arch_name(header->e_flags & FLAGS_PROCESSOR);
    const uint32_t features =
        header->e_ident[EI_ABIVERSION] >= ABI_VERSION_V4 ? header->e_flags : 0;
    struct module *module = &code->metadata.module;

    if (processor[0] == '\0')
        return;
    (void)snprintf(module->arch, sizeof module->arch, "%s%s%s", processor, sramecc_suffix(features),
                   xnack_suffix(features));
}

/* The oldest v2 objects have no processor in e_flags. */
static void name_arch_from_isa_version(struct code_object *code, struct slice payload)
{
    const uint64_t major = FIELD_READ(payload, struct isa_version, major);
    const uint64_t minor = FIELD_READ(payload, struct isa_version, minor);
    const uint64_t stepping = FIELD_READ(payload, struct isa_version, stepping);

    if (code->metadata.module.arch[0] == '\0' && payload.length >= sizeof(struct isa_version) &&
        major != 0)
        lbi_metadata_set_v2_isa(&code->metadata, major, minor, stepping);
}

/* ---- The notes ---- */

static bool is_v2_isa_version(const struct note *note)
{
    return note->type == NOTE_V2_ISA_VERSION && slice_is(note->owner, "AMD");
}

static bool is_v2_metadata(const struct note *note)
{
    return note->type == NOTE_V2_METADATA && slice_is(note->owner, "AMD");
}

static bool is_metadata(const struct note *note)
{
    return is_v2_metadata(note) || (note->type == NOTE_METADATA && slice_is(note->owner, "AMDGPU"));
}

/* The text may end in a NUL. That, and whatever follows it, is kept. */
static bool rewrite_yaml(struct metadata *metadata, struct slice payload, struct buf *out)
{
    const size_t text_end = slice_find(payload, 0, '\0');
    const size_t length_before = out->length;

    if (!lbi_metadata_rewrite_yaml(metadata, slice_range(payload, 0, text_end), out))
        return false;
    if (out->length == length_before)
        return true;
    return lbi_buf_append_slice(out, slice_from(payload, text_end));
}

/* Appends the new payload to `out`, or nothing if it stays as it is. */
static bool rewrite_payload(struct code_object *code, const struct note_section *notes,
                            const struct note *note, struct buf *out)
{
    struct metadata *metadata = &code->metadata;

    metadata->origin = at_offset(code->elf.file, notes->file_offset + note->payload_start);
    metadata->module.dialect = is_v2_metadata(note) ? DIALECT_AMDGPU_V2 : DIALECT_AMDGPU;
    if (note->payload.length > LIMIT_DOCUMENT)
        return diag_fail(code->elf.ctx, DIAG_LIMIT, metadata->origin,
                         "the metadata note is larger than the limit of 256 MiB");
    if (is_v2_metadata(note))
        return rewrite_yaml(metadata, note->payload, out);
    return lbi_metadata_rewrite_msgpack(metadata, note->payload, out);
}

/* The new contents of a note section, while they are put together. */
struct rebuilt_section {
    struct buf bytes;
    size_t old_bytes_done; /* how much of the old section they stand for */
    bool has_changed;
};

/* A payload can run to megabytes, so the new one is written straight into the new section. All that
 * precedes it is therefore copied first, before it is known whether it changes. */
static bool rewrite_note(struct code_object *code, const struct note_section *notes,
                         const struct note *note, struct rebuilt_section *section)
{
    const struct slice preceding =
        slice_range(notes->bytes, section->old_bytes_done, note->payload_start);

    if (!lbi_buf_append_slice(&section->bytes, preceding))
        return false;
    section->old_bytes_done = note->payload_start;

    const size_t payload_start = section->bytes.length;
    if (!rewrite_payload(code, notes, note, &section->bytes))
        return false;
    const size_t payload_length = section->bytes.length - payload_start;
    if (payload_length == 0)
        return true;
    section->old_bytes_done = note->end;
    section->has_changed = true;
    return lbi_notes_finish(notes, note, payload_length, &section->bytes);
}

static bool rebuild_section(struct code_object *code, size_t index, struct rebuilt_section *section)
{
    struct note_section notes;
    struct note note;

    if (!lbi_notes_open(&notes, &code->elf, index))
        return false;
    for (size_t at = 0; at < notes.bytes.length; at = note.end) {
        if (!lbi_notes_read(&notes, at, &note))
            return false;
        if (is_v2_isa_version(&note))
            name_arch_from_isa_version(code, note.payload);
        if (!is_metadata(&note))
            continue;
        if (!rewrite_note(code, &notes, &note, section))
            return false;
    }
    if (!section->has_changed)
        return true;
    return lbi_buf_append_slice(&section->bytes, slice_from(notes.bytes, section->old_bytes_done));
}

/* Adds the section to code->changes if a note in it changes. */
static bool rewrite_section(struct code_object *code, size_t index)
{
    struct rebuilt_section section = {.bytes = buf_new(code->elf.ctx)};
    bool ok = rebuild_section(code, index, &section);

    if (ok && section.has_changed) {
        const struct new_section change = {index, section.bytes};
        ok = lbi_buf_append(&code->changes, &change, sizeof change);
        if (ok)
            return true;
    }
    lbi_buf_free(&section.bytes);
    return ok;
}

/* ---- The symbols ---- */

struct kernel_symbol {
    struct slice name; /* without DESCRIPTOR_SUFFIX */
    bool is_v2;
    struct slice bytes; /* from the symbol on */
};

typedef bool kernel_symbol_fn(struct code_object *code, const struct kernel_symbol *kernel);

/* Whether `symbol` defines a kernel. If so, *kernel describes it. */
static bool is_kernel_symbol(const struct symbol_table *table, const Elf64_Sym *symbol,
                             struct kernel_symbol *kernel)
{
    const unsigned type = ELF64_ST_TYPE(symbol->st_info);

    if (symbol->st_shndx == SHN_UNDEF || (type != SYMBOL_V2_KERNEL && type != STT_OBJECT))
        return false;
    kernel->name = lbi_symbols_name(table, symbol);
    kernel->is_v2 = type == SYMBOL_V2_KERNEL;
    kernel->bytes = lbi_symbols_bytes(table, symbol);
    return kernel->is_v2 || slice_take_suffix(&kernel->name, DESCRIPTOR_SUFFIX);
}

static bool visit_table(struct code_object *code, const struct symbol_table *table, bool only_local,
                        kernel_symbol_fn *visit)
{
    for (size_t i = 0; i < table->count; i++) {
        const Elf64_Sym symbol = lbi_symbols_get(table, i);
        struct kernel_symbol kernel;
        if (only_local && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL)
            continue;
        if (!is_kernel_symbol(table, &symbol, &kernel))
            continue;
        if (!visit(code, &kernel))
            return false;
    }
    return true;
}

/* Both tables are needed: a stripped object has no .symtab, and .dynsym has no local symbols. */
static bool visit_kernel_symbols(struct code_object *code, kernel_symbol_fn *visit)
{
    struct symbol_table dynsym;
    struct symbol_table symtab;

    if (!lbi_symbols_open(&dynsym, &code->elf, SHT_DYNSYM))
        return false;
    if (!lbi_symbols_open(&symtab, &code->elf, SHT_SYMTAB))
        return false;
    if (!visit_table(code, &dynsym, false, visit))
        return false;
    /* Entry 0 of a table is no symbol. */
    const bool has_seen_globals = dynsym.count > 1;
    return visit_table(code, &symtab, has_seen_globals, visit);
}

/* Only with a stack does it matter what a kernel calls. That it does is assumed until its code has
 * been seen. A v2 kernel has its own kind of descriptor, which the metadata repeats. */
static bool read_descriptor(struct code_object *code, const struct kernel_symbol *kernel)
{
    struct descriptor *descriptor = lbi_metadata_add_descriptor(&code->metadata, kernel->name);

    if (!descriptor)
        return false;
    descriptor->may_call = kernel->is_v2 || lbi_descriptor_read(descriptor, kernel->bytes);
    if (!descriptor->may_call && !code->looks_for_lds)
        return true;
    return lbi_table_put(&code->to_search, kernel->name, 0);
}

/* Symbols may overlap, so the search has an allowance: each byte of the file, once. */
static bool search_code(struct code_object *code, uint32_t table_type)
{
    const struct slice arch = slice_of(code->metadata.module.arch);
    size_t bytes_left = code->elf.image.length;
    struct symbol_table table;

    if (!lbi_symbols_open(&table, &code->elf, table_type))
        return false;
    for (size_t i = 0; i < table.count; i++) {
        const Elf64_Sym symbol = lbi_symbols_get(&table, i);
        const unsigned type = ELF64_ST_TYPE(symbol.st_info);
        if (type != STT_FUNC && type != SYMBOL_V2_KERNEL)
            continue;
        const struct slice name = lbi_symbols_name(&table, &symbol);
        struct slice bytes = lbi_symbols_bytes(&table, &symbol);
        /* Hand-written code may have no .size. */
        if (symbol.st_size > 0)
            bytes.length = (size_t)smaller(bytes.length, symbol.st_size);
        if (lbi_table_get(&code->to_search, name) == NO_INDEX || bytes.length > bytes_left)
            continue;
        bytes_left -= bytes.length;
        struct descriptor *descriptor = lbi_metadata_find_descriptor(&code->metadata, name);
        descriptor->may_call = descriptor->may_call && lbi_descriptor_code_may_call(arch, bytes);
        descriptor->reads_lds = code->looks_for_lds && lbi_descriptor_code_reads_lds(arch, bytes);
    }
    return true;
}

/* Code is most of a library, and only this budget depends on whether it uses dynamic LDS. */
static bool has_occupancy_budget(const struct lb_rules *rules)
{
    for (size_t i = 0; i < BUF_COUNT(rules->list, struct rule); i++)
        if (rules_at(rules, i)->budgets[LB_MIN_OCCUPANCY].is_set)
            return true;
    return false;
}

static bool read_descriptors(struct code_object *code)
{
    code->looks_for_lds = has_occupancy_budget(code->metadata.run->rules);
    if (!visit_kernel_symbols(code, read_descriptor))
        return false;
    if (code->to_search.count == 0)
        return true;
    const bool is_stripped = lbi_object_find_section(&code->elf, SHT_SYMTAB) == SHN_UNDEF;
    return search_code(code, is_stripped ? SHT_DYNSYM : SHT_SYMTAB);
}

static bool handle_kernel_without_metadata(struct code_object *code,
                                           const struct kernel_symbol *kernel)
{
    if (lbi_table_get(&code->metadata.described, kernel->name) != NO_INDEX)
        return true;
    if (kernel->is_v2)
        return lbi_metadata_show_v2_kernel(&code->metadata, kernel->name, code->elf.file);
    /* One report is enough: a note goes missing for a whole module at a time. */
    if (!code->has_reported_missing_metadata)
        code->has_reported_missing_metadata =
            lbi_metadata_report_if_missing(&code->metadata, kernel->name);
    return true;
}

/* ---- The object as a whole ---- */

static bool check_is_supported(const struct code_object *code)
{
    const struct object *elf = &code->elf;
    const uint8_t *ident = elf->header.e_ident;

    if (ident[EI_CLASS] != ELFCLASS64 || ident[EI_DATA] != ELFDATA2LSB)
        return diag_fail(elf->ctx, DIAG_UNSUPPORTED, elf->file,
                         "only 64-bit little-endian GPU code is supported");
    if (ident[EI_OSABI] != OSABI_HSA)
        return lbi_metadata_refuse_foreign(&code->metadata, elf->file,
                                           ident[EI_OSABI] == OSABI_PAL);
    if (elf->section_count == 0)
        return diag_fail(elf->ctx, DIAG_UNSUPPORTED, elf->file,
                         "the object has no section headers, without which HIP cannot load it; do "
                         "not use --strip-sections");
    return true;
}

static bool rewrite_code_object(struct code_object *code, struct splice *splice)
{
    if (!check_is_supported(code))
        return false;
    name_arch_from_flags(code);
    if (!read_descriptors(code))
        return false;
    for (size_t i = 1; i < code->elf.section_count; i++) {
        if (code->elf.sections[i].sh_type != SHT_NOTE)
            continue;
        if (!rewrite_section(code, i))
            return false;
    }
    if (!visit_kernel_symbols(code, handle_kernel_without_metadata))
        return false;
    if (code->changes.length == 0)
        return true;
    return lbi_resize_notes(&code->elf, BUF_ITEMS(code->changes, struct new_section),
                            BUF_COUNT(code->changes, struct new_section), splice);
}

bool lbi_amdgpu_recognise_object(struct slice bytes)
{
    return lbi_object_is_for_machine(bytes, MACHINE_AMDGPU);
}

bool lbi_amdgpu_rewrite_object(struct run *run, struct module module, struct slice image,
                               struct splice *splice)
{
    struct code_object code = {.metadata = lbi_metadata_new(run, module),
                               .changes = buf_new(run->ctx),
                               .to_search = {.ctx = run->ctx}};
    bool ok = lbi_object_open(&code.elf, run->ctx, run->file, image);

    if (ok)
        ok = rewrite_code_object(&code, splice);
    /* The splice points into the new sections. */
    for (size_t i = 0; i < BUF_COUNT(code.changes, struct new_section); i++)
        lbi_splice_keep(splice, &BUF_ITEMS(code.changes, struct new_section)[i].bytes);
    lbi_buf_free(&code.changes);
    lbi_table_free(&code.to_search);
    lbi_metadata_free(&code.metadata);
    lbi_object_close(&code.elf);
    return ok && ctx_can_go_on(run->ctx);
}
