#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void lbi_buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = buf_new(buf->ctx);
}

bool lbi_buf_reserve(struct buf *buf, size_t extra)
{
    if (extra < buf->capacity - buf->length)
        return true;
    if (extra >= SIZE_MAX / 2 - buf->length)
        return lbi_diag_no_memory(buf->ctx);
    const size_t capacity =
        (size_t)larger(larger(64, buf->capacity + buf->capacity / 2), buf->length + extra + 1);
    uint8_t *data = realloc(buf->data, capacity);
    if (!data)
        return lbi_diag_no_memory(buf->ctx);
    buf->data = data;
    buf->capacity = capacity;
    return true;
}

bool lbi_buf_append(struct buf *buf, const void *data, size_t length)
{
    if (!lbi_buf_reserve(buf, length))
        return false;
    if (length > 0)
        memcpy(buf->data + buf->length, data, length);
    buf->length += length;
    return true;
}

bool lbi_buf_append_slice(struct buf *buf, struct slice bytes)
{
    return lbi_buf_append(buf, bytes.data, bytes.length);
}

bool lbi_buf_append_text(struct buf *buf, const char *text)
{
    return lbi_buf_append_slice(buf, slice_of(text));
}

bool lbi_buf_append_zeros(struct buf *buf, size_t count)
{
    if (!lbi_buf_reserve(buf, count))
        return false;
    memset(buf->data + buf->length, 0, count);
    buf->length += count;
    return true;
}

bool lbi_buf_append_le(struct buf *buf, uint64_t value, size_t width)
{
    uint8_t bytes[sizeof value];
    store_le(bytes, value, width);
    return lbi_buf_append(buf, bytes, width);
}

bool lbi_buf_append_decimal(struct buf *buf, uint32_t value)
{
    uint8_t digits[sizeof "4294967295"];
    size_t start = sizeof digits;

    do
        digits[--start] = (uint8_t)('0' + value % 10);
    while ((value /= 10) > 0);
    return lbi_buf_append(buf, digits + start, sizeof digits - start);
}

bool lbi_buf_printf(struct buf *buf, const char *format, ...)
{
    for (size_t room = 64; lbi_buf_reserve(buf, room);) {
        va_list arguments;
        va_start(arguments, format);
        const int length = vsnprintf((char *)buf->data + buf->length, room + 1, format, arguments);
        va_end(arguments);
        if (length < 0)
            return lbi_diag_no_memory(buf->ctx);
        if ((size_t)length <= room) {
            buf->length += (size_t)length;
            return true;
        }
        room = (size_t)length;
    }
    return false;
}

const char *lbi_buf_string(struct buf *buf)
{
    if (!buf->data)
        return "";
    buf->data[buf->length] = 0;
    return (const char *)buf->data;
}

void lbi_buf_sort(struct buf *buf, size_t item_size, int (*compare)(const void *, const void *))
{
    if (buf->length > item_size)
        qsort(buf->data, buf->length / item_size, item_size, compare);
}
