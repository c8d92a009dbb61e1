/* A run of device images, as a linker lays them out, and the host files that hold such runs. */
#include "base/text.h"
#include "format/container/container.h"
#include "format/elf/object.h"

bool lbi_container_visit_numbered(struct container *container, struct member member)
{
    struct buf name = buf_new(container->ctx);

    if (container->images > 1)
        lbi_buf_printf(&name, "%zu.", container->images);
    lbi_buf_printf(&name, "%.*s", SLICE_ARGS(member.name));
    member.name = buf_slice(&name);
    const bool ok = ctx_can_go_on(container->ctx) && container->visit(container->user, &member);
    lbi_buf_free(&name);
    return ok;
}

bool lbi_container_walk_images(struct container *container)
{
    static const struct {
        const char *magic;
        bool (*walk)(struct container *, size_t, size_t *);
    } kinds[] = {
        {FATBIN_MAGIC, lbi_fatbin_walk},
        {BUNDLE_MAGIC, lbi_bundle_walk},
        {COMPRESSED_BUNDLE_MAGIC, lbi_compressed_bundle_walk},
        {OFFLOAD_MAGIC, lbi_offload_walk},
    };

    for (size_t at = 0;
         (at = lbi_text_skip_zeros(container->bytes, at)) < container->bytes.length;) {
        size_t kind = 0;
        while (kind < COUNT_OF(kinds) &&
               !slice_starts(slice_from(container->bytes, at), kinds[kind].magic))
            kind++;
        if (kind == COUNT_OF(kinds))
            return container_fail(
                container, at,
                "expected padding or another image here; is the size of the one before it false?");
        container->images++;
        if (!kinds[kind].walk(container, at, &at))
            return false;
    }
    return true;
}

static bool holds_device_code(struct slice name)
{
    static const char *const names[] = {".nv_fatbin", "__nv_relfatbin", ".hip_fatbin",
                                        ".llvm.offloading", ".llvm.offloading.relocatable"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (slice_is(name, names[i]))
            return true;
    return slice_starts(name, BUNDLE_MAGIC) && !slice_starts(name, BUNDLE_MAGIC "host");
}

bool lbi_container_walk_host(struct container *container)
{
    struct object object;
    bool ok = lbi_object_open(&object, container->ctx, container->file, container->bytes);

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
        ok = ok && container->visit(container->user, &member);
    }
    lbi_object_close(&object);
    return ok;
}
