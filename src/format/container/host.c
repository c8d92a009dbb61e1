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
 * The names are those in the output of nvcc 13 and clang 22; tests/cases/containers has samples.
 *
 * A constructor hands the runtime a wrapper, whose pointer is the only way to an image. An edited
 * section goes back into the file through elf/sections.h, which follows those pointers. */
#include "base/text.h"
#include "format/container/container.h"
#include "format/container/signs.h"
#include "format/elf/field.h"
#include "format/elf/sections.h"
#include "format/elf/symbols.h"

#define UNLINKED_SECTION "__nv_relfatbin"

/* __fatBinC_Wrapper_t in CUDA's fatbinary_section.h. HIP's has the same layout. */
struct wrapper {
    uint32_t magic, version;
    uint64_t image, unused;
};

enum { CUDA_WRAPPER = 0x466243B1, HIP_WRAPPER = 0x48495046, KPACK_WRAPPER = 0x4B504948 };

struct host {
    const struct container *container;
    struct object object;
    bool is_device_linked;
    struct buf changes;  /* struct section_change */
    struct buf pointers; /* uint64_t: where in the file each wrapper has its pointer */
    bool has_kpack_wrapper;
};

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
    const size_t code = lbi_object_find_named(object, ".text");

    return code != SHN_UNDEF && object->sections[code].sh_type == SHT_NOBITS;
}

/* Goes by the magic, since AddressSanitizer puts gaps between the wrappers. */
static bool find_wrappers(struct host *host)
{
    struct object *object = &host->object;

    for (size_t i = 1; i < object->section_count; i++) {
        const struct slice name = lbi_object_section_name(object, i);
        struct slice bytes;
        if (!slice_is(name, ".nvFatBinSegment") && !slice_is(name, ".hipFatBinSegment"))
            continue;
        if (!lbi_object_take_section(object, i, &bytes))
            return false;
        for (size_t at = 0; slice_holds(bytes, at, sizeof(struct wrapper));) {
            const uint64_t magic = FIELD_READ(slice_from(bytes, at), struct wrapper, magic);
            const uint64_t pointer =
                object->sections[i].sh_offset + at + offsetof(struct wrapper, image);
            const bool has_image = magic == CUDA_WRAPPER || magic == HIP_WRAPPER;
            if (has_image)
                lbi_buf_append(&host->pointers, &pointer, sizeof pointer);
            host->has_kpack_wrapper |= magic == KPACK_WRAPPER;
            at += has_image ? sizeof(struct wrapper) : sizeof(uint64_t);
        }
    }
    return ctx_can_go_on(object->ctx);
}

