/* A growable array of bytes or of structs. A failure to grow is reported to the
 * context, which keeps any result from being used, so only a caller that goes on
 * to read what it appended needs to check. */
#ifndef LB_BASE_BUF_H
#define LB_BASE_BUF_H

#include "base/diag.h"
#include "base/slice.h"

struct buf {
    struct lb_ctx *ctx;
    uint8_t *data;
    size_t length, capacity;
};

#define BUF_ITEMS(buf, type) ((type *)(void *)(buf).data)
#define BUF_COUNT(buf, type) ((buf).length / sizeof(type))

static inline struct buf buf_new(struct lb_ctx *ctx)
{
    return (struct buf){.ctx = ctx};
}

static inline struct slice buf_slice(const struct buf *buf)
{
    return slice_make(buf->data ? buf->data : (const uint8_t *)"", buf->length);
}

void lbi_buf_free(struct buf *buf);
/* Makes room for `extra` more bytes, and one to spare. */
bool lbi_buf_reserve(struct buf *buf, size_t extra);
bool lbi_buf_append(struct buf *buf, const void *data, size_t length);
bool lbi_buf_append_slice(struct buf *buf, struct slice bytes);
bool lbi_buf_append_text(struct buf *buf, const char *text);
bool lbi_buf_append_zeros(struct buf *buf, size_t count);
bool lbi_buf_append_le(struct buf *buf, uint64_t value, size_t width);
/* For what is written once for each kernel, where printf would show in a profile. */
bool lbi_buf_append_decimal(struct buf *buf, uint32_t value);
bool lbi_buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
/* The contents as a C string, valid until the buffer next changes. */
const char *lbi_buf_string(struct buf *buf);
/* qsort over the items, which may be none. */
void lbi_buf_sort(struct buf *buf, size_t item_size, int (*compare)(const void *, const void *));

static inline int compare_numbers(uint64_t a, uint64_t b)
{
    if (a == b)
        return 0;
    return a < b ? -1 : 1;
}

#endif
