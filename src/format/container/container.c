#include "format/container/container.h"

#include "base/text.h"

void lbi_container_protect_later_images(struct container *container, size_t end)
{
    static const struct read_only several = {
        "several bundles laid end to end",
        "a host file points at each; edit every bundle before it is embedded", NULL};

    if (!container->read_only &&
        lbi_text_skip_zeros(container->bytes, end) < container->bytes.length)
        container->read_only = &several;
}

size_t lbi_container_room(const struct container *container, size_t start, size_t end)
{
    const size_t next = lbi_text_skip_zeros(container->bytes, end);

    return next < container->bytes.length ? next - start : SIZE_MAX;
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
