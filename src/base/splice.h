/* A list of replacements in an input. Whatever they do not cover stays as it is. */
#ifndef LB_BASE_SPLICE_H
#define LB_BASE_SPLICE_H

#include "base/buf.h"
#include "base/sink.h"

struct splice {
    struct buf edits;
    struct buf text;         /* the new bytes of every edit, end to end */
    struct buf kept;         /* struct buf: what zero-copy edits point into */
    struct lb_location file; /* the input, for a message */
};

struct splice lbi_splice_new(struct lb_ctx *ctx, struct lb_location file);
void lbi_splice_clear(struct splice *splice);
void lbi_splice_free(struct splice *splice);

static inline bool splice_is_empty(const struct splice *splice)
{
    return splice->edits.length == 0;
}

/* Replaces [start, end) with whatever is next appended to the returned buffer.
 * Edits may come in any order but must not overlap. Insertions at one place keep
 * their order, and precede a replacement that starts there. */
struct buf *lbi_splice_replace(struct splice *splice, size_t start, size_t end);
/* Replaces [start, end) with `count` zero bytes. */
void lbi_splice_zeros(struct splice *splice, size_t start, size_t end, size_t count);
/* Replaces [start, end) without a copy: `bytes` lie in the input, or in a buffer that is kept. */
void lbi_splice_zero_copy(struct splice *splice, size_t start, size_t end, struct slice bytes);
/* Takes over `buf`, to free it with the splice. */
void lbi_splice_keep(struct splice *splice, struct buf *buf);
/* Replaces the little-endian integer at `offset`. */
void lbi_splice_le(struct splice *splice, size_t offset, uint64_t value, size_t width);

static inline size_t splice_mark(const struct splice *splice)
{
    return splice->edits.length;
}

/* By how many bytes the edits since `mark` lengthen the input; 0 marks the first edit. It wraps if
 * they shorten it. The list must not have been ended. */
uint64_t lbi_splice_growth(const struct splice *splice, size_t mark);
/* Replaces [start, end) with `input` as `inner` edits it, and copies neither. `input` must last as
 * long as `splice`. `inner` is left empty. */
void lbi_splice_nest(struct splice *splice, size_t start, size_t end, struct splice *inner,
                     struct slice input);

/* Each of these ends the list: clear it before adding more. */
void lbi_splice_to_sink(struct splice *splice, struct slice input, struct sink *sink);
bool lbi_splice_to_buf(struct splice *splice, struct slice input, struct buf *out);

/* The padding that takes the place of `gap` when the item before it changes length,
 * so that all behind it moves by a multiple of `alignment`. Changing the length
 * back gives `gap` again. */
uint64_t lbi_splice_gap(uint64_t gap, uint64_t old_length, uint64_t new_length, uint64_t alignment);

#endif
