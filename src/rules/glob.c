/* Matches by Shift-And: bit i of a word says that the text so far can match the first i elements of
 * the glob. An element is a byte or a '?'. Each byte of the text moves the bits of the elements
 * that it fits one place on, and a star lets the bit before it stay. Nothing is ever tried again,
 * so no glob is slow.
 *
 * A word holds 63 elements. A longer glob is cut into blocks, and each block starts at the places
 * in the text where the one before it can end. */
#include "rules/glob.h"

#include "base/text.h"
#include "model/demangle.h"

enum { BLOCK_ELEMENTS = 63, LONGEST_TEXT = 2 * LONGEST_NAME };

struct block {
    uint64_t fits[256]; /* for each byte, the elements that are it; bit 0 is the start */
    uint64_t any;       /* the elements that are '?' */
    uint64_t starred;   /* the elements that a star follows */
    uint64_t last;
};

/* Offsets into the text. Only the bits from `first` to `last` mean anything. */
struct places {
    size_t first, last;
    uint8_t bits[LONGEST_TEXT / 8 + 1];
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

/* Takes the next block from the glob. */
static void read_block(struct slice *glob, struct block *block)
{
    size_t at = 0;

    memset(block, 0, sizeof *block);
    block->last = 1;
    for (size_t count = 0; at < glob->length; at++) {
        if (glob->data[at] == '*') {
            block->starred |= block->last;
            continue;
        }
        if (count == BLOCK_ELEMENTS)
            break;
        count++;
        block->last <<= 1;
        if (glob->data[at] == '?') {
            block->any |= block->last;
            continue;
        }
        if (glob->data[at] == '\\' && at + 1 < glob->length)
            at++;
        block->fits[glob->data[at]] |= block->last;
    }
    *glob = slice_from(*glob, at);
}

static uint64_t step(const struct block *block, uint64_t state, uint8_t c)
{
    if (is_blank(c))
        return state;
    /* A '?' takes the first byte of a character, and then stays for the others. */
    if (is_utf8_tail(c))
        return (state << 1 & block->fits[c]) | (state & (block->starred | block->any));
    return (state << 1 & (block->fits[c] | block->any)) | (state & block->starred);
}

/* Turns the places where the block may start into those where it can end. False if there is none.
 */
static bool run_block(const struct block *block, struct slice text, struct places *places)
{
    const size_t first_start = places->first;
    const size_t last_start = places->last;
    bool has_ended = false;
    uint64_t state = 0;

    for (size_t at = first_start; at <= last_start || state != 0; at++) {
        if (at <= last_start && has_place(places, at))
            state |= 1;
        const bool ends = (state & block->last) != 0;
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
        state = step(block, state, text.data[at]);
    }
    return has_ended;
}

static bool is_special(uint8_t c)
{
    return c == '*' || c == '?' || c == '\\';
}

bool lbi_glob_matches(struct slice glob, struct slice text)
{
    struct places places;
    struct block block;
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
    if (text.length > LONGEST_TEXT)
        return false;
    memset(places.bits, 0, text.length / 8 + 1);
    places.first = places.last = 0;
    set_place(&places, 0, true);
    while (glob.length > 0) {
        read_block(&glob, &block);
        if (!run_block(&block, text, &places))
            return false;
    }
    return places.last == text.length;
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
