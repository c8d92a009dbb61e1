/* The sections of a host file that hold device images. */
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
    return slice_starts(name, BUNDLE_MAGIC) && !slice_starts(name, BUNDLE_MAGIC "host");
}

bool lbi_host_walk(struct container *container, size_t start, size_t *end)
{
    struct object object;
    bool ok = lbi_object_open(&object, container->ctx, container->file,
                              slice_from(container->bytes, start));

    *end = container->bytes.length;
    if (ok && object.section_count == 0)
        ok = diag_fail(container->ctx, DIAG_UNSUPPORTED, container->file,
                       "the file has no section headers, so its device code cannot be found");
    for (size_t i = 1; ok && i < object.section_count; i++) {
        struct member member = {.name = lbi_object_section_name(&object, i)};
        if (!holds_device_code(member.name))
            continue;
        ok = lbi_object_take_section(&object, i, &member.bytes);
        member.stored_at =
            container->bytes.data + smaller(object.sections[i].sh_offset, container->bytes.length);
        member.bytes = slice_from(member.bytes, lbi_text_skip_zeros(member.bytes, 0));
        ok = ok && container->visit(container, &member);
    }
    lbi_object_close(&object);
    return ok;
}
