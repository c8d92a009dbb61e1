/* The speed of a rewrite is the speed of this loop, since it sees nearly every byte.
 *
 * It looks for seven marks, / " { } ( ) and NUL, and for the place five bytes before each "xn".
 * Those two letters are in "setmaxnreg" and in little else, while an 's' starts many instructions.
 * A false stop costs only time: the caller looks, and goes on. Most marks in code are the braces of
 * vector operands and inline assembly, so pairs of those are counted here, with no stop. Nor is
 * there one at a line comment, since nvcc puts two around each piece of inline assembly.
 *
 * Each scanner but the plainest tests a block of bytes at once:
 *
 *   1. Compare the block with each mark, and with '\n'. Load it again from 5 and 6 bytes on, and
 *      compare those with 'x' and 'n'.
 *   2. Gather the results into two 64-bit masks, of marks and of newlines, lowest bit first.
 *   3. Go through the marks, up to the first that is no inner brace; only the newlines below it
 *      count. If it starts a line comment, the next block starts where that ends, and otherwise it
 *      is the answer. With no such mark, count all newlines and take the next block.
 *
 * The bytes that do not fill a block go to scan_bytes, which also defines the result: the tests
 * hold every other scanner to it. */
#include "format/ptx/scan.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include <arm_neon.h>
#define HAVE_NEON 1
#endif

static inline bool is_mark(struct slice text, size_t at)
{
    const uint8_t c = text.data[at];

    if (c == '/' || c == '"' || c == '{' || c == '}' || c == '(' || c == ')' || c == '\0')
        return true;
    return slice_at(text, at + 5) == 'x' && slice_at(text, at + 6) == 'n';
}

static inline bool take_brace(struct scan *scan, uint8_t mark)
{
    if (mark == '{') {
        scan->open_braces++;
        return true;
    }
    if (mark == '}' && scan->open_braces > 0) {
        scan->open_braces--;
        return true;
    }
    return false;
}

/* The newline that ends the line comment at `at`. With no such comment, or one that a NUL or the
 * limit cuts short, `at` itself. */
static size_t comment_end(const struct scan *scan, size_t at)
{
    const struct slice text = slice_head(scan->text, scan->limit);

    if (text.data[at] != '/' || slice_at(text, at + 1) != '/')
        return at;
    const size_t end = slice_find(text, at, '\n');
    return end < text.length && slice_find(slice_head(text, end), at, '\0') == end ? end : at;
}

/* Where the scan goes on after the byte at `at`; `at` itself if that is a stop. */
static inline size_t pass_byte(struct scan *scan, size_t at)
{
    const uint8_t c = scan->text.data[at];

    if (is_mark(scan->text, at))
        return take_brace(scan, c) ? at + 1 : comment_end(scan, at);
    if (c == '\n')
        scan->lines++;
    return at + 1;
}

/* A comment can take it beyond `end`. A result before `end` is a stop. */
static size_t pass_bytes(struct scan *scan, size_t at, size_t end)
{
    while (at < end) {
        const size_t next = pass_byte(scan, at);
        if (next == at)
            break;
        at = next;
    }
    return at;
}

static size_t scan_bytes(struct scan *scan, size_t at)
{
    return pass_bytes(scan, at, scan->limit);
}

size_t lbi_scan_with_calls(struct scan *scan, size_t at)
{
    while (at < scan->limit && !slice_starts(slice_from(scan->text, at), "call")) {
        const size_t next = pass_byte(scan, at);
        if (next == at)
            break;
        at = next;
    }
    return at;
}

/* The end of the positions from which `width` bytes, and the lookahead, may be loaded. */
static size_t block_limit(const struct scan *scan, size_t width)
{
    if (scan->limit < width || scan->text.length < width + SCAN_LOOKAHEAD)
        return 0;
    return (size_t)smaller(scan->limit, scan->text.length - SCAN_LOOKAHEAD) - width + 1;
}

#define EACH_BYTE(c) (UINT64_C(0x0101010101010101) * (c))

