/* A view of untrusted bytes, with checked access. */
#ifndef LB_BASE_SLICE_H
#define LB_BASE_SLICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct slice {
    const uint8_t *data;
    size_t length;
};

static inline struct slice slice_make(const void *data, size_t length)
{
    return (struct slice){data, length};
}

static inline struct slice slice_of(const char *text)
{
    return slice_make(text, strlen(text));
}

/* Subtracts, so that no sum of untrusted numbers can wrap. */
static inline bool slice_holds(struct slice s, uint64_t offset, uint64_t length)
{
    return offset <= s.length && length <= s.length - offset;
}

static inline bool slice_cut(struct slice s, uint64_t offset, uint64_t length, struct slice *part)
{
    if (!slice_holds(s, offset, length))
        return false;
    *part = slice_make(s.data + offset, (size_t)length);
    return true;
}

/* For bounds that the caller has found or checked. */
static inline struct slice slice_range(struct slice s, size_t start, size_t end)
{
    return slice_make(s.data + start, end - start);
}

static inline struct slice slice_from(struct slice s, size_t start)
{
    return slice_range(s, start < s.length ? start : s.length, s.length);
}

/* The first `count` bytes, or all if there are fewer. */
static inline struct slice slice_head(struct slice s, size_t count)
{
    return slice_make(s.data, count < s.length ? count : s.length);
}

/* The byte at `offset`, or 0 past the end. */
static inline uint8_t slice_at(struct slice s, size_t offset)
{
    return offset < s.length ? s.data[offset] : 0;
}

static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool slice_is(struct slice s, const char *text)
{
    return slice_equal(s, slice_of(text));
}

static inline bool slice_starts(struct slice s, const char *text)
{
    const size_t length = strlen(text);
    return s.length >= length && slice_is(slice_range(s, 0, length), text);
}

static inline bool slice_ends(struct slice s, const char *text)
{
    const size_t length = strlen(text);
    return s.length >= length && slice_is(slice_from(s, s.length - length), text);
}

/* These two return whether *s had the text, and leave it without. */
static inline bool slice_take_prefix(struct slice *s, const char *text)
{
    if (!slice_starts(*s, text))
        return false;
    *s = slice_from(*s, strlen(text));
    return true;
}

static inline bool slice_take_suffix(struct slice *s, const char *text)
{
    if (!slice_ends(*s, text))
        return false;
    s->length -= strlen(text);
    return true;
}

/* The first `byte` at or after `start`, or the length if there is none. */
static inline size_t slice_find(struct slice s, size_t start, uint8_t byte)
{
    const uint8_t *found = start < s.length ? memchr(s.data + start, byte, s.length - start) : NULL;
    return found ? (size_t)(found - s.data) : s.length;
}

/* A little-endian integer; 0 if it does not lie within the slice. */
static inline uint64_t slice_le(struct slice s, uint64_t offset, size_t width)
{
    uint64_t value = 0;
    if (slice_holds(s, offset, width))
        for (size_t i = width; i-- > 0;)
            value = value << 8 | s.data[offset + i];
    return value;
}

static inline void store_le(uint8_t *out, uint64_t value, size_t width)
{
    for (size_t i = 0; i < width; i++)
        out[i] = (uint8_t)(value >> (8 * i));
}

static inline uint64_t round_up(uint64_t value, uint64_t step)
{
    return (value + step - 1) / step * step;
}

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* The arguments for "%.*s", cut to a length that a message can hold. */
#define SLICE_ARGS(s) (int)smaller((s).length, 200), (s).data ? (const char *)(s).data : ""

#endif
