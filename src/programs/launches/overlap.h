/* Which kernels a shortened name may stand for. Profilers drop namespaces, template arguments or
 * parameters, but keep the last word of a name, so all kernels with that word are candidates. */
#ifndef LB_PROGRAMS_LAUNCHES_OVERLAP_H
#define LB_PROGRAMS_LAUNCHES_OVERLAP_H

#include "base/buf.h"
#include "base/table.h"

/* Where a name comes from, and whether it is known to be whole. */
enum name_source { SHORT_IN_TRACES, WHOLE_IN_TRACES, SHORT_IN_FILE, WHOLE_IN_FILE, NAME_SOURCES };

/* The threads of the largest launch under the names with one last word, or 0. */
struct namesakes {
    uint32_t largest[NAME_SOURCES];
};

struct overlaps {
    struct table by_word;
    struct buf list; /* of struct namesakes */
};

struct overlaps overlaps_new(struct lb_ctx *ctx);
void overlaps_free(struct overlaps *overlaps);
/* `name` is demangled, and must outlive the overlaps. */
void overlaps_add(struct overlaps *overlaps, struct slice name, enum name_source source,
                  uint32_t threads);
struct namesakes overlaps_find(const struct overlaps *overlaps, struct slice name);

#endif
