#include "process/ptx_member.h"

#include <errno.h>

#include "format/format.h"

/* Most modules of a library stay as they are, so nothing is copied before the first change. */
struct ptx_output {
    struct slice text;
    size_t unchanged;
    bool has_changed;
    struct buf *edited;
};

static int take_ptx(void *user, const struct lb_span *spans, size_t count, int changed)
{
    struct ptx_output *output = user;

    if (changed && !output->has_changed) {
        output->has_changed = true;
        if (!lbi_buf_append_slice(output->edited, slice_head(output->text, output->unchanged)))
            return ENOMEM;
    }
    for (size_t i = 0; i < count; i++) {
        output->unchanged += spans[i].length;
        if (output->has_changed && !lbi_buf_append(output->edited, spans[i].data, spans[i].length))
            return ENOMEM;
    }
    return 0;
}

struct slice lbi_member_text(struct slice text)
{
    while (text.length > 0 && text.data[text.length - 1] == 0)
        text.length--;
    return text;
}

bool lbi_member_edit_text(struct run *run, struct slice text, struct buf *edited)
{
    const struct format *ptx = lbi_format_of_ptx();
    struct ptx_output output = {.text = text, .edited = edited};
    const struct lb_output to = {.size = sizeof to, .write = take_ptx, .user = &output};
    struct stream stream;
    struct sink sink;

    edited->length = 0;
    lbi_stream_open_memory(&stream, run->ctx, run->file, text);
    if (!lbi_sink_open(&sink, run->ctx, &to) || !ptx->stream(run, ptx->module, &stream, &sink))
        return false;
    lbi_sink_flush(&sink);
    return ctx_can_go_on(run->ctx);
}

const struct read_only *lbi_member_read_only(const struct run *run, const struct member *member)
{
    const struct fatbin_contents *fatbin = member->fatbin;
    static const struct read_only lto = {
        "a fatbin that holds IR for link-time optimisation",
        "the link would make its code from that IR, and not from the PTX; build without -dlto, or "
        "set the bounds in the source",
        NULL};
    static const struct read_only unknown = {
        "a fatbin with an entry of an unknown kind",
        "that entry may hold the kernel too; apply the bounds before ptxas runs", REMEDY_EDIT_PTX};
    static const struct read_only scrambled = {
        "a fatbin with scrambled PTX",
        "that PTX would keep its bounds; apply them before ptxas runs", REMEDY_EDIT_PTX};
    static const struct read_only target = {
        "PTX in a container for another .target",
        "the container and its cubins are for the old one; change the target before ptxas runs",
        REMEDY_EDIT_PTX};

    if (fatbin && fatbin->has_lto_ir)
        return &lto;
    if (fatbin && fatbin->has_scrambled_ptx)
        return &scrambled;
    if (fatbin && fatbin->has_unknown_entry)
        return &unknown;
    return run->rules->target.sm > 0 ? &target : NULL;
}

void lbi_member_edit_ptx(struct run *run, const struct member *member)
{
    const struct slice text = lbi_member_text(member->bytes);
    struct buf edited = buf_new(run->ctx);

    run->read_only = lbi_member_read_only(run, member);
    if (!lbi_member_edit_text(run, text, &edited) || edited.length == 0) {
        lbi_buf_free(&edited);
    } else if (member->fatbin) {
        /* A fatbin ends PTX with one NUL, and pads it anew. */
        *member->replacement = edited;
        lbi_buf_append_zeros(member->replacement, 1);
    } else {
        lbi_splice_zero_copy(member->edits, 0, text.length, buf_slice(&edited));
        lbi_splice_keep(member->edits, &edited);
    }
}
