/* Host objects, libraries and executables. These are ELF files, whose members are the sections in
 * which compilers embed device code:
 *
 *     .nv_fatbin                      fatbins, end to end
 *     __nv_relfatbin                  the same, from nvcc -rdc=true
 *     .hip_fatbin                     bundles, plain or compressed, each aligned to 4096
 *     .llvm.offloading[.relocatable]  offload binaries, from clang's new offload driver
 *     __CLANG_OFFLOAD_BUNDLE__ID      one entry of a bundle, as clang -fgpu-rdc stores it
 *
 * A linker joins the sections of its inputs, so each may hold many images, with zeros between them.
 * The names are those in the output of nvcc 13 and clang 22; tests/cases/containers has samples. */
#include "format/container/host.h"

#include "base/text.h"
#include "format/container/signs.h"
#include "format/elf/symbols.h"

#define UNLINKED_SECTION "__nv_relfatbin"

static bool holds_device_code(struct slice name)
{
    static const char *const names[] = {".nv_fatbin", UNLINKED_SECTION, ".hip_fatbin",
                                        ".llvm.offloading", ".llvm.offloading.relocatable"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (slice_is(name, names[i]))
            return true;
    /* A bundle's entry for the host, whose id starts with "host", has no device code. */
    return slice_starts(name, BUNDLE_MAGIC) && !slice_starts(name, BUNDLE_MAGIC "host");
}

static bool has_section(const struct object *object, const char *prefix)
{
    for (size_t i = 1; i < object->section_count; i++)
        if (slice_starts(lbi_object_section_name(object, i), prefix))
            return true;
    return false;
}

/* Each object from -rdc=true calls a function of its own, which the device link defines. */
static bool awaits_device_link(const struct object *object, uint32_t table_type)
{
    struct symbol_table symbols;

    if (!lbi_symbols_open(&symbols, object, table_type))
        return true;
    for (size_t i = 0; i < symbols.count; i++) {
        const Elf64_Sym symbol = lbi_symbols_get(&symbols, i);
        if (symbol.st_shndx == SHN_UNDEF &&
            slice_starts(lbi_symbols_name(&symbols, &symbol), "__cudaRegisterLinkedBinary"))
            return true;
    }
    return false;
}

static bool holds_its_device_link(const struct object *object)
{
    return has_section(object, UNLINKED_SECTION) && has_section(object, ".nv_fatbin") &&
           !awaits_device_link(object, object->header.e_type == ET_REL ? SHT_SYMTAB : SHT_DYNSYM);
}

/* As objcopy --only-keep-debug makes it. */
static bool has_only_debug_information(const struct object *object)
{
    for (size_t i = 1; i < object->section_count; i++)
        if (slice_is(lbi_object_section_name(object, i), ".text"))
            return object->sections[i].sh_type == SHT_NOBITS;
    return false;
}

/* Where GPU code is that the sections do not hold, or NULL if nothing shows any. */
static const char *find_missed_code(const struct object *object, bool has_members)
{
    if (has_section(object, ".rocm_kpack_ref"))
        return "was moved to the .kpack archives that its section .rocm_kpack_ref names";
    if (has_section(object, ".gnu.offload_lto_"))
        return "is in GCC's own IR, in the sections .gnu.offload_lto_*";
    for (size_t i = 1; i < object->section_count; i++)
        if (object->sections[i].sh_type == SHT_NOBITS &&
            holds_device_code(lbi_object_section_name(object, i)))
            return "was taken out of its section, as in a file of debug information; use the file "
                   "that has it";
    if (has_members)
        return NULL;
    if (has_section(object, ".gnu.lto_") && lbi_signs_of_registration(object->image))
        return "is inside GCC's IR for link-time optimisation (-flto); use the linked file";
    if (lbi_signs_of_an_image(object->image))
        return "lies among its data, as an array or a string; use the file that was embedded";
    if (has_section(object, ".nvFatBinSegment") || has_section(object, ".hipFatBinSegment"))
        return "is registered here, but is stored in another file; use the linked file";
    return NULL;
}

static bool visit_section(const struct container *container, struct object *object, size_t index,
                          bool is_device_linked)
{
    const struct slice name = lbi_object_section_name(object, index);
    const size_t offset = smaller(object->sections[index].sh_offset, object->image.length);
    struct slice bytes;

    if (!lbi_object_take_section(object, index, &bytes))
        return false;
    /* A member is told by its first bytes, so any padding before them is left out. */
    const struct member member = {.name = name,
                                  .bytes = slice_from(bytes, lbi_text_skip_zeros(bytes, 0)),
                                  .stored_at = object->image.data + offset,
                                  .is_of_device_link = is_device_linked,
                                  .was_linked =
                                      is_device_linked && slice_is(name, UNLINKED_SECTION)};
    return container->visit(container, &member);
}

static bool visit_sections(const struct container *container, struct object *object)
{
    if (object->section_count == 0)
        return diag_fail(container->ctx, DIAG_UNSUPPORTED, container->file,
                         "the file has no section headers, so its device code cannot be found");
    /* With damaged names, the file would seem to hold no device code. */
    if (object->names_section != SHN_UNDEF) {
        if (!lbi_object_check_strings(object, object->names_section))
            return false;
    }
    const bool is_device_linked = holds_its_device_link(object);
    bool has_members = false;
    for (size_t i = 1; i < object->section_count; i++) {
        if (!holds_device_code(lbi_object_section_name(object, i)))
            continue;
        has_members = true;
        if (!visit_section(container, object, i, is_device_linked))
            return false;
    }
    if (container->was_found && has_only_debug_information(object))
        return ctx_can_go_on(container->ctx);
    const char *where = find_missed_code(object, has_members);
    if (where)
        container->miss(container, where);
    return ctx_can_go_on(container->ctx);
}

bool lbi_host_walk(struct container *container, size_t start, size_t *end)
{
    struct object object;
    bool ok = lbi_object_open(&object, container->ctx, container->file,
                              slice_from(container->bytes, start));

    *end = container->bytes.length;
    if (ok)
        ok = visit_sections(container, &object);
    lbi_object_close(&object);
    return ok;
}
