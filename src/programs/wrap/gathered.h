/* Bytes that are gathered in memory, through a stream. A failure leaves its cause in errno. */
#ifndef LB_PROGRAMS_WRAP_GATHERED_H
#define LB_PROGRAMS_WRAP_GATHERED_H

#include <stdio.h>

#include "base/slice.h"

/* It must not move between open and free. */
struct gathered {
    FILE *stream;
    char *data; /* a NUL follows it */
    size_t length;
};

bool gathered_open(struct gathered *gathered);
/* Brings `data` and `length` up to date. Fails if any write to the stream did. */
bool gathered_flush(struct gathered *gathered);
/* Opens it with all of the file `fd`, and flushes it. */
bool gathered_from_file(struct gathered *gathered, int fd);
/* The bytes as of the last flush. */
struct slice gathered_slice(const struct gathered *gathered);
/* Harmless after a failure to open, and on zeroes. */
void gathered_free(struct gathered *gathered);

#endif
