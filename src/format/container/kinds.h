/* The table of containers. */
#ifndef LB_FORMAT_CONTAINER_KINDS_H
#define LB_FORMAT_CONTAINER_KINDS_H

#include "format/container/container.h"

struct container_kind {
    const char *description; /* continues "the input is " */
    const char *magic;
    enum lb_vendor vendor; /* LB_ANY_VENDOR if it can hold the code of either */
    container_walk_fn *walk;
    /* Whether more may follow it, of any such kind, with zeros between them. See container.h. */
    bool is_image;
    uint64_t alignment; /* that compilers give an image of this kind */
};

/* The kind whose magic `bytes` start with, or NULL. */
const struct container_kind *lbi_container_kind_of(struct slice bytes);
/* Visits the members of the container and, for an image, of all that follow it. */
bool lbi_container_walk(const struct container_kind *kind, struct container *container);

#endif
