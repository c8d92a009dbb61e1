/* Magic numbers go first, because they are certain. Text is then told by its first tokens. */
#include "process/detect.h"

#include "base/text.h"
#include "format/ptx/ptx.h"

enum { FIRST_LOOK = 4 << 10, LONGEST_LOOK = 1 << 20 };

static bool is_thin_archive(struct slice bytes)
{
    return slice_starts(bytes, "!<thin>\n");
}

static bool is_utf16(struct slice bytes)
{
    return slice_starts(bytes, "\xFF\xFE") || slice_starts(bytes, "\xFE\xFF");
}

static bool is_empty(struct slice bytes)
{
    return lbi_text_trim_start(lbi_text_without_mark(bytes)).length == 0;
}

static const struct unreadable unreadables[] = {
    {"LLVM bitcode", "turn it into text with llvm-dis", REMEDY_READ_BITCODE, DIAG_WRONG_FORMAT,
     is_llvm_bitcode},
    {"a thin archive", "it only names its members, so pass those", NULL, DIAG_WRONG_FORMAT,
     is_thin_archive},
    {"UTF-16 text", "no assembler reads that; save it as UTF-8", NULL, DIAG_WRONG_FORMAT, is_utf16},
    {"empty", "did the step that writes it fail?", NULL, DIAG_EMPTY_INPUT, is_empty},
};

static const struct unreadable unknown = {
    "of an unknown kind", "source code has to be compiled first, and PTX starts with .version",
    NULL, DIAG_WRONG_FORMAT, NULL};

static struct kind kind_of_format(const struct format *format)
{
    return (struct kind){
        .format = format, .description = format->description, .vendor = format->module.vendor};
}

static struct kind kind_of_unreadable(const struct unreadable *unreadable)
{
    return (struct kind){.unreadable = unreadable, .description = unreadable->description};
}

static const struct format *find_format(struct slice bytes, bool is_text)
{
    const struct format *format = NULL;

    for (size_t i = 0; (format = lbi_format_at(i)); i++)
        if (format->is_text == is_text && format->recognise(bytes))
            return format;
    return NULL;
}

struct kind lbi_detect_bytes(struct slice bytes)
{
    const struct format *binary = find_format(bytes, false);
    if (binary)
        return kind_of_format(binary);

    const struct container_kind *container = lbi_container_kind_of(bytes);
    if (container)
        return (struct kind){.container = container,
                             .description = container->description,
                             .vendor = container->vendor};
    for (size_t i = 0; i < COUNT_OF(unreadables); i++)
        if (unreadables[i].recognise(bytes))
            return kind_of_unreadable(&unreadables[i]);

    const struct format *text = find_format(bytes, true);
    return text ? kind_of_format(text) : kind_of_unreadable(&unknown);
}

/* Looks at the same bytes however the input arrives. */
static struct slice head_of(const struct stream *stream, size_t look)
{
    return slice_range(stream->window, 0, (size_t)smaller(stream->window.length, look));
}

/* Reads until the first token shows, or for LONGEST_LOOK bytes. */
static bool guess_ptx(struct stream *stream, enum ptx_guess *guess)
{
    *guess = PTX_ONLY_COMMENTS;
    for (size_t look = FIRST_LOOK; *guess == PTX_ONLY_COMMENTS && look <= LONGEST_LOOK; look *= 2) {
        if (!lbi_stream_slide(stream, 0, look))
            return false;
        *guess = lbi_ptx_guess(head_of(stream, look), stream->window.length < look);
    }
    return true;
}

static bool needs_whole_input(const struct stream *stream, enum lb_vendor vendor)
{
    /* Nothing that is read here starts with a NUL, and /dev/zero never ends. */
    if (stream->window.length > 0 && stream->window.data[0] == 0)
        return false;
    /* Other text than PTX is only named for NVIDIA, and its start is enough for that. */
    return vendor != LB_NVIDIA || find_format(stream->window, false) ||
           lbi_container_kind_of(stream->window);
}

bool lbi_detect_stream(struct stream *stream, enum lb_vendor vendor, struct kind *kind)
{
    enum ptx_guess guess = PTX_NO;

    if (!guess_ptx(stream, &guess))
        return false;
    /* A very long opening comment is taken for PTX, which must not be held in memory. */
    const bool is_long_comment =
        guess == PTX_ONLY_COMMENTS && stream->window.length >= LONGEST_LOOK;
    if (guess == PTX_YES || (is_long_comment && vendor != LB_AMD)) {
        *kind = lbi_detect_bytes(slice_of(".version"));
        return true;
    }
    if (!needs_whole_input(stream, vendor)) {
        const bool ok = lbi_stream_slide(stream, 0, LONGEST_LOOK);
        *kind = lbi_detect_bytes(head_of(stream, LONGEST_LOOK));
        return ok;
    }
    if (!lbi_stream_load(stream, SIZE_MAX))
        return false;
    *kind = lbi_detect_bytes(stream->window);
    /* Comments alone are no reason to send someone to the other vendor's tool. */
    if (vendor == LB_AMD && kind->format && kind->format->stream &&
        lbi_ptx_guess(stream->window, true) != PTX_YES)
        *kind = kind_of_unreadable(&unknown);
    return true;
}
