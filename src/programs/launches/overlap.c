#include "programs/launches/overlap.h"

#include "base/text.h"

struct overlaps overlaps_new(struct lb_ctx *ctx)
{
    return (struct overlaps){.by_word.ctx = ctx, .list = buf_new(ctx)};
}

void overlaps_free(struct overlaps *overlaps)
{
    lbi_table_free(&overlaps->by_word);
    lbi_buf_free(&overlaps->list);
}

/* "fill" for "app::fill<int>(int*)", and for Nsight Compute's "unnamed>::fill(int *)". */
static struct slice last_word(struct slice name)
{
    size_t start = 0;
    size_t end = 0;
    size_t depth = 0;

    for (size_t at = 0; at < name.length; at++) {
        const uint8_t c = name.data[at];
        if (c == '<' || c == '(' || c == '[') {
            depth++;
        } else if (depth > 0 && (c == '>' || c == ')' || c == ']')) {
            depth--;
        } else if (depth == 0 && is_word_character(c)) {
            if (end != at)
                start = at;
            end = at + 1;
        }
    }
    return slice_range(name, start, end);
}

void overlaps_add(struct overlaps *overlaps, struct slice name, enum name_source source,
                  uint32_t threads)
{
    const struct slice word = last_word(name);
    size_t index = lbi_table_get(&overlaps->by_word, word);

    if (index == NO_INDEX) {
        index = BUF_COUNT(overlaps->list, struct namesakes);
        if (!lbi_buf_append_zeros(&overlaps->list, sizeof(struct namesakes)) ||
            !lbi_table_put(&overlaps->by_word, word, index))
            return;
    }
    uint32_t *largest = &BUF_ITEMS(overlaps->list, struct namesakes)[index].largest[source];
    *largest = (uint32_t)larger(*largest, threads);
}

struct namesakes overlaps_find(const struct overlaps *overlaps, struct slice name)
{
    const size_t index = lbi_table_get(&overlaps->by_word, last_word(name));

    return index == NO_INDEX ? (struct namesakes){{0}}
                             : BUF_ITEMS(overlaps->list, struct namesakes)[index];
}