/* Where GPU code is that the sections do not hold, or NULL if nothing shows any. */
static const char *find_missed_code(const struct host *host, bool has_members)
{
    const struct object *object = &host->object;

    if (has_section(object, ".rocm_kpack_ref"))
        return "was moved to the .kpack archives that its section .rocm_kpack_ref names";
    if (host->has_kpack_wrapper)
        return "was moved to .kpack archives, as its HIPK wrappers show; use the build from before "
               "that";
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

static void free_change(struct section_change *change)
{
    lbi_splice_free(&change->edits);
    lbi_buf_free(&change->parts);
}

/* Takes over the edits of `member`, and its images. */
static bool keep_change(struct host *host, size_t index, const struct member *member)
{
    const struct slice section = lbi_object_section(&host->object, index);
    const size_t start = section.length - member->bytes.length;
    const uint64_t new_length = member->bytes.length + lbi_splice_growth(member->edits, 0);
    const uint64_t padding = member->placement->keeps_length && new_length < member->bytes.length
                                 ? member->bytes.length - new_length
                                 : 0;
    struct section_change change = {.index = index,
                                    .edits = lbi_splice_new(host->object.ctx, host->object.file),
                                    .new_size = start + new_length + padding,
                                    .parts = member->placement->images,
                                    .keeps_inner_places = member->placement->is_pinned};

    member->placement->images = buf_new(host->object.ctx);
    /* The section holds one module, and no images. */
    if (change.parts.length == 0) {
        const struct moved_part whole = {
            .old.length = member->bytes.length, .new.length = new_length, .is_edited = true};
        lbi_buf_append(&change.parts, &whole, sizeof whole);
    }
    for (size_t i = 0; i < BUF_COUNT(change.parts, struct moved_part); i++) {
        struct moved_part *part = &BUF_ITEMS(change.parts, struct moved_part)[i];
        part->old.offset += start;
        part->new.offset += start;
    }
    lbi_splice_nest(&change.edits, start, section.length, member->edits, member->bytes);
    lbi_splice_zeros(&change.edits, section.length, section.length, padding);
    if (!lbi_buf_append(&host->changes, &change, sizeof change))
        free_change(&change);
    return ctx_can_go_on(host->object.ctx);
}

static bool visit_section(struct host *host, size_t index)
{
    const struct container *container = host->container;
    struct object *object = &host->object;
    const struct slice name = lbi_object_section_name(object, index);
    const size_t offset = smaller(object->sections[index].sh_offset, object->image.length);
    const bool is_loaded = section_is_loaded(object, index);
    struct splice edits = lbi_splice_new(container->ctx, container->file);
    /* For OpenMP, clang-linker-wrapper writes a __tgt_device_image for each member. */
    struct placement placement = {.keeps_length = is_loaded,
                                  .must_move_to_grow =
                                      is_loaded && !lbi_sections_is_last_in_memory(object, index),
                                  .is_pinned = section_is_allocated(&object->sections[index]) &&
                                               slice_starts(name, ".llvm.offloading"),
                                  .images = buf_new(container->ctx)};
    struct slice bytes;

    if (!lbi_object_take_section(object, index, &bytes))
        return false;
    /* A member is told by its first bytes, so any padding before them is left out. */
    const struct member member = {.name = name,
                                  .bytes = slice_from(bytes, lbi_text_skip_zeros(bytes, 0)),
                                  .stored_at = object->image.data + offset,
                                  .edits = container->splice ? &edits : NULL,
                                  .placement = &placement,
                                  .is_of_device_link = host->is_device_linked,
                                  .was_linked =
                                      host->is_device_linked && slice_is(name, UNLINKED_SECTION)};
    bool ok = container->visit(container, &member);
    if (ok && !splice_is_empty(&edits))
        ok = keep_change(host, index, &member);
    lbi_splice_free(&edits);
    lbi_buf_free(&placement.images);
    return ok;
}

static bool visit_sections(struct host *host)
{
    const struct container *container = host->container;
    const struct object *object = &host->object;

    if (object->section_count == 0)
        return diag_fail(container->ctx, DIAG_UNSUPPORTED, container->file,
                         "the file has no section headers, so its device code cannot be found");
    /* With damaged names, the file would seem to hold no device code. */
    if (object->names_section != SHN_UNDEF) {
        if (!lbi_object_check_strings(object, object->names_section))
            return false;
    }
    host->is_device_linked = holds_its_device_link(object);
    bool has_members = false;
    for (size_t i = 1; i < object->section_count; i++) {
        if (!holds_device_code(lbi_object_section_name(object, i)))
            continue;
        has_members = true;
        if (!visit_section(host, i))
            return false;
    }
    if (container->was_found && has_only_debug_information(object))
        return ctx_can_go_on(container->ctx);
    if (!find_wrappers(host))
        return false;
    const char *where = find_missed_code(host, has_members);
    if (where)
        container->miss(container, where);
    return ctx_can_go_on(container->ctx);
}

/* With -ffat-lto-objects, the compiler's IR has a second copy of the sections. A linker may take
 * that one, and GCC's does so even without -flto. */
static bool check_no_copy_in_ir(const struct host *host)
{
    const struct object *object = &host->object;
    const bool is_from_gcc = has_section(object, ".gnu.lto_");

    if (object->header.e_type != ET_REL || !(is_from_gcc || has_section(object, ".llvm.lto")))
        return true;
    return diag_fail(object->ctx, DIAG_UNSUPPORTED, object->file,
                     "cannot edit an object from -ffat-lto-objects: the link may take the unedited "
                     "copy of its GPU code in %s; edit the linked file, or compile with -fno-lto",
                     is_from_gcc ? "the sections .gnu.lto_*" : "the section .llvm.lto");
}

bool lbi_host_walk(struct container *container, size_t start, size_t *end)
{
    struct host host = {.container = container,
                        .changes = buf_new(container->ctx),
                        .pointers = buf_new(container->ctx)};
    bool ok = lbi_object_open(&host.object, container->ctx, container->file,
                              slice_from(container->bytes, start));

    *end = container->bytes.length;
    if (ok)
        ok = visit_sections(&host);
    if (ok && host.changes.length > 0)
        ok = check_no_copy_in_ir(&host) &&
             lbi_sections_replace(&host.object, &host.changes, &host.pointers, container->splice);
    for (size_t i = 0; i < BUF_COUNT(host.changes, struct section_change); i++)
        free_change(&BUF_ITEMS(host.changes, struct section_change)[i]);
    lbi_buf_free(&host.changes);
    lbi_buf_free(&host.pointers);
    lbi_object_close(&host.object);
    return ok;
}
