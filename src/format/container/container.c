#include "format/container/container.h"

#include "base/text.h"

size_t lbi_container_room(const struct container *container, size_t start, size_t end)
{
    const struct placement *placement = container->placement;

    /* Once an image has been pushed, the section moves whatever this one does. */
    if (!placement || !placement->must_move_to_grow || container->shift > 0)
        return SIZE_MAX;
    return lbi_text_skip_zeros(container->bytes, end) - start;
}

void lbi_container_place_image(struct container *container, struct moved_part image,
                               uint64_t next_alignment)
{
    struct placement *placement = container->placement;
    const size_t old_end = range_end(image.old);
    const size_t next = lbi_text_skip_zeros(container->bytes, old_end);

    image.new.offset = image.old.offset + container->shift;
    const uint64_t new_end = range_end(image.new);
    const uint64_t excess = new_end > next ? new_end - next : 0;
    uint64_t padding = next - old_end;

    if (next < container->bytes.length) {
        container->shift = round_up(excess, next_alignment);
        padding = next + container->shift - new_end;
    } else if (placement && placement->keeps_length) {
        padding = next + excess - new_end;
    }
    if (padding != next - old_end)
        lbi_splice_zeros(container->splice, old_end, next, padding);
    if (placement)
        lbi_buf_append(&placement->images, &image, sizeof image);
}

bool lbi_container_visit_numbered(struct container *container, struct member member)
{
    struct buf name = buf_new(container->ctx);

    if (container->images > 1)
        lbi_buf_printf(&name, "%zu.", container->images);
    lbi_buf_printf(&name, "%.*s", SLICE_ARGS(member.name));
    member.name = buf_slice(&name);
    bool ok = ctx_can_go_on(container->ctx);
    if (ok)
        ok = container->visit(container, &member);
    lbi_buf_free(&name);
    return ok;
}
