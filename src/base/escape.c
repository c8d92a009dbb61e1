/* Makes text from an input safe to print. */
#include <inttypes.h>
#include <stdio.h>

#include "base/slice.h"
#include "base/text.h"
#include "launchbounds.h"

struct writer {
    char *out;
    size_t capacity, written, length;
};

static struct writer start_writing(char *out, size_t capacity)
{
    if (!out || capacity == 0)
        return (struct writer){0};
    out[0] = '\0';
    return (struct writer){out, capacity, 0, 0};
}

/* A piece goes in whole or not at all, so that a cut never splits a character. */
static void put(struct writer *writer, const void *piece, size_t length)
{
    if (writer->written == writer->length && writer->length + length < writer->capacity) {
        memcpy(writer->out + writer->written, piece, length);
        writer->written += length;
        writer->out[writer->written] = '\0';
    }
    writer->length += length;
}

/* Besides C0 and C1: the line separators, and the marks that reorder text. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

static size_t sequence_length(uint8_t lead)
{
    if (lead >= 0xF0)
        return 4;
    return lead >= 0xE0 ? 3 : 2;
}

/* The length of the printable character at `text`, or 0. */
static size_t printable_length(const uint8_t *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};

    if (text[0] < 0x80)
        return is_control(text[0]) ? 0 : 1;
    if (text[0] < 0xC0 || text[0] > 0xF4)
        return 0;
    const size_t length = sequence_length(text[0]);
    uint32_t code = text[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if (!is_utf8_tail(text[i]))
            return 0;
        code = code << 6 | (text[i] & 0x3FU);
    }
    const bool valid =
        code >= least[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
    return valid && !is_control(code) ? length : 0;
}

static void put_escaped(struct writer *writer, const char *text)
{
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        size_t length = 0;
        /* A run of ASCII is one piece, if it fits. */
        while (at[length] >= ' ' && at[length] < 0x7F)
            length++;
        if (writer->length + 1 < writer->capacity)
            length = (size_t)smaller(length, writer->capacity - writer->length - 1);
        length = length > 0 ? length : printable_length(at);
        if (length > 0) {
            put(writer, at, length);
            at += length;
        } else {
            char escape[5];
            (void)snprintf(escape, sizeof escape, "\\x%02x", *at++);
            put(writer, escape, 4);
        }
    }
}

size_t lb_escape(const char *text, char *out, size_t capacity)
{
    struct writer writer = start_writing(out, capacity);
    if (text)
        put_escaped(&writer, text);
    return writer.length;
}

size_t lb_location_format(const struct lb_location *location, char *out, size_t capacity)
{
    struct writer writer = start_writing(out, capacity);
    char position[48] = "";

    if (!location || !location->file)
        return 0;
    put_escaped(&writer, location->file);
    if (location->member) {
        put_escaped(&writer, "(");
        put_escaped(&writer, location->member);
        put_escaped(&writer, ")");
    }
    if (location->line > 0 && location->column == 0)
        (void)snprintf(position, sizeof position, ":%" PRIu64, location->line);
    else if (location->line > 0)
        (void)snprintf(position, sizeof position, ":%" PRIu64 ":%" PRIu64, location->line,
                       location->column);
    else if (location->has_offset)
        (void)snprintf(position, sizeof position, ":0x%" PRIx64, location->offset);
    put_escaped(&writer, position);
    return writer.length;
}
