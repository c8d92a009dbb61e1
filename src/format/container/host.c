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
#include "format/elf/object.h"

static bool holds_device_code(struct slice name)
{
    static const char *const names[] = {".nv_fatbin", "__nv_relfatbin", ".hip_fatbin",
                                        ".llvm.offloading", ".llvm.offloading.relocatable"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (slice_is(name, names[i]))
            return true;
    /* A bundle's entry for the host, whose id starts with "host", has no device code. */
    return slice_starts(name, BUNDLE_MAGIC) && !slice_starts(name, BUNDLE_MAGIC "host");
}

static bool visit_section(const struct container *container, struct object *object, size_t index,
                          struct slice name)
{
    const size_t offset = smaller(object->sections[index].sh_offset, object->image.length);
    struct slice bytes;

    if (!lbi_object_take_section(object, index, &bytes))
        return false;
    /* A member is told by its first bytes, so any padding before them is left out. */
    const struct member member = {.name = name,
                                  .bytes = slice_from(bytes, lbi_text_skip_zeros(bytes, 0)),
                                  .stored_at = object->image.data + offset};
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
    for (size_t i = 1; i < object->section_count; i++) {
        const struct slice name = lbi_object_section_name(object, i);
        if (!holds_device_code(name))
            continue;
        if (!visit_section(container, object, i, name))
            return false;
    }
    return true;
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
