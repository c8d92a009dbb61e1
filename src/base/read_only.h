/* Why an input, or a member of it, cannot be written. */
#ifndef LB_BASE_READ_ONLY_H
#define LB_BASE_READ_ONLY_H

struct read_only {
    const char *what;   /* continues "cannot edit " */
    const char *advice; /* what to do instead */
    const char *remedy; /* from base/remedy.h, or NULL */
};

#endif