/* 0x80 in each of the eight bytes at `text` that equals `c`. */
static uint64_t word_equals(const uint8_t *text, uint8_t c)
{
    uint64_t word = 0;
    memcpy(&word, text, sizeof word);
    word ^= EACH_BYTE(c);
    /* Adding 0x7F to the low seven bits sets the eighth unless they are 0, and never carries. */
    return ~(((word & EACH_BYTE(0x7F)) + EACH_BYTE(0x7F)) | word) & EACH_BYTE(0x80);
}

static bool word_has_mark(const uint8_t *text)
{
    return word_equals(text, '/') | word_equals(text, '"') | word_equals(text, '{') |
           word_equals(text, '}') | word_equals(text, '(') | word_equals(text, ')') |
           word_equals(text, '\0') | (word_equals(text + 5, 'x') & word_equals(text + 6, 'n'));
}

static size_t scan_words(struct scan *scan, size_t at)
{
    for (const size_t end = block_limit(scan, 8); at < end;) {
        const uint8_t *text = scan->text.data + at;
        const size_t word_end = at + 8;
        if (!word_has_mark(text)) {
            /* The product adds up the eight bytes in its highest one. */
            scan->lines += (word_equals(text, '\n') >> 7) * EACH_BYTE(1) >> 56;
            at = word_end;
            continue;
        }
        at = pass_bytes(scan, at, word_end);
        if (at < word_end)
            return at;
    }
    return scan_bytes(scan, at);
}

#if defined(__x86_64__) || defined(HAVE_NEON)
/* One bit for each byte of a block, in order from the lowest, and 64 / width bits apart. */
struct masks {
    uint64_t marks, newlines;
};

typedef struct masks classify_fn(const uint8_t *text);

/* These are inlined into each caller, where `classify` becomes a direct call for that instruction
 * set. This one ends at a mark that is no inner brace, or where the blocks do. */
__attribute__((always_inline)) static inline size_t pass_blocks(struct scan *scan, size_t at,
                                                                classify_fn *classify, size_t width)
{
    const uint8_t *text = scan->text.data;
    uint64_t lines = 0;

    for (const size_t end = block_limit(scan, width); at < end; at += width) {
        const struct masks masks = classify(text + at);
        for (uint64_t marks = masks.marks; marks != 0; marks &= marks - 1) {
            const size_t mark = at + (size_t)__builtin_ctzll(marks) / (64 / width);
            if (!take_brace(scan, text[mark])) {
                const uint64_t before_mark = ~marks & (marks - 1);
                scan->lines += lines + (uint64_t)__builtin_popcountll(masks.newlines & before_mark);
                return mark;
            }
        }
        lines += (uint64_t)__builtin_popcountll(masks.newlines);
    }
    scan->lines += lines;
    return at;
}

/* As comment_end, but most comments lie within one block and hold no mark, and need no search. */
__attribute__((always_inline)) static inline size_t
pass_comment(const struct scan *scan, size_t at, classify_fn *classify, size_t width)
{
    const uint8_t *text = scan->text.data + at;

    if (at + 2 < block_limit(scan, width) && text[0] == '/' && text[1] == '/') {
        const struct masks masks = classify(text + 2);
        const uint64_t before_newline = ~masks.newlines & (masks.newlines - 1);
        if (masks.newlines != 0 && (masks.marks & before_newline) == 0)
            return at + 2 + (size_t)__builtin_ctzll(masks.newlines) / (64 / width);
    }
    return at < scan->limit ? comment_end(scan, at) : at;
}

__attribute__((always_inline)) static inline size_t scan_blocks(struct scan *scan, size_t at,
                                                                classify_fn *classify, size_t width)
{
    for (;;) {
        const size_t mark = pass_blocks(scan, at, classify, width);
        at = pass_comment(scan, mark, classify, width);
        if (at == mark)
            return scan_bytes(scan, at);
    }
}
#endif

#if defined(__x86_64__)
#define AVX2 __attribute__((target("avx2,popcnt,bmi")))

static inline __m128i sse2_equals(const uint8_t *text, uint8_t c)
{
    return _mm_cmpeq_epi8(_mm_loadu_si128((const void *)text), _mm_set1_epi8((char)c));
}

