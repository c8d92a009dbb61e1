#include "base/splice.h"

struct edit {
    size_t start, end;
    size_t text_start, text_end;
    struct slice uncopied; /* zeros where it has no data */
    size_t order;
};

struct splice lbi_splice_new(struct lb_ctx *ctx, struct lb_location file)
{
    return (struct splice){buf_new(ctx), buf_new(ctx), buf_new(ctx), file};
}

void lbi_splice_clear(struct splice *splice)
{
    splice->edits.length = splice->text.length = 0;
}

void lbi_splice_free(struct splice *splice)
{
    for (size_t i = 0; i < BUF_COUNT(splice->kept, struct buf); i++)
        lbi_buf_free(&BUF_ITEMS(splice->kept, struct buf)[i]);
    lbi_buf_free(&splice->kept);
    lbi_buf_free(&splice->edits);
    lbi_buf_free(&splice->text);
}

void lbi_splice_keep(struct splice *splice, struct buf *buf)
{
    if (!lbi_buf_append(&splice->kept, buf, sizeof *buf))
        lbi_buf_free(buf);
}

void lbi_splice_zero_copy(struct splice *splice, size_t start, size_t end, struct slice bytes)
{
    const struct edit edit = {start, end, splice->text.length, 0, bytes, splice->edits.length};
    lbi_buf_append(&splice->edits, &edit, sizeof edit);
}

void lbi_splice_zeros(struct splice *splice, size_t start, size_t end, size_t count)
{
    lbi_splice_zero_copy(splice, start, end, slice_make(NULL, count));
}

struct buf *lbi_splice_replace(struct splice *splice, size_t start, size_t end)
{
    lbi_splice_zeros(splice, start, end, 0);
    return &splice->text;
}

void lbi_splice_le(struct splice *splice, size_t offset, uint64_t value, size_t width)
{
    lbi_buf_append_le(lbi_splice_replace(splice, offset, offset + width), value, width);
}

static int compare_edits(const void *left, const void *right)
{
    const struct edit *a = left;
    const struct edit *b = right;
    if (a->start != b->start)
        return compare_numbers(a->start, b->start);
    return a->end != b->end ? compare_numbers(a->end, b->end) : compare_numbers(a->order, b->order);
}

/* Sorts the edits. An overlap can only come from input whose parts overlap in a
 * way that its reader missed; refusing it here keeps a wrong byte from going out. */
static bool finish(struct splice *splice, struct slice input)
{
    struct edit *edits = BUF_ITEMS(splice->edits, struct edit);
    const size_t count = BUF_COUNT(splice->edits, struct edit);
    size_t done = 0;

    if (!ctx_can_go_on(splice->edits.ctx))
        return false;
    for (size_t i = 0; i < count; i++)
        edits[i].text_end = i + 1 < count ? edits[i + 1].text_start : splice->text.length;
    lbi_buf_sort(&splice->edits, sizeof *edits, compare_edits);
    for (size_t i = 0; i < count; i++) {
        if (edits[i].start < done || edits[i].end < edits[i].start || edits[i].end > input.length)
            return diag_fail(splice->edits.ctx, DIAG_MALFORMED, splice->file,
                             "the parts of the input that have to change overlap");
        done = edits[i].end;
    }
    return true;
}

static struct slice edit_text(const struct splice *splice, const struct edit *edit)
{
    return slice_range(buf_slice(&splice->text), edit->text_start, edit->text_end);
}

uint64_t lbi_splice_growth(const struct splice *splice, size_t mark)
{
    const struct edit *edits = BUF_ITEMS(splice->edits, struct edit);
    const size_t first = mark / sizeof *edits;
    const size_t count = BUF_COUNT(splice->edits, struct edit);
    uint64_t growth = first < count ? splice->text.length - edits[first].text_start : 0;

    for (size_t i = first; i < count; i++)
        growth += (uint64_t)edits[i].uncopied.length - (edits[i].end - edits[i].start);
    return growth;
}

static void insert_uncopied(struct splice *splice, size_t at, struct slice bytes)
{
    if (bytes.length > 0)
        lbi_splice_zero_copy(splice, at, at, bytes);
}

void lbi_splice_nest(struct splice *splice, size_t start, size_t end, struct splice *inner,
                     struct slice input)
{
    size_t done = 0;

    if (!finish(inner, input))
        return;
    for (size_t i = 0; i < BUF_COUNT(inner->edits, struct edit); i++) {
        const struct edit *edit = &BUF_ITEMS(inner->edits, struct edit)[i];
        insert_uncopied(splice, start, slice_range(input, done, edit->start));
        insert_uncopied(splice, start, edit_text(inner, edit));
        insert_uncopied(splice, start, edit->uncopied);
        done = edit->end;
    }
    insert_uncopied(splice, start, slice_from(input, done));
    lbi_splice_zeros(splice, start, end, 0);

    for (size_t i = 0; i < BUF_COUNT(inner->kept, struct buf); i++)
        lbi_splice_keep(splice, &BUF_ITEMS(inner->kept, struct buf)[i]);
    lbi_splice_keep(splice, &inner->text);
    inner->text = buf_new(inner->edits.ctx);
    inner->edits.length = inner->kept.length = 0;
}

void lbi_splice_to_sink(struct splice *splice, struct slice input, struct sink *sink)
{
    static const uint8_t zeros[4096] = {0};
    size_t done = 0;

    if (!finish(splice, input))
        return;
    for (size_t i = 0; i < BUF_COUNT(splice->edits, struct edit); i++) {
        const struct edit *edit = &BUF_ITEMS(splice->edits, struct edit)[i];
        lbi_sink_zero_copy(sink, slice_range(input, done, edit->start));
        sink->changed = true;
        lbi_sink_copy(sink, edit_text(splice, edit));
        if (edit->uncopied.data)
            lbi_sink_zero_copy(sink, edit->uncopied);
        for (size_t at = 0; !edit->uncopied.data && at < edit->uncopied.length; at += sizeof zeros)
            lbi_sink_zero_copy(
                sink, slice_make(zeros, (size_t)smaller(sizeof zeros, edit->uncopied.length - at)));
        done = edit->end;
    }
    lbi_sink_zero_copy(sink, slice_from(input, done));
}

bool lbi_splice_to_buf(struct splice *splice, struct slice input, struct buf *out)
{
    size_t done = 0;

    if (!finish(splice, input) || !lbi_buf_reserve(out, input.length + splice->text.length))
        return false;
    for (size_t i = 0; i < BUF_COUNT(splice->edits, struct edit); i++) {
        const struct edit *edit = &BUF_ITEMS(splice->edits, struct edit)[i];
        lbi_buf_append_slice(out, slice_range(input, done, edit->start));
        lbi_buf_append_slice(out, edit_text(splice, edit));
        if (edit->uncopied.data)
            lbi_buf_append_slice(out, edit->uncopied);
        else
            lbi_buf_append_zeros(out, edit->uncopied.length);
        done = edit->end;
    }
    lbi_buf_append_slice(out, slice_from(input, done));
    return ctx_can_go_on(out->ctx);
}

uint64_t lbi_splice_gap(uint64_t gap, uint64_t old_length, uint64_t new_length, uint64_t alignment)
{
    const uint64_t rest =
        (gap + old_length % alignment + alignment - new_length % alignment) % alignment;
    return gap - gap % alignment + rest;
}
