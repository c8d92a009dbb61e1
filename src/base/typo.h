/* What goes wrong in text that people type or paste, so that a message can name it. */
#ifndef LB_BASE_TYPO_H
#define LB_BASE_TYPO_H

#include "base/slice.h"

/* A character that editors and web pages put in place of a plain one, or that cannot be seen. */
struct look_alike {
    const char *bytes; /* UTF-8 */
    const char *name;  /* "a no-break space (U+00A0)" */
    const char *cure;  /* "type a plain space" */
};

/* The one that `text` starts with, or NULL. */
const struct look_alike *lbi_look_alike_at(struct slice text);
/* The first in `text` that has no backslash before it, or NULL. */
const struct look_alike *lbi_look_alike_in(struct slice text);

/* Whether a number in `text` is written in groups, as "1.024", "1 024" and "1,024" are. Where
 * commas also part the values of a list, only a group that starts with 0 shows that. */
bool lbi_has_digit_groups(struct slice text, bool is_list);

/* Whether `typed` is `name`, perhaps with dashes for its underscores. */
bool lbi_is_spelling_of(struct slice typed, struct slice name);

/* The one of `names` that `typed` probably means, or NULL. Case does not count. */
const char *lbi_nearest(struct slice typed, const char *const *names, size_t count);

struct suggestion {
    char text[80];
};

/* "; did you mean 'NAME'?" for the nearest of `names`, or nothing if none is near. */
struct suggestion lbi_suggest(struct slice typed, const char *const *names, size_t count);

static inline uint8_t to_lower(uint8_t c)
{
    return c >= 'A' && c <= 'Z' ? (uint8_t)(c - 'A' + 'a') : c;
}

#endif
