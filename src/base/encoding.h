/* Names text that no compiler or assembler reads, so that a message can give the cause. */
#ifndef LB_BASE_ENCODING_H
#define LB_BASE_ENCODING_H

#include "base/slice.h"

static inline bool is_ascii_text(uint8_t c)
{
    return c == '\t' || c == '\n' || c == '\r' || (c >= ' ' && c <= '~');
}

/* UTF-16 or UTF-32: a byte order mark, or else ASCII with a zero in every other byte. */
static inline bool is_wide_text(struct slice bytes)
{
    const uint64_t first = slice_le(bytes, 0, 4);

    if (slice_starts(bytes, "\xFF\xFE") || slice_starts(bytes, "\xFE\xFF") || first == 0xFFFE0000)
        return true;
    if (bytes.length < 8)
        return false;
    const size_t text_at = bytes.data[0] == 0 ? 1 : 0;
    for (size_t at = 0; at < 8; at += 2)
        if (!is_ascii_text(bytes.data[at + text_at]) || bytes.data[at + 1 - text_at] != 0)
            return false;
    return true;
}

#endif
