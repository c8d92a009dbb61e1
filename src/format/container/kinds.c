#include "format/container/kinds.h"

#include <elf.h>

#include "base/text.h"

static const struct container_kind kinds[] = {
    {
        .description = "a fatbin",
        .magic = FATBIN_MAGIC,
        .vendor = LB_NVIDIA,
        .walk = lbi_fatbin_walk,
        .is_image = true,
        .alignment = 8,
    },
    {
        .description = "an offload bundle",
        .magic = BUNDLE_MAGIC,
        .walk = lbi_bundle_walk,
        .is_image = true,
        .alignment = 4096,
    },
    {
        .description = "an offload bundle",
        .magic = COMPRESSED_BUNDLE_MAGIC,
        .walk = lbi_compressed_bundle_walk,
        .is_image = true,
        .alignment = 4096,
    },
    {
        .description = "an LLVM offload binary",
        .magic = OFFLOAD_MAGIC,
        .walk = lbi_offload_walk,
        .is_image = true,
        .alignment = 8,
    },
    {
        .description = "a host object, library or executable",
        .magic = ELFMAG,
        .walk = lbi_host_walk,
    },
    {
        .description = "a static archive",
        .magic = ARCHIVE_MAGIC,
        .walk = lbi_archive_walk,
    },
};

const struct container_kind *lbi_container_kind_of(struct slice bytes)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (slice_starts(bytes, kinds[i].magic))
            return &kinds[i];
    return NULL;
}

static bool walk_image(const struct container_kind *kind, struct container *container, size_t start,
                       size_t *end)
{
    const struct splice *splice = container->splice;

    container->images++;
    if (!splice)
        return kind->walk(container, start, end);
    const size_t mark = splice_mark(splice);
    if (!kind->walk(container, start, end))
        return false;
    const struct container_kind *next = lbi_container_kind_of(
        slice_from(container->bytes, lbi_text_skip_zeros(container->bytes, *end)));
    const struct moved_part image = {.old = range_between(start, *end),
                                     .new.length = *end - start + lbi_splice_growth(splice, mark),
                                     .is_edited = splice_mark(splice) != mark};
    lbi_container_place_image(container, image, next && next->is_image ? next->alignment : 1);
    return ctx_can_go_on(container->ctx);
}

bool lbi_container_walk(const struct container_kind *kind, struct container *container)
{
    size_t at = 0;

    if (!kind->is_image)
        return kind->walk(container, 0, &at);
    while (at < container->bytes.length) {
        const struct container_kind *image =
            lbi_container_kind_of(slice_from(container->bytes, at));
        if (!image || !image->is_image)
            return container_fail(
                container, at,
                "expected padding or another image here; is the size of the one before it false?");
        if (!walk_image(image, container, at, &at))
            return false;
        at = lbi_text_skip_zeros(container->bytes, at);
    }
    return true;
}
