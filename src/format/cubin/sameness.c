#include "format/cubin/sameness.h"

#include "base/text.h"
#include "format/cubin/calls.h"
#include "format/cubin/functions.h"
#include "format/elf/field.h"
#include "format/elf/notes.h"

/* The first tool note is that of the last tool to write the file. */
static bool read_last_tool(struct object *cubin, size_t section, struct cubin_origin *origin)
{
    enum { TOOL_OFFSET_AT = 8, STRINGS_AT = 24 };
    struct note_section notes;
    struct note note;

    if (!lbi_notes_open(&notes, cubin, section) || !lbi_notes_read(&notes, 0, &note))
        return false;
    const uint64_t tool = STRINGS_AT + slice_le(note.payload, TOOL_OFFSET_AT, WORD_SIZE);
    origin->is_from_nvlink = slice_starts(slice_from(note.payload, tool), "nvlink");
    return true;
}

/* CUDA 12 writes no tool note for most GPUs, but every kernel has this record. */
static bool read_release(struct object *cubin, size_t section, struct cubin_origin *origin)
{
    const struct slice bytes = lbi_object_section(cubin, section);
    struct record record;

    for (size_t at = 0; at < bytes.length; at = record.end) {
        if (!lbi_cubin_record_read(cubin, section, bytes, at, &record))
            return false;
        if (record.attribute == ATTRIBUTE_CUDA_API_VERSION)
            origin->release = record_word(&record, 0);
    }
    return true;
}

bool lbi_cubin_read_origin(struct object *cubin, struct cubin_origin *origin)
{
    const size_t tools = lbi_object_find_named(cubin, TOOL_NOTES);

    *origin = (struct cubin_origin){0};
    for (size_t i = 1; i < cubin->section_count && origin->release == 0; i++)
        if (cubin->sections[i].sh_type == SECTION_CUDA_INFO &&
            slice_starts(lbi_object_section_name(cubin, i), KERNEL_INFO_PREFIX) &&
            !read_release(cubin, i, origin))
            return false;
    if (tools == SHN_UNDEF || cubin->sections[tools].sh_type != SHT_NOTE ||
        !section_has_bytes(&cubin->sections[tools]))
        return true;
    return read_last_tool(cubin, tools, origin);
}

/* Under -lineinfo or -G a cubin holds the PTX as ptxas read it, with the comments that a fatbin
 * leaves out. In a relocatable one, the section's name ends with a hash of that text. */
static bool names_ptx_text(struct slice name)
{
    return lbi_text_contains(name, "nv_debug_ptx_txt");
}

static bool is_same_name(struct slice a, struct slice b)
{
    return slice_equal(a, b) || (names_ptx_text(a) && names_ptx_text(b));
}

static bool has_other_hash(const struct object *a, const struct object *b)
{
    for (size_t i = 1; i < a->section_count; i++) {
        const struct slice name = lbi_object_section_name(a, i);
        if (names_ptx_text(name) && !slice_equal(name, lbi_object_section_name(b, i)))
            return true;
    }
    return false;
}

/* By their names, and not by where those are stored, which depends on the length of the hash. */
static bool has_same_symbols(const struct object *a, const struct object *b, size_t index)
{
    const struct slice one = lbi_object_section(a, index);
    const struct slice other = lbi_object_section(b, index);
    const size_t strings = a->sections[index].sh_link;

    if (one.length != other.length)
        return false;
    for (size_t at = 0; at < one.length; at += sizeof(Elf64_Sym)) {
        const struct slice x = slice_head(slice_from(one, at), sizeof(Elf64_Sym));
        const struct slice y = slice_head(slice_from(other, at), sizeof(Elf64_Sym));
        if (!slice_equal(slice_from(x, offsetof(Elf64_Sym, st_info)),
                         slice_from(y, offsetof(Elf64_Sym, st_info))) ||
            !is_same_name(lbi_object_string(a, strings, FIELD_READ(x, Elf64_Sym, st_name)),
                          lbi_object_string(b, strings, FIELD_READ(y, Elf64_Sym, st_name))))
            return false;
    }
    return true;
}

/* In a relocatable cubin these types stand for SHT_NOBITS. What lies at such a section's offset
 * belongs to others, and may be the section headers. */
static bool only_reserves_memory(const Elf64_Shdr *section)
{
    return section->sh_type == SECTION_CUDA_GLOBAL || section->sh_type == SECTION_CUDA_SHARED;
}

static bool has_same_section(const struct object *a, const struct object *b, size_t index,
                             bool hashes_differ)
{
    const Elf64_Shdr *one = &a->sections[index];
    const Elf64_Shdr *other = &b->sections[index];
    const struct slice name = lbi_object_section_name(a, index);

    if (!is_same_name(name, lbi_object_section_name(b, index)) || one->sh_type != other->sh_type ||
        one->sh_flags != other->sh_flags || one->sh_link != other->sh_link ||
        one->sh_info != other->sh_info)
        return false;
    /* The note has ptxas's patch level and its command line. */
    if (slice_is(name, TOOL_NOTES) || names_ptx_text(name))
        return true;
    /* These hold the hashed name. The second maps code to lines of that text. */
    if (hashes_differ &&
        (one->sh_type == SHT_STRTAB || lbi_text_contains(name, "nv_debug_line_sass")))
        return true;
    if (hashes_differ && slice_ends(name, ".symtab"))
        return has_same_symbols(a, b, index);
    return one->sh_size == other->sh_size &&
           (only_reserves_memory(one) ||
            slice_equal(lbi_object_section(a, index), lbi_object_section(b, index)));
}

