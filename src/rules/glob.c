/* Matches by Shift-And: bit i of a word says that the text so far can match the first i elements of
 * the glob. An element is a byte or a '?'. Each byte of the text moves the bits of the elements
 * that it fits one place on, and a star lets the bit before it stay. Nothing is ever tried again,
 * so no glob is slow.
 *
 * A word holds 63 elements. A longer glob is cut into segments, and each segment starts at the
 * places in the text where the one before it can end. */
#include "rules/glob.h"

#include "model/arch.h"

#include "base/text.h"
#include "model/demangle.h"

enum { SEGMENT_ELEMENTS = 63, LONGEST_TEXT = 2 * LONGEST_NAME };

struct segment {
    uint64_t fits[256]; /* for each byte, the elements that are it; bit 0 is the start */
    uint64_t any;       /* the elements that are '?' */
    uint64_t starred;   /* the elements that a star follows */
    uint64_t last;
};

/* Offsets into the text. Only the bits from `first` to `last` mean anything. */
struct places {
    size_t first, last;
    uint8_t *bits;
};

static bool has_place(const struct places *places, size_t at)
{
    return (places->bits[at / 8] >> at % 8 & 1) != 0;
}

static void set_place(struct places *places, size_t at, bool is_set)
{
    const unsigned bit = 1U << at % 8;
    const unsigned old = places->bits[at / 8];

    places->bits[at / 8] = (uint8_t)(is_set ? old | bit : old & ~bit);
}

/* Takes the next segment from the glob. */
static void read_segment(struct slice *glob, struct segment *segment)
{
    size_t at = 0;

    memset(segment, 0, sizeof *segment);
    segment->last = 1;
    for (size_t count = 0; at < glob->length; at++) {
        if (glob->data[at] == '*') {
            segment->starred |= segment->last;
            continue;
        }
        if (count == SEGMENT_ELEMENTS)
            break;
        count++;
        segment->last <<= 1;
        if (glob->data[at] == '?') {
            segment->any |= segment->last;
            continue;
        }
        if (glob->data[at] == '\\' && at + 1 < glob->length)
            at++;
        segment->fits[glob->data[at]] |= segment->last;
    }
    *glob = slice_from(*glob, at);
}

static uint64_t step(const struct segment *segment, uint64_t state, uint8_t c)
{
    if (is_blank(c))
        return state;
    /* A '?' takes the first byte of a character, and then stays for the others. */
    if (is_utf8_tail(c))
        return (state << 1 & segment->fits[c]) | (state & (segment->starred | segment->any));
    return (state << 1 & (segment->fits[c] | segment->any)) | (state & segment->starred);
}

/* Turns the places where the segment may start into those where it can end. False if there is none.
 */
static bool run_segment(const struct segment *segment, struct slice text, struct places *places)
{
    const size_t first_start = places->first;
    const size_t last_start = places->last;
    bool has_ended = false;
    uint64_t state = 0;

    for (size_t at = first_start; at <= last_start || state != 0; at++) {
        if (at <= last_start && has_place(places, at))
            state |= 1;
        const bool ends = (state & segment->last) != 0;
        if (ends && !has_ended) {
            has_ended = true;
            places->first = at;
        }
        if (ends)
            places->last = at;
        if (has_ended)
            set_place(places, at, ends);
        if (at == text.length)
            break;
        state = step(segment, state, text.data[at]);
    }
    return has_ended;
}

/* The stack that this takes follows the text: a bit for each byte, so 64 KiB at the very most. */
static bool run_segments(struct slice glob, struct slice text)
{
    uint8_t bits[text.length / 8 + 1];
    struct places places = {.bits = bits};
    struct segment segment;

    memset(bits, 0, sizeof bits);
    set_place(&places, 0, true);
    while (glob.length > 0) {
        read_segment(&glob, &segment);
        if (!run_segment(&segment, text, &places))
            return false;
    }
    return places.last == text.length;
}

static bool is_special(uint8_t c)
{
    return c == '*' || c == '?' || c == '\\';
}

bool lbi_glob_matches(struct slice glob, struct slice text)
{
    size_t at = lbi_text_skip_blanks(text, 0);

    /* Most globs are decided by their literal start. */
    for (; glob.length > 0 && !is_special(glob.data[0]); glob = slice_from(glob, 1)) {
        if (at == text.length || text.data[at] != glob.data[0])
            return false;
        at = lbi_text_skip_blanks(text, at + 1);
    }
    text = slice_from(text, at);
    if (slice_is(glob, "*"))
        return true;
    if (glob.length == 0)
        return text.length == 0;
    /* No name that a kernel can have is this long. */
    return text.length <= LONGEST_TEXT && run_segments(glob, text);
}

size_t lbi_glob_find_wildcard(struct slice glob, size_t start)
{
    for (size_t at = start; at < glob.length; at++) {
        if (glob.data[at] == '*' || glob.data[at] == '?')
            return at;
        if (glob.data[at] == '\\')
            at++;
    }
    return glob.length;
}

void lbi_glob_remove_backslashes(struct buf *glob)
{
    size_t length = 0;

    for (size_t at = 0; at < glob->length; at++) {
        if (glob->data[at] == '\\' && at + 1 < glob->length)
            at++;
        glob->data[length++] = glob->data[at];
    }
    glob->length = length;
}

static struct slice after_prefix(struct slice name)
{
    return slice_from(name, slice_find(name, 0, '_') + 1);
}

/* nvcc -arch=compute_90 writes ".target sm_90", so the two prefixes mean the same. */
static bool glob_matches_arch(struct slice glob, struct slice arch)
{
    if (!arch_has_nvidia_prefix(glob))
        return lbi_glob_matches(glob, arch);
    return arch_has_nvidia_prefix(arch) && lbi_glob_matches(after_prefix(glob), after_prefix(arch));
}

bool lbi_glob_takes_arch(struct slice glob, struct slice arch)
{
    return glob_matches_arch(glob, arch) || glob_matches_arch(glob, lbi_arch_without_suffix(arch));
}
