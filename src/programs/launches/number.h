/* Reads numbers as profilers and spreadsheets write them, in any locale, and without floating
 * point. */
#ifndef LB_PROGRAMS_LAUNCHES_NUMBER_H
#define LB_PROGRAMS_LAUNCHES_NUMBER_H

#include "base/slice.h"

enum { LONGEST_NUMBER = 64 };

/* digits x 10^exponent, with the digits as they were written: 1.50E+15 is 150 x 10^13. */
struct number {
    uint64_t digits;
    int exponent;
};

/* Only "1,024" and "1.024" can be read in two ways. What is counted settles it: there are no
 * fractions of a thread, a byte or a nanosecond, and a figure in a larger unit is never grouped
 * without also having its decimals. */
enum quantity { INDIVISIBLE, DIVISIBLE };

/* These return whether the text or number is of the kind that they take. None reports. */
bool number_parse(struct slice text, enum quantity quantity, struct number *number);
/* number x unit, to the nearest whole number. */
bool number_scale(struct number number, uint64_t unit, uint64_t *value);
bool number_to_whole(struct number number, uint64_t *value);

/* Whatever their case. `word` is not empty. */
bool is_same_word(struct slice text, const char *word);
/* The nanoseconds in "us", or the bytes in "Kbyte/block"; 0 for a unit that is not known. */
uint64_t unit_in_ns(struct slice unit);
uint64_t unit_in_bytes(struct slice unit);

/* Undoes the rounding of a size, which was printed to the nearest `step` bytes. */
uint64_t roundest_size_near(uint64_t bytes, uint64_t step);

#endif