bool lbi_cubin_is_same(const struct object *shipped, const struct object *made)
{
    if (memcmp(shipped->header.e_ident, made->header.e_ident, EI_NIDENT) != 0 ||
        shipped->header.e_type != made->header.e_type ||
        shipped->header.e_flags != made->header.e_flags ||
        shipped->section_count != made->section_count)
        return false;
    const bool hashes_differ = has_other_hash(shipped, made);
    for (size_t i = 1; i < shipped->section_count; i++)
        if (!has_same_section(shipped, made, i, hashes_differ))
            return false;
    return true;
}

static size_t compat_length(const struct object *cubin)
{
    const size_t section = lbi_object_find_section(cubin, SECTION_CUDA_COMPAT);
    return section == SHN_UNDEF ? 0 : lbi_object_section(cubin, section).length;
}

bool lbi_cubin_has_compat_of_same_length(const struct object *shipped, const struct object *made)
{
    return compat_length(shipped) == compat_length(made);
}

struct comparison {
    struct symbol_table shipped, made;
    struct table made_functions; /* name -> symbol */
    struct calls calls;
    struct table cleared; /* the functions that have been found the same */
};

static bool is_function(const struct symbol_table *symbols, const Elf64_Sym *symbol)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
           symbol_is_in_a_section(symbols->object, symbol);
}

static bool index_functions(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->made.count; i++) {
        const Elf64_Sym symbol = lbi_symbols_get(&comparison->made, i);
        if (is_function(&comparison->made, &symbol) &&
            !lbi_table_put(&comparison->made_functions,
                           lbi_symbols_name(&comparison->made, &symbol), i))
            return false;
    }
    return true;
}

/* A function's section also holds the inner functions that it calls. */
static bool has_same_code(struct comparison *comparison, size_t index, struct changed_code *changed)
{
    const Elf64_Sym old = lbi_symbols_get(&comparison->shipped, index);
    const struct slice name = lbi_symbols_name(&comparison->shipped, &old);
    const size_t found = lbi_table_get(&comparison->made_functions, name);

    if (!is_function(&comparison->shipped, &old) ||
        lbi_table_get(&comparison->cleared, name) != NO_INDEX)
        return true;
    changed->function = name;
    if (found == NO_INDEX)
        return false;
    const Elf64_Sym new = lbi_symbols_get(&comparison->made, found);
    if (!slice_equal(lbi_symbols_bytes(&comparison->shipped, &old),
                     lbi_symbols_bytes(&comparison->made, &new)))
        return false;
    lbi_table_put(&comparison->cleared, name, index);
    return true;
}

static bool reaches_same_code(struct comparison *comparison, size_t kernel,
                              struct changed_code *changed)
{
    const struct callees callees = lbi_cubin_calls_walk(&comparison->calls, kernel);

    if (!has_same_code(comparison, kernel, changed))
        return false;
    for (size_t i = 0; i < callees.count; i++)
        if (!has_same_code(comparison, callees.symbols[i], changed))
            return false;
    return true;
}

static void compare_kernels(struct comparison *comparison, const struct table *edited,
                            struct changed_code *changed)
{
    for (size_t i = 0; i < comparison->shipped.count; i++) {
        const Elf64_Sym symbol = lbi_symbols_get(&comparison->shipped, i);
        if (!cubin_symbol_is_kernel(&symbol))
            continue;
        const struct slice name = lbi_symbols_name(&comparison->shipped, &symbol);
        *changed = (struct changed_code){name, name};
        if (lbi_table_get(&comparison->made_functions, name) == NO_INDEX ||
            (lbi_table_get(edited, name) == NO_INDEX && !reaches_same_code(comparison, i, changed)))
            return;
    }
    *changed = (struct changed_code){0};
}

bool lbi_cubin_find_changed_code(struct object *shipped, struct object *made,
                                 const struct table *edited, struct changed_code *changed)
{
    struct comparison comparison = {.made_functions = {.ctx = shipped->ctx},
                                    .cleared = {.ctx = shipped->ctx}};
    const bool ok = lbi_symbols_open(&comparison.shipped, shipped, SHT_SYMTAB) &&
                    lbi_symbols_open(&comparison.made, made, SHT_SYMTAB) &&
                    index_functions(&comparison) &&
                    lbi_cubin_calls_read(&comparison.calls, shipped, &comparison.shipped);

    if (ok)
        compare_kernels(&comparison, edited, changed);
    lbi_cubin_calls_free(&comparison.calls);
    lbi_table_free(&comparison.made_functions);
    lbi_table_free(&comparison.cleared);
    return ok && ctx_can_go_on(shipped->ctx);
}
