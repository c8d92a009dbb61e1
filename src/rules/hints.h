/* Finds the kernel that was probably meant by a pattern that matches none. */
#ifndef LB_RULES_HINTS_H
#define LB_RULES_HINTS_H

#include "rules/pattern.h"

struct hints {
    struct buf waiting; /* symbols, each with a NUL */
    struct buf nearest; /* for a few of the patterns */
};

/* Tells the hints which patterns need one. */
struct misses {
    size_t pattern_count;
    /* The pattern of this number if it has matched nothing so far, and otherwise NULL. */
    const struct pattern *(*pattern)(const void *user, size_t number);
    const void *user;
};

struct hint {
    const char *name; /* NULL if no kernel is near */
    bool matches;     /* the pattern does match it, so something else kept the two apart */
};

struct hints lbi_hints_new(struct lb_ctx *ctx);
/* `to` is new. */
bool lbi_hints_copy(struct hints *to, const struct hints *from);
void lbi_hints_free(struct hints *hints);
void lbi_hints_add_kernel(struct hints *hints, struct names *names, const struct misses *misses);
/* Comes after the last kernel, and before lbi_hints_get. */
void lbi_hints_compare(struct hints *hints, const struct misses *misses);
struct hint lbi_hints_get(const struct hints *hints, size_t number);

#endif
