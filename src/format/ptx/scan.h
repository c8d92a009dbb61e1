/* Skips the code between a pair of brackets, with vector instructions where there are any. */
#ifndef LB_FORMAT_PTX_SCAN_H
#define LB_FORMAT_PTX_SCAN_H

#include "base/slice.h"

/* "setmaxnreg" is found by its rare "xn", which lies this far ahead. */
enum { SCAN_LOOKAHEAD = 6 };

struct scan {
    struct slice text;
    size_t limit; /* no stop is sought from here on */
    uint64_t lines;
    uint64_t open_braces; /* those that were passed, and have not closed */
};

/* Returns the first position from `at` that holds '/', '"', a parenthesis, a NUL, a '}' that closes
 * none of `open_braces`, or what may be "setmaxnreg"; or else the limit. It passes over line
 * comments that end before the limit and hold no NUL. Adds the newlines that it passed to `lines`.
 */
typedef size_t scan_fn(struct scan *scan, size_t at);

/* Also stops at "call". It goes byte by byte, so it is only for bodies whose calls matter. */
size_t lbi_scan_with_calls(struct scan *scan, size_t at);

/* The scanners that this processor can run, best first. NULL past the last. */
scan_fn *lbi_scan_choose(size_t index);

#endif