static inline struct masks classify_sse2(const uint8_t *text)
{
    struct masks masks = {0, 0};
#pragma GCC unroll 4
    for (size_t i = 0; i < 64; i += 16) {
        const uint8_t *part = text + i;
        const __m128i marks =
            sse2_equals(part, '/') | sse2_equals(part, '"') | sse2_equals(part, '{') |
            sse2_equals(part, '}') | sse2_equals(part, '(') | sse2_equals(part, ')') |
            sse2_equals(part, '\0') | (sse2_equals(part + 5, 'x') & sse2_equals(part + 6, 'n'));
        masks.marks |= (uint64_t)(uint32_t)_mm_movemask_epi8(marks) << i;
        masks.newlines |= (uint64_t)(uint32_t)_mm_movemask_epi8(sse2_equals(part, '\n')) << i;
    }
    return masks;
}

static size_t scan_sse2(struct scan *scan, size_t at)
{
    return scan_blocks(scan, at, classify_sse2, 64);
}

AVX2 static inline __m256i avx2_equals(const uint8_t *text, uint8_t c)
{
    return _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)text), _mm256_set1_epi8((char)c));
}

/* The marks differ in their low four bits, so one shuffle tells whether a byte is one of them. */
AVX2 static inline __m256i avx2_marks(const uint8_t *text)
{
    const __m128i marks =
        _mm_setr_epi8('\0', -1, '"', -1, -1, -1, -1, -1, '(', ')', -1, '{', -1, '}', -1, '/');
    const __m256i bytes = _mm256_loadu_si256((const void *)text);
    return _mm256_cmpeq_epi8(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(marks), bytes), bytes);
}

AVX2 static inline struct masks classify_avx2(const uint8_t *text)
{
    struct masks masks = {0, 0};
#pragma GCC unroll 2
    for (size_t i = 0; i < 64; i += 32) {
        const uint8_t *part = text + i;
        const __m256i marks =
            avx2_marks(part) | (avx2_equals(part + 5, 'x') & avx2_equals(part + 6, 'n'));
        masks.marks |= (uint64_t)(uint32_t)_mm256_movemask_epi8(marks) << i;
        masks.newlines |= (uint64_t)(uint32_t)_mm256_movemask_epi8(avx2_equals(part, '\n')) << i;
    }
    return masks;
}

AVX2 static size_t scan_avx2(struct scan *scan, size_t at)
{
    return scan_blocks(scan, at, classify_avx2, 64);
}
#elif defined(HAVE_NEON)
static inline uint8x16_t neon_equals(const uint8_t *text, uint8_t c)
{
    return vceqq_u8(vld1q_u8(text), vdupq_n_u8(c));
}

/* NEON has no movemask; a narrowing shift gives four bits for each byte, and one is kept. */
static inline uint64_t neon_mask(uint8x16_t matches)
{
    const uint8x8_t narrowed = vshrn_n_u16(vreinterpretq_u16_u8(matches), 4);

    return vget_lane_u64(vreinterpret_u64_u8(narrowed), 0) & EACH_BYTE(0x11);
}

static inline struct masks classify_neon(const uint8_t *text)
{
    const uint8x16_t marks =
        neon_equals(text, '/') | neon_equals(text, '"') | neon_equals(text, '{') |
        neon_equals(text, '}') | neon_equals(text, '(') | neon_equals(text, ')') |
        neon_equals(text, '\0') | (neon_equals(text + 5, 'x') & neon_equals(text + 6, 'n'));
    return (struct masks){neon_mask(marks), neon_mask(neon_equals(text, '\n'))};
}

static size_t scan_neon(struct scan *scan, size_t at)
{
    return scan_blocks(scan, at, classify_neon, 16);
}
#endif

scan_fn *lbi_scan_choose(size_t index)
{
#if defined(__x86_64__)
    static scan_fn *const scanners[] = {scan_avx2, scan_sse2, scan_words, scan_bytes};
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi"))
        index++;
#elif defined(HAVE_NEON)
    static scan_fn *const scanners[] = {scan_neon, scan_words, scan_bytes};
#else
    static scan_fn *const scanners[] = {scan_words, scan_bytes};
#endif
    return index < COUNT_OF(scanners) ? scanners[index] : NULL;
}
